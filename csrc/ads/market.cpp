#include "ads/market.hpp"

#include <array>
#include <bit>

#include "bandits/beta.hpp"

namespace pyminer::ads {
namespace {

// 1 - e^-f for f in [0, 1], by its series: quicker than the library, and the same on all machines.
inline double discount(double f) {
  constexpr auto c = [] {
    std::array<double, 16> terms{1};
    for (size_t k = 1; k < terms.size(); ++k) terms[k] = -terms[k - 1] / (k + 1);
    return terms;
  }();
  const double f2 = f * f, f4 = f2 * f2;
  const auto four = [&](int k) { return (c[k] + c[k + 1] * f) + (c[k + 2] + c[k + 3] * f) * f2; };
  return f * ((four(0) + four(4) * f4) + (four(8) + four(12) * f4) * (f4 * f4));
}

void check_amounts(const double* amounts, int64_t n, double highest) {
  for (const double amount : span(amounts, n)) {
    require(amount >= 0 && amount <= highest, "an amount or a click rate is out of range");
  }
}

constexpr auto kRanksLower = [](const auto& a, const auto& b) {
  return a.value < b.value || (a.value == b.value && a.advertiser > b.advertiser);
};

}  // namespace

Market::Market(const Bids& given, Rule rule, bool learns, uint64_t seed)
    : rule_(rule), learns_(learns), seed_(seed) {
  const int64_t n = given.n_bids;
  require(n < INT32_MAX, "more than 2**31 - 2 bids");
  bidders_.offsets.assign(given.offsets, given.offsets + given.n_keywords + 1);
  bidders_.values.assign(given.advertisers, given.advertisers + n);
  check_offsets(bidders_.offsets, n);
  check_indices(bidders_.values, given.n_advertisers);
  check_amounts(given.amounts, n, kLargestAmount);
  check_amounts(given.click_rates, n, 1);
  check_amounts(given.budgets, given.n_advertisers, kLargestAmount);

  std::vector<Decimal> decimals;  // the prices, then the budgets
  decimals.reserve(n + given.n_advertisers);
  for (int64_t bid = 0; bid < n; ++bid) {
    const Decimal amount = Decimal::of(given.amounts[bid]);
    const double rate = learns ? 1 : given.click_rates[bid];
    decimals.push_back(rate == 1 ? amount : amount * Decimal::of(rate));
  }
  for (const double budget : span(given.budgets, given.n_advertisers)) {
    decimals.push_back(Decimal::of(budget));
  }
  for (const Decimal& each : decimals)
    decimals_ = std::clamp(-each.exponent, decimals_, kMostDecimals);
  for (int step = 0; step < decimals_; ++step) units_per_coin_ *= 10;
  bids_.reserve(n);
  for (const Decimal& each : decimals) {
    const Money units = each.in_units(decimals_);
    if (std::ssize(bids_) < n) {
      bids_.push_back({units, to_double(units) / units_per_coin_, 0});
    } else {
      accounts_.push_back({units, units, std::max(to_double(units), 1.0)});
    }
  }
  clicks_.assign(n, 0);
  if (learns) click_rates_.assign(given.click_rates, given.click_rates + n);
  open_lists();
}

double Market::value_of(int32_t bid) const {
  return rule_ == Rule::kBalance ? 1 : to_double(bids_[bid].price);
}

inline void Market::weigh(int32_t advertiser) {
  if (rule_ == Rule::kGreedy) return;
  const Account& account = accounts_[advertiser];
  const double left = to_double(account.left);
  weights_[advertiser] = rule_ == Rule::kBalance ? left : discount(left / account.size);
}

void Market::open_lists() {
  weights_.assign(accounts_.size(), 1);
  for (int32_t who = 0; who < std::ssize(accounts_); ++who) weigh(who);
  Vector<int32_t> n_keywords(accounts_.size(), 0);
  for (const int32_t who : bidders_.values) ++n_keywords[who];
  offers_.resize(bids_.size());
  lists_.resize(bidders_.size());
  for (int64_t keyword = 0; keyword < bidders_.size(); ++keyword) {
    const auto first = int32_t(bidders_.offsets[keyword]);
    List& list = lists_[keyword] = {first, first, Search::kScan};
    int64_t n_shared = 0;
    for (int32_t bid = first; bid < bidders_.offsets[keyword + 1]; ++bid) {
      const int32_t who = bidders_.values[bid];
      if (bids_[bid].price > 0) offers_[list.end++] = {value_of(bid), who, bid};
      n_shared += n_keywords[who];
    }
    const span<Offer> offers(offers_.data() + first, list.end - first);
    const int64_t n = std::ssize(offers);
    if (learns_ && rule_ != Rule::kBalance) {
      list.search = Search::kDraw;
    } else if (rule_ == Rule::kGreedy) {
      list.search = Search::kHead;
      std::ranges::sort(offers, [&](const Offer& a, const Offer& b) {
        return std::pair(bids_[b.bid].price, a.bid) < std::pair(bids_[a.bid].price, b.bid);
      });
    } else if (n > 64 &&
               n * n > 48 * n_shared) {  // a sale spoils an entry in each of the winner's heaps
      list.search = Search::kHeap;
      for (Offer& offer : offers) offer.value *= weights_[offer.advertiser];
      std::ranges::make_heap(offers, kRanksLower);
    }
  }
}

void Market::resume(const int64_t* wins, const int64_t* clicks, uint64_t n_draws) {
  for (Account& account : accounts_) account.left = account.budget;
  for (size_t at = 0; at < bids_.size(); ++at) {
    Bid& bid = bids_[at];
    Money& left = accounts_[bidders_.values[at]].left;
    const int64_t n_paid = learns_ ? clicks[at] : wins[at];
    const bool is_covered = n_paid == 0 || (bid.price > 0 && n_paid <= left / bid.price);
    require(clicks[at] >= 0 && clicks[at] <= wins[at] && wins[at] < int64_t{1} << 62 &&
                (is_covered || learns_),
            "the sales do not fit the budgets");
    left = is_covered ? left - n_paid * bid.price : 0;
    bid.n_wins = wins[at], clicks_[at] = clicks[at];
  }
  n_draws_ = n_draws;
  open_lists();
}

void Market::report(int64_t* wins, int64_t* clicks) const {
  for (size_t at = 0; at < bids_.size(); ++at)
    wins[at] = bids_[at].n_wins, clicks[at] = clicks_[at];
}

Market::Offer* Market::find_best_slowly(List& list) {
  const span<Offer> offers(offers_.data() + list.begin, list.end - list.begin);
  if (list.search == Search::kHeap) {
    for (;;) {
      const double score = value_of(offers[0].bid) * weights_[offers[0].advertiser];
      if (score == offers[0].value) return offers.data();
      std::ranges::pop_heap(offers, kRanksLower);
      offers.back().value = score;
      std::ranges::push_heap(offers, kRanksLower);
    }
  }
  // A bid that cannot be paid must go before it uses up a draw, which it would not after `resume`.
  for (Offer& offer : offers) {
    if (bids_[offer.bid].price > accounts_[offer.advertiser].left) return &offer;
  }
  Random random(seed_, n_draws_++);
  Offer* best = offers.data();
  double top = -1;
  for (Offer& offer : offers) {
    const double n_clicks = clicks_[offer.bid], n_misses = bids_[offer.bid].n_wins - n_clicks;
    const double rate = bandits::draw({1 + n_clicks, 1 + n_misses}, random);
    const double score = offer.value * rate * weights_[offer.advertiser];
    if (score > top) top = score, best = &offer;
  }
  return best;
}

inline Market::Offer* Market::find_best(List& list) {
  Offer* best = offers_.data() + list.begin;
  if (list.search == Search::kHead) return best;
  if (list.search != Search::kScan) return find_best_slowly(list);
  // Scores are not negative, so they compare as integers, which needs no branch.
  int64_t top = -1;
  const double* weights = weights_.data();
  for (Offer *offer = best, *end = offers_.data() + list.end; offer != end; ++offer) {
    const auto score = std::bit_cast<int64_t>(offer->value * weights[offer->advertiser]);
    best = score > top ? offer : best;
    top = std::max(top, score);
  }
  return best;
}

void Market::withdraw(List& list, Offer* offer) {
  Offer* first = offers_.data() + list.begin;
  if (list.search == Search::kHeap) {
    std::pop_heap(first, offers_.data() + list.end--, kRanksLower);
  } else {
    std::move_backward(first, offer, offer + 1);
    ++list.begin;
  }
}

[[gnu::always_inline]] inline const Market::Offer* Market::sell(List& list) {
  while (list.begin != list.end) {
    Offer* offer = find_best(list);
    Bid& bid = bids_[offer->bid];
    Money& left = accounts_[offer->advertiser].left;
    if (bid.price > left) [[unlikely]] {
      withdraw(list, offer);
      continue;
    }
    ++bid.n_wins;
    if (!learns_) left -= bid.price, weigh(offer->advertiser);
    return offer;
  }
  return nullptr;
}

int32_t Market::select(int32_t keyword) {
  const Offer* offer = sell(lists_[keyword]);
  return offer ? offer->advertiser : -1;
}

double Market::charge_click(int32_t bid) {
  const int32_t who = bidders_.values[bid];
  const Money price = std::min(bids_[bid].price, accounts_[who].left);
  accounts_[who].left -= price;
  ++clicks_[bid];
  weigh(who);
  return to_double(price) / units_per_coin_;
}

double Market::click(int32_t keyword, int32_t advertiser) {
  const auto bidders = bidders_[keyword];
  const auto found = std::ranges::lower_bound(bidders, advertiser);
  if (!learns_ || found == bidders.end() || *found != advertiser) return -1;
  const auto bid = int32_t(&*found - bidders_.values.data());
  return clicks_[bid] < bids_[bid].n_wins ? charge_click(bid) : -1;
}

void Market::serve(const int32_t* codes, int64_t n, const int32_t* keywords, int64_t n_codes,
                   bool draws_clicks, int32_t* winners, double* prices, Monitor& monitor) {
  List no_bids{};
  Vector<List*> list_of(n_codes + 1, &no_bids);
  int64_t longest = 1;
  for (int64_t code = 0; code < n_codes; ++code) {
    require(keywords[code] < bidders_.size(), "an index is out of range");
    if (keywords[code] < 0) continue;
    const List& list = *(list_of[code] = &lists_[keywords[code]]);
    if (list.search == Search::kScan || list.search == Search::kDraw) {
      longest = std::max<int64_t>(longest, list.end - list.begin);
    }
  }
  // A batch of one step cannot be stopped, and so needs no way back.
  const int64_t step = std::max<int64_t>(1, (1 << 19) / longest);
  Vector<int64_t> wins(n > step ? bids_.size() : 0), clicks(wins.size());
  if (n > step) report(wins.data(), clicks.data());
  const uint64_t n_draws = n_draws_;
  monitor.expect(n);
  for (int64_t first = 0; first < n; first += step) {
    try {
      if (first > 0) monitor.advance(step), monitor.checkpoint();
    } catch (...) {
      resume(wins.data(), clicks.data(), n_draws);
      throw;
    }
    for (int64_t at = first, end = std::min(n, first + step); at < end; ++at) {
      const Offer* offer = sell(*list_of[std::min<int64_t>(uint32_t(codes[at]), n_codes)]);
      winners[at] = offer ? offer->advertiser : -1;
      prices[at] = offer && !learns_ ? bids_[offer->bid].amount : 0;
      if (offer && learns_ && draws_clicks &&
          Random(seed_, n_draws_++).uniform() < click_rates_[offer->bid]) {
        prices[at] = charge_click(offer->bid);
      }
    }
  }
}

}  // namespace pyminer::ads

#include "ads/market.hpp"

#include <array>

#include "ads/best_product.hpp"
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
  return a.score < b.score || (a.score == b.score && a.bid > b.bid);
};

}  // namespace

Market::Market(const Bids& given, Rule rule, bool learns, uint64_t seed, Monitor& monitor)
    : rule_(rule), learns_(learns), seed_(seed) {
  const int64_t n = given.n_bids;
  require(n < INT32_MAX, "more than 2**31 - 2 bids");
  bidders_.offsets.assign(given.offsets, given.offsets + given.n_keywords + 1);
  bidders_.values.assign(given.advertisers, given.advertisers + n);
  check_offsets(bidders_.offsets, n);
  check_indices(bidders_.values, given.n_advertisers);
  bidders_.values.resize(n + kAbreast, 0);
  check_amounts(given.amounts, n, kLargestAmount);
  check_amounts(given.click_rates, n, 1);
  check_amounts(given.budgets, given.n_advertisers, kLargestAmount);

  std::vector<Decimal> decimals;  // the prices, then the budgets
  decimals.reserve(n + given.n_advertisers);
  for (int64_t bid = 0; bid < n; ++bid) {
    if (bid % 4096 == 0) monitor.checkpoint();
    const Decimal amount = Decimal::of(given.amounts[bid]);
    const double rate = learns ? 1 : given.click_rates[bid];
    decimals.push_back(rate == 1 ? amount : amount * Decimal::of(rate));
  }
  for (const double budget : span(given.budgets, given.n_advertisers)) {
    if (decimals.size() % 4096 == 0) monitor.checkpoint();
    decimals.push_back(Decimal::of(budget));
  }
  for (const Decimal& each : decimals)
    decimals_ = std::clamp(-each.exponent, decimals_, kMostDecimals);
  for (int step = 0; step < decimals_; ++step) units_per_coin_ *= 10;
  bids_.reserve(n);
  for (const Decimal& each : decimals) {
    if ((&each - decimals.data()) % 4096 == 0) monitor.checkpoint();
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

[[gnu::always_inline]] inline void Market::weigh(int32_t advertiser, Rule rule) {
  if (rule == Rule::kGreedy) return;
  const Account& account = accounts_[advertiser];
  const double left = to_double(account.left);
  weights_[advertiser] = rule == Rule::kBalance ? left : discount(left / account.size);
}

void Market::open_lists() {
  weights_.assign(accounts_.size() + 1, 1);  // never empty
  for (int32_t who = 0; who < std::ssize(accounts_); ++who) weigh(who, rule_);
  Vector<int32_t> n_keywords(accounts_.size(), 0);
  values_.assign(bids_.size() + kAbreast, 0);
  for (size_t bid = 0; bid < bids_.size(); ++bid) {
    ++n_keywords[bidders_.values[bid]];
    values_[bid] = rule_ == Rule::kBalance ? bids_[bid].price > 0 : to_double(bids_[bid].price);
  }
  ranked_.resize(bids_.size());
  lists_.assign(bidders_.size() + 1, List{});
  // Nobody can pay this price, so the first query of each keyword looks for its leader.
  if (rule_ == Rule::kGreedy)
    leaders_.assign(lists_.size(), {Money{1} << 126, 0, 0, bids_.empty() ? -1 : 0});
  for (int64_t keyword = 0; keyword < bidders_.size(); ++keyword) {
    const auto begin = int32_t(bidders_.offsets[keyword]),
               end = int32_t(bidders_.offsets[keyword + 1]);
    const int64_t n = end - begin;
    int64_t n_shared = 0;
    for (int32_t bid = begin; bid < end; ++bid) {
      ranked_[bid] = {score_of(bid), bid};
      n_shared += n_keywords[bidders_.values[bid]];
    }
    const span<Ranked> ranked(ranked_.data() + begin, n);
    Search search = learns_ && rule_ != Rule::kBalance ? Search::kDraw : Search::kScan;
    if (rule_ == Rule::kGreedy && !learns_) {
      search = Search::kHead;
      std::ranges::sort(ranked, [&](const Ranked& a, const Ranked& b) {
        return std::pair(bids_[b.bid].price, a.bid) < std::pair(bids_[a.bid].price, b.bid);
      });
    } else if (search == Search::kScan && n > 256 && n * n > 200 * n_shared) {
      // A sale spoils an entry in each of the winner's heaps, and mending one costs a long scan.
      search = Search::kHeap;
      std::ranges::make_heap(ranked, kRanksLower);
    } else {
      longest_search_ = std::max(longest_search_, n);
    }
    lists_[keyword] = {begin, end, search};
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

int32_t Market::top_of_heap(const List& list) {
  const span<Ranked> heap(ranked_.data() + list.begin, list.end - list.begin);
  for (double score; (score = score_of(heap[0].bid)) != heap[0].score;) {
    std::ranges::pop_heap(heap, kRanksLower);
    heap.back().score = score;
    std::ranges::push_heap(heap, kRanksLower);
  }
  return heap[0].score > 0 ? heap[0].bid : -1;
}

int32_t Market::best_draw(const List& list) {
  Random random(seed_, n_draws_);
  int32_t best = -1;
  double top = -1;
  for (int32_t bid = list.begin; bid < list.end; ++bid) {
    if (values_[bid] == 0 || bids_[bid].price > accounts_[bidders_.values[bid]].left) continue;
    const double n_clicks = clicks_[bid], n_misses = bids_[bid].n_wins - n_clicks;
    const double score = score_of(bid) * bandits::draw({1 + n_clicks, 1 + n_misses}, random);
    if (score > top) top = score, best = bid;
  }
  n_draws_ += best >= 0;
  return best;
}

[[gnu::always_inline]] inline int32_t Market::scan(const List& list) const {
  return best_product(values_.data(), bidders_.values.data(), weights_.data(), list.begin,
                      list.end);
}

// Returns false if the budget does not cover the bid.
[[gnu::always_inline]] inline bool Market::pay(int32_t bid, Rule rule, bool learns) {
  const int32_t who = bidders_.values[bid];
  const Money rest = accounts_[who].left - bids_[bid].price;
  if (rest < 0) [[unlikely]]
    return false;
  ++bids_[bid].n_wins;
  if (!learns) accounts_[who].left = rest, weigh(who, rule);
  return true;
}

// Returns the winning bid, or -1. A constant rule saves its branches.
[[gnu::always_inline]] inline int32_t Market::sell(List& list, Rule rule, bool learns) {
  while (list.begin != list.end) {
    int32_t bid;
    if (rule == Rule::kGreedy && !learns) {
      bid = ranked_[list.begin].score > 0 ? ranked_[list.begin].bid : -1;
    } else if (list.search == Search::kScan) [[likely]] {
      bid = scan(list);
    } else {
      bid = list.search == Search::kHeap ? top_of_heap(list) : best_draw(list);
    }
    if (bid < 0) [[unlikely]]
      break;
    if (pay(bid, rule, learns)) [[likely]]
      return bid;
    values_[bid] = 0;
    list.begin += list.search == Search::kHead;
  }
  list.begin = list.end;
  return -1;
}

int32_t Market::sell_one(int32_t keyword) { return sell(list_of(keyword), rule_, learns_); }

int32_t Market::select(int32_t keyword) {
  const int32_t bid = sell_one(keyword);
  return bid < 0 ? -1 : bidders_.values[bid];
}

double Market::charge_click(int32_t bid) {
  const int32_t who = bidders_.values[bid];
  const Money price = std::min(bids_[bid].price, accounts_[who].left);
  accounts_[who].left -= price;
  ++clicks_[bid];
  weigh(who, rule_);
  return to_double(price) / units_per_coin_;
}

double Market::click(int32_t keyword, int32_t advertiser) {
  const auto bidders = bidders_[keyword];
  const auto found = std::ranges::lower_bound(bidders, advertiser);
  if (!learns_ || found == bidders.end() || *found != advertiser) return -1;
  const auto bid = int32_t(&*found - bidders_.values.data());
  return clicks_[bid] < bids_[bid].n_wins ? charge_click(bid) : -1;
}

void Market::sell_to_leaders(int32_t* __restrict queries, int64_t n, double* __restrict prices) {
  Leader* leaders = leaders_.data();
  Account* accounts = accounts_.data();
  Bid* bids = bids_.data();
  const size_t last = leaders_.size() - 1;
  for (int64_t at = 0; at < n; ++at) {
    Leader& leader = leaders[std::min<size_t>(uint32_t(queries[at]), last)];
    if (leader.advertiser >= 0) {
      if (const Money rest = accounts[leader.advertiser].left - leader.price; rest >= 0) {
        accounts[leader.advertiser].left = rest;
        ++bids[leader.bid].n_wins;
      } else [[unlikely]] {
        const int32_t bid = sell_one(queries[at]);
        leader = bid < 0 ? Leader{0, 0, -1, -1}
                         : Leader{bids[bid].price, bids[bid].amount, bid, bidders_.values[bid]};
      }
    }
    queries[at] = leader.advertiser, prices[at] = leader.amount;
  }
}

// At known click rates. A few scans run ahead of their sales, so that they overlap. Scores only
// fall, so the bid found is still the best unless its own advertiser's weight has changed since.
template <Rule kRule>
void Market::sell_many(int32_t* __restrict queries, int64_t n, double* __restrict prices) {
  constexpr int64_t kAhead = 8;
  Ranked found[kAhead];  // with the weight in place of the score
  for (int64_t first = 0; first < n; first += kAhead) {
    const int64_t size = std::min(kAhead, n - first);
    for (int64_t k = 0; k < size; ++k) {
      const List& list = list_of(queries[first + k]);
      found[k].bid = list.search == Search::kScan && list.begin != list.end ? scan(list) : -1;
    }
    for (int64_t k = 0; k < size; ++k) {
      found[k].score = weights_[bidders_.values[std::max(found[k].bid, 0)]];
    }
    for (int64_t k = 0, at = first; k < size; ++k, ++at) {
      int32_t bid = found[k].bid;
      if (!(bid >= 0 && weights_[bidders_.values[bid]] == found[k].score && pay(bid, kRule, false)))
          [[unlikely]] {
        bid = sell_one(queries[at]);
      }
      queries[at] = bid < 0 ? -1 : bidders_.values[bid];
      prices[at] = bid < 0 ? 0 : bids_[bid].amount;
    }
  }
}

void Market::serve(int32_t* queries, int64_t n, bool draws_clicks, double* prices,
                   Monitor& monitor) {
  // A batch of one step cannot be stopped, and so needs no way back.
  const int64_t step = std::max<int64_t>(1, (1 << 19) / longest_search_);
  Vector<int64_t> wins(n > step ? bids_.size() : 0), clicks(wins.size());
  if (n > step) report(wins.data(), clicks.data());
  const uint64_t n_draws = n_draws_;
  const auto sell_known = rule_ == Rule::kGreedy    ? &Market::sell_to_leaders
                          : rule_ == Rule::kBalance ? &Market::sell_many<Rule::kBalance>
                                                    : &Market::sell_many<Rule::kGeneralized>;
  monitor.expect(n);
  for (int64_t first = 0; first < n; first += step) {
    try {
      if (first > 0) monitor.advance(step), monitor.checkpoint();
    } catch (...) {
      resume(wins.data(), clicks.data(), n_draws);
      throw;
    }
    const int64_t end = std::min(n, first + step);
    if (!learns_) (this->*sell_known)(queries + first, end - first, prices + first);
    for (int64_t at = first; learns_ && at < end; ++at) {
      const int32_t bid = sell_one(queries[at]);
      const bool is_clicked =
          bid >= 0 && draws_clicks && Random(seed_, n_draws_++).uniform() < click_rates_[bid];
      queries[at] = bid < 0 ? -1 : bidders_.values[bid];
      prices[at] = is_clicked ? charge_click(bid) : 0;
    }
  }
}

}  // namespace pyminer::ads

// Sells queries one at a time, each to the bidder with the highest score who can pay in full:
//
//   greedy        the price, bid * click rate
//   balance       the budget left (Kalyanasundaram and Pruhs, 2000)
//   generalized   the price * (1 - e^-f), with the share f of the budget left
//                 (Mehta, Saberi, Vazirani and Vazirani, 2007)
//
// A tie goes to the lower advertiser. Budgets only fall, so a bid that cannot be paid is out
// for good, and an old score bounds the present one. Greedy reads the head of a sorted list.
// The others scan a short list, and keep a long one as a heap of old scores.
//
// A market that learns draws each click rate from its posterior, and charges the bid for a click.
// All the state is two counts for each bid, and the number of draws.
#pragma once

#include "ads/money.hpp"
#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::ads {

enum class Rule { kGreedy, kBalance, kGeneralized };

// The bids on keyword k are [offsets[k], offsets[k + 1]), in the order of their advertisers.
struct Bids {
  const int64_t* offsets;
  const int32_t* advertisers;
  const double *amounts, *click_rates, *budgets;
  int64_t n_keywords, n_bids, n_advertisers;
};

class Market {
 public:
  // Checks the bids, and copies what it needs.
  Market(const Bids& bids, Rule rule, bool learns, uint64_t seed, Monitor& monitor);

  // Takes over the counts of a market with the same bids, or throws if they cannot be right.
  void resume(const int64_t* wins, const int64_t* clicks, uint64_t n_draws);
  void report(int64_t* wins, int64_t* clicks) const;
  uint64_t n_draws() const { return n_draws_; }

  // Sells a query, and returns the advertiser or -1.
  int32_t select(int32_t keyword);
  // Replaces each query's keyword, or -1 for one without bids, by the winner. With `draws_clicks`,
  // a market that learns is told of clicks at the true rates. If it throws, nothing is sold.
  void serve(int32_t* queries, int64_t n, bool draws_clicks, double* prices, Monitor& monitor);
  // Charges for a click, as far as the budget goes. Returns -1 if no showing is left to be clicked.
  double click(int32_t keyword, int32_t advertiser);

  int decimals() const { return decimals_; }
  Money spent(int64_t who) const { return accounts_[who].budget - accounts_[who].left; }

 private:
  struct Account {
    Money budget, left;
    double size;  // the budget, in units
  };
  struct Bid {
    Money price;    // of a showing, or of a click if the market learns
    double amount;  // the same, in the user's currency
    int64_t n_wins;
  };
  struct Ranked {
    double score;  // when it was last looked at
    int32_t bid;
  };
  enum class Search : int32_t { kHead, kScan, kHeap, kDraw };
  struct List {
    int32_t begin, end;
    Search search;
  };

  // Greedy's last winner on a keyword, who wins for as long as the budget lasts.
  struct Leader {
    Money price;
    double amount;
    int32_t bid, advertiser;
  };

  void open_lists();
  List& list_of(int32_t keyword) {
    return lists_[std::min<size_t>(uint32_t(keyword), lists_.size() - 1)];
  }
  double score_of(int32_t bid) const { return values_[bid] * weights_[bidders_.values[bid]]; }
  void weigh(int32_t advertiser, Rule rule);
  int32_t top_of_heap(const List& list);
  int32_t best_draw(const List& list);
  int32_t scan(const List& list) const;
  bool pay(int32_t bid, Rule rule, bool learns);
  int32_t sell(List& list, Rule rule, bool learns);
  int32_t sell_one(int32_t keyword);
  void sell_to_leaders(int32_t* queries, int64_t n, double* prices);
  template <Rule kRule>
  void sell_many(int32_t* queries, int64_t n, double* prices);
  double charge_click(int32_t bid);

  const Rule rule_;
  const bool learns_;
  const uint64_t seed_;
  uint64_t n_draws_ = 0;
  int decimals_ = 0;
  double units_per_coin_ = 1;
  Ragged<int32_t> bidders_;  // by keyword
  Vector<Account> accounts_;
  Vector<double> weights_;  // by advertiser
  Vector<Bid> bids_;
  Vector<int64_t> clicks_;
  Vector<double> click_rates_;
  Vector<double> values_;   // by bid: the factor of its advertiser's weight, or 0 once it is out
  Vector<Ranked> ranked_;   // the sorted lists and the heaps
  Vector<List> lists_;      // by keyword, and an empty one
  Vector<Leader> leaders_;  // likewise
  int64_t longest_search_ = 1;
};

}  // namespace pyminer::ads

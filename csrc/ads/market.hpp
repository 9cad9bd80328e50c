// Sells queries one at a time, each to the bidder with the highest score who can pay in full:
//
//   greedy        the price, bid * click rate
//   balance       the budget left (Kalyanasundaram and Pruhs, 2000)
//   generalized   the price * (1 - e^-f), with the share f of the budget left
//                 (Mehta, Saberi, Vazirani and Vazirani, 2007)
//
// A tie goes to the lower advertiser. Budgets only fall, so a bid that cannot be paid leaves its
// list for good, and an old score bounds the present one. Greedy reads the head of a sorted list.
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
  Market(const Bids& bids, Rule rule, bool learns, uint64_t seed);

  // Takes over the counts of a market with the same bids, or throws if they cannot be right.
  void resume(const int64_t* wins, const int64_t* clicks, uint64_t n_draws);
  void report(int64_t* wins, int64_t* clicks) const;
  uint64_t n_draws() const { return n_draws_; }

  // Sells a query, and returns the advertiser or -1.
  int32_t select(int32_t keyword);
  // Sells the queries keywords[codes[i]], where a negative code or keyword has no bids. With
  // `draws_clicks`, a market that learns is told of clicks at the true rates. Changes nothing if
  // it throws.
  void serve(const int32_t* codes, int64_t n, const int32_t* keywords, int64_t n_codes,
             bool draws_clicks, int32_t* winners, double* prices, Monitor& monitor);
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
  struct Offer {
    double value;  // what the advertiser's weight is multiplied by; in a heap, the last score
    int32_t advertiser, bid;
  };
  enum class Search : int32_t { kHead, kScan, kHeap, kDraw };
  struct List {
    int32_t begin, end;
    Search search;
  };

  void open_lists();
  double value_of(int32_t bid) const;
  void weigh(int32_t advertiser);
  Offer* find_best(List& list);
  Offer* find_best_slowly(List& list);
  void withdraw(List& list, Offer* offer);
  const Offer* sell(List& list);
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
  Vector<Offer> offers_;
  Vector<List> lists_;
};

}  // namespace pyminer::ads

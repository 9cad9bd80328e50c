// The part of the depth-first search that runs on bit sets.
#pragma once

#include "itemsets/reporter.hpp"

namespace pyminer::itemsets {

// The baskets that hold the current itemset, with only the items that are frequent among them.
// Items below n_passed can only disqualify a set. The others extend it.
struct Projection {
  Sets rows;                // ascending, and of two or more items
  Vector<int32_t> weights;  // how many baskets each row stands for; empty if one each
  Vector<int32_t> codes, counts;
  int32_t n_passed = 0;

  int32_t weight(int64_t row) const { return weights.empty() ? 1 : weights[row]; }
};

// A projection as one bit set for each item. A row of weight w has a bit for each binary digit of w
// that is set, in a word that counts for that digit.
struct BitTable {
  struct Item {
    const uint64_t* bits;
    int32_t count, code;
  };

  void fill(SetsView rows, const Projection& projection, Monitor& monitor);

  Vector<Item> items;  // the passed ones, then the others from the rarest on
  int64_t n_passed = 0, n_words = 0;
  Vector<uint64_t> bits, shifts;
};

// One of n_shares parts of a branch, so that threads can divide a large one.
struct Share {
  int64_t index = 0, n_shares = 1;
};

class BitSearch {
 public:
  BitSearch(const EclatOptions& options, Reporter& reporter, Budget& budget)
      : options_(options), reporter_(reporter), budget_(budget) {}

  // Reports the sets that add items[first] to the current one, and perhaps items after it.
  void extend(const BitTable& table, int64_t first, Share share = {});
  // Returns true if all items are frequent together, which leaves one maximal set to consider.
  bool try_all_at_once(const BitTable& table);

 private:
  using Items = span<const BitTable::Item>;
  struct Level {
    Vector<BitTable::Item> items;
    Vector<uint64_t> bits;
  };

  void use(const BitTable& table);
  void extend(Items items, int64_t first, size_t depth, Share share);
  bool try_all_at_once(Items items, int64_t n_passed);

  const EclatOptions& options_;
  Reporter& reporter_;
  Budget& budget_;
  int64_t n_words_ = 0, n_words_since_check_ = 0;
  const uint64_t* shifts_ = nullptr;
  std::deque<Level> levels_;
  Vector<uint64_t> spare_;
};

}  // namespace pyminer::itemsets

// The order of results: by descending count, then by length, then by items.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// An itemset and its count. Among at most 64 items a set is a mask, and needs no memory of its own.
struct Entry {
  static constexpr int kLengthBits = 24;
  static constexpr int64_t kHighestCount = (int64_t{1} << (64 - kLengthBits)) - 1;

  static uint64_t key_of(int64_t count, int64_t length) {
    return uint64_t(kHighestCount - count) << kLengthBits | length;
  }
  static uint64_t bit_of(int32_t item) { return uint64_t{1} << (63 - item); }
  int64_t count() const { return kHighestCount - (key >> kLengthBits); }
  int64_t length() const { return key & ((1 << kLengthBits) - 1); }

  uint64_t key;
  union {
    const int32_t* items;  // ascending
    uint64_t mask;
  };
};

inline bool fits_in_masks(int64_t n_items) { return n_items <= 64; }

// Copies the sets out in order. Their items are below n_items, which also tells if they are masks.
// A repeated set is kept once.
Itemsets in_order(span<const span<const Entry>> blocks, int64_t n_items, Monitor& monitor);
Itemsets in_order(SetsView sets, span<const int64_t> counts, Monitor& monitor);

}  // namespace pyminer::itemsets

// The filter of Park, Chen and Yu (1995). The first pass hashes each pair in a basket to a bucket,
// and counts the buckets. A pair in a bucket that is not frequent cannot be frequent, so one bit
// for each bucket spares the second pass most of its counters.
//
// A pair's bucket is the sum of its items' hashes, modulo the number of buckets, a power of two.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// Adds to `buckets`, which stop at their highest value. Baskets need not be ranked.
void count_buckets(SetsView baskets, span<const uint32_t> item_hashes, span<uint32_t> buckets,
                   Monitor& monitor);

struct PairFilter {
  span<const uint32_t> item_hashes;  // by rank
  span<const uint32_t> bitmap;       // without any, every pair passes

  bool passes(int64_t i, int64_t j) const {
    if (bitmap.empty()) return true;
    const uint32_t bucket = (item_hashes[i] + item_hashes[j]) & uint32_t(32 * bitmap.size() - 1);
    return bitmap[bucket >> 5] >> (bucket & 31) & 1;
  }

  void check(int64_t n_items) const;
};

// How many pairs of frequent items pass.
int64_t count_passing(const PairFilter& filter, Monitor& monitor);

}  // namespace pyminer::itemsets

// Counts the pairs in ranked baskets, in the two layouts of Mining of Massive Datasets, 6.2.2.
//
// Both go through one item's projection at a time. Its counters then stay in the nearest cache, and
// no two threads share one. Each pair in a basket costs one increment.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// The pairs (i, j) with begin <= i < end and i < j < n_items. Several passes, each on its own
// range, need less memory than one.
struct PairRange {
  int64_t n_items, begin, end;

  // The pair (i, j) is counter row_start(i) + j - i - 1 of the triangle.
  int64_t row_start(int64_t i) const { return (i - begin) * (2 * n_items - i - begin - 1) / 2; }
  int64_t size() const { return row_start(end); }
};

// Only the pairs that occur, as i << 32 | j in ascending order.
struct Triples {
  Vector<int64_t> pairs, counts;
};

// Adds to a triangular matrix, which has a counter for every pair.
template <class Count>
void count_triangle(SetsView baskets, PairRange range, span<Count> triangle, Monitor& monitor);

template <class Count>
Triples frequent_in_triangle(span<const Count> triangle, PairRange range, int64_t min_count,
                             Monitor& monitor);

// Counts the pairs that the filter of pcy.hpp lets through.
struct PairFilter;
Triples count_triples(SetsView baskets, PairRange range, const PairFilter& filter,
                      Monitor& monitor);

Triples merge_triples(span<const int64_t> left_pairs, span<const int64_t> left_counts,
                      span<const int64_t> right_pairs, span<const int64_t> right_counts);

}  // namespace pyminer::itemsets

// Matchings in a bipartite graph, given as the columns that each row is joined to. Each function
// returns the column of each row, or -1. Edges may repeat. Indices are checked.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::ads {

// A largest matching, by push-relabel (Goldberg and Kennedy; Kaya, Langguth, Manne and Ucar, 2013).
// A column's label is a lower bound on the rows that must move to make room there. A row without a
// column takes its lowest, and the row that it displaces goes to the back of the queue. A search
// from the free columns now and then makes the labels exact, and drops the rows that have no hope.
// The worst case is O(nodes * edges), but a few passes over the edges are usual.
Vector<int32_t> max_matching(SetsView rows, int64_t n_columns, Monitor& monitor);

// The rows arrive in this order, and each takes the free column that it lists first. With
// `by_rank`, it takes the first in one random order of all columns (Karp, Vazirani and Vazirani,
// 1990). One pass.
Vector<int32_t> online_matching(SetsView rows, span<const int32_t> arrivals, int64_t n_columns,
                                bool by_rank, uint64_t seed, Monitor& monitor);

// The distinct values, in the order of their first appearance.
Vector<int32_t> first_seen(span<const int32_t> values, int64_t bound, Monitor& monitor);

}  // namespace pyminer::ads

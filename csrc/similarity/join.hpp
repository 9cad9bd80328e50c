// Many searches of one index, on all threads. A result that cannot fit in memory is refused early,
// from a sample of the queries.
#pragma once

#include "similarity/index.hpp"

namespace pyminer::similarity {

struct Pairs {
  Vector<int32_t> queries, rows;
  Vector<double> distances;
};

// The k nearest matches of each query: by query, distance and row.
Pairs search(const Index& index, Items queries, span<const uint8_t> is_open, int64_t k,
             Monitor& monitor);

// Each pair of matching items once: by the earlier row, and then by the later one.
Pairs join(const Index& index, Monitor& monitor);

// About how many entries an item meets under its keys that are no match, judging by a sample.
double false_candidates(const Index& index, Monitor& monitor);

// How many keys the queries look up, and how many rows they would measure.
std::pair<int64_t, int64_t> workload(const Index& index, Items queries);

}  // namespace pyminer::similarity

// Decides which rows of an index are duplicates, without listing all matching pairs. A group of m
// copies or near-copies costs O(m) comparisons.
#pragma once

#include "similarity/index.hpp"

namespace pyminer::similarity {

struct Groups {
  Vector<int32_t> leaders;   // the kept row of each row's group; a kept row leads itself
  Vector<int32_t> links;     // the row whose match brought each row into its group
  Vector<double> distances;  // to that row; unset for leaders
};

// In row order, each row that is still open is kept, and closes the later rows that it matches.
// Rows that are not open at the start take no part.
Groups keep_first(const Index& index, span<const uint8_t> is_open, Monitor& monitor);

// The connected components of the open rows, by breadth-first search. This uses up the bands.
Groups connect(Index& index, span<const uint8_t> is_open, Monitor& monitor);

// The distance of each pair of rows, or NaN where they do not match.
Vector<double> measure_pairs(const Index& index, span<const int32_t> lefts,
                             span<const int32_t> rights, Monitor& monitor);

// Marks the rows that share a key with another. This reads only the index's known keys.
Vector<uint8_t> find_crowded(const Index& index, Monitor& monitor);

}  // namespace pyminer::similarity

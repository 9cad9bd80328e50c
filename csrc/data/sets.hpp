// Turns rows of label numbers into sets.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::data {

// Drops negative numbers (missing values) and repeats within a row, keeping the order. `values` is
// compacted in place, and the new offsets are returned.
Vector<int64_t> keep_distinct(span<const int64_t> offsets, span<int32_t> values, int64_t n_labels,
                              Monitor& monitor);

// Row g of the result holds each values[i] with groups[i] == g, in their order.
Sets group(span<const int32_t> groups, span<const int32_t> values, int64_t n_groups);

}  // namespace pyminer::data

// Sketches in which an item changes one 64-bit counter in each row.
//
// Count-min adds the item's count. The smallest of an item's counters is never below its true
// count, and exceeds it by more than e / columns of the total with a chance under e^-rows.
//
// The signed sketch (AMS, in its fast form) adds the count times a sign drawn from the hash. A
// row's sum of squares is then an unbiased estimate of the second moment, and the product of two
// sketches' rows one of their join size.
#pragma once

#include "streams/grid.hpp"

namespace pyminer::streams {

extern const Method kCountMin, kSigned;

void count_min_add(const Grid& grid, uint64_t hash, int64_t count);
int64_t count_min_query(const Grid& grid, uint64_t hash);
void signed_add(const Grid& grid, uint64_t hash, int64_t count);

}  // namespace pyminer::streams

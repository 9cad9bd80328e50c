// Flajolet-Martin with stochastic averaging: one row of bitmaps. A hash's high bits pick a bitmap,
// in which bit k says that a tail of exactly k zeros was seen. That does the work of a hash
// function for each bitmap at the cost of one. The relative error is 0.65 / sqrt(bitmaps).
#pragma once

#include "streams/grid.hpp"
#include "streams/likelihood.hpp"

namespace pyminer::streams {

extern const Method kFlajoletMartin;

void flajolet_martin_add(const Grid& grid, uint64_t hash);
Distinct flajolet_martin_estimate(const Grid& grid);

}  // namespace pyminer::streams

// HyperLogLog: one row of 2^precision bytes. A hash's high bits pick a byte, which keeps one more
// than the longest tail of zeros among its hashes. The relative error is 1.04 / sqrt(bytes).
#pragma once

#include "streams/grid.hpp"
#include "streams/likelihood.hpp"

namespace pyminer::streams {

extern const Method kHyperLogLog;

void hyperloglog_add(const Grid& grid, uint64_t hash);
Distinct hyperloglog_estimate(const Grid& grid);

}  // namespace pyminer::streams

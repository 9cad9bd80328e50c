// The sums that a linear model in each leaf is fitted to.
#pragma once

#include "tree/bins.hpp"

namespace pyminer::tree {

// Adds, for each row, weight * z z' to grams[groups[row]], where z is 1, the row's scaled features
// (0 for a gap) and its target.
void add_grams(const Features& rows, span<const double> targets, span<const double> weights,
               span<const int32_t> groups, span<const double> centres, span<const double> factors,
               span<double> grams, Monitor& monitor);

}  // namespace pyminer::tree

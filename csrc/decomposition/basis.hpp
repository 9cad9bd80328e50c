// Extends an orthonormal basis, by Gram and Schmidt's method on a few rows at a time.
//
// A step that removes most of a row leaves its rounding errors large, so it is repeated. A row that
// the basis already spans is replaced by a random one, with a coefficient of 0.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::decomposition {

// Makes the rows of `basis` from `start` on orthonormal to each other and to those before them.
// Returns C, a row for each of them, such that they were C times the basis. The rows from `recent`
// on are expected to hold most of them, as in Lanczos's method, and are removed first.
Vector<double> extend_basis(span<double> basis, int64_t length, int64_t start, int64_t recent,
                            uint64_t seed, Monitor& monitor);

}  // namespace pyminer::decomposition

// The number of distinct items that best explains a sketch of tail lengths.
//
// Each of a sketch's cells receives a Poisson number of items, of which a share 2^-k has a tail of
// k - 1 zeros. The sketch shows of some such shares that they were hit, and of others that they
// were not. The estimate maximises that likelihood, less its first-order bias. It is one smooth
// formula from no item upward, so there is no switch between methods, and no table.
#pragma once

#include <vector>

#include "common/vector.hpp"

namespace pyminer::streams {

// Something that a cell can show: that the share `missed` got no item, and `hit`, unless 0, did.
struct Outcome {
  double missed, hit;
  int64_t n_cells;  // that show it
};

struct Distinct {
  double estimate, deviation;
  int64_t at_least;
};

// `outcomes` lists all that can occur, also those that no cell shows.
Distinct most_likely(const std::vector<Outcome>& outcomes, int64_t n_cells);

}  // namespace pyminer::streams

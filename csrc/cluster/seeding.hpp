// Greedy k-means++: each new center is the best of several rows, which are drawn in proportion to
// their weight times their squared distance to the centers so far (Arthur and Vassilvitskii, 2007).
//
// A center costs one pass, which scores the trials and also applies the winner of the round before.
// With fewer distinct rows than centers, some centers repeat.
#pragma once

#include "cluster/space.hpp"

namespace pyminer::cluster {

Vector<double> seed_centers(Space& space, span<const double> weights, int32_t n_centers,
                            int n_trials, uint64_t seed, Monitor& monitor);

}  // namespace pyminer::cluster

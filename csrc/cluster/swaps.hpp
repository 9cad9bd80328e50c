// Lloyd's iteration cannot move a center from a crowded place to a distant one that lacks it, which
// is how most seedings fall short. This proposes such moves, at a cost of centers^2 x columns.
#pragma once

#include "cluster/lloyd.hpp"
#include "cluster/space.hpp"

namespace pyminer::cluster {

// Returns the centers with the cheapest pairs merged and as many clusters split, wherever a cluster
// exceeds the usual inertia for its weight by more than the merge costs. Empty if none does.
Vector<double> propose_swaps(const Space& space, const Clustering& found, Monitor& monitor);

// Returns the centers with up to `n_added` more, which split the clusters of the highest inertia.
Vector<double> split_costliest(const Space& space, const Clustering& found, int32_t n_added);

// Returns the centers that are left by merging the pairs that add the least inertia, as Ward does.
Vector<double> merge_cheapest(Clustering found, int32_t n_left, Monitor& monitor);

}  // namespace pyminer::cluster

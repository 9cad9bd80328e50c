// The conductance of each prefix of an order of nodes: the weight that leaves the prefix, over the
// volume of the prefix or of the rest, whichever is smaller. It is NaN where that volume is zero.
//
// A node costs its degree or, if that is much larger, a search for each node before it.
#pragma once

#include "graph/adjacency.hpp"

namespace pyminer::graph {

// A minimum is clear once the conductance has risen to this many times it.
inline constexpr double kClearRise = 1.2;

// An undirected graph without loops, with the total weight at each node, and the sum of those.
struct CutGraph {
  AdjacencyView lists;
  span<const double> degrees;
  double volume;
};

// `is_inside` has a zero for each node, and is left so. Only prefixes of `least_size` nodes or more
// are candidates. If `is_local` and the best candidate is clearly behind by the time the prefix
// holds half the volume, the sweep ends there: further on, a low conductance describes the far
// side.
Vector<double> sweep(const CutGraph& graph, span<const int32_t> order, span<uint8_t> is_inside,
                     int64_t least_size, bool is_local, Monitor& monitor);

}  // namespace pyminer::graph

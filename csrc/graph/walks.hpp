// Random walks, biased as in node2vec (Grover and Leskovec, 2016).
//
// After the step t -> v, the edge v -> x is taken in proportion to its weight times 1 / p if x is
// t, 1 if t -> x is an edge, and 1 / q otherwise. A walk ends at a dead end.
//
// Steps are drawn by weight and accepted by their bias, so no table over pairs of edges is needed.
// After as many rejections as the node has edges, the step is drawn from the exact distribution.
// Each walk has a random stream of its own.
#pragma once

#include "common/random.hpp"
#include "graph/adjacency.hpp"

namespace pyminer::graph {

struct WalkOptions {
  int64_t length;   // in nodes
  int64_t n_walks;  // from each node
  double p, q;
  uint64_t seed;
};

// Picks a position in proportion to its weight, given the running sums of the weights.
inline int64_t pick_by_weight(span<const double> running, Random& random) {
  return count_below(running.first(running.size() - 1), random.uniform() * running.back());
}

class Walker {
 public:
  Walker(AdjacencyView outgoing, const WalkOptions& options, Monitor& monitor);

  // Walk i starts at starts[i], and uses the random stream first_stream + i.
  Sets walk(span<const int32_t> starts, uint64_t first_stream, Monitor& monitor) const;

 private:
  span<const double> running_weights(int32_t node) const;
  int32_t step(int32_t node, Random& random) const;
  int32_t biased_step(int32_t previous, int32_t node, Random& random) const;
  double bias(int32_t previous, int32_t next) const;

  const AdjacencyView lists_;
  const WalkOptions options_;
  const double back_ = 1 / options_.p, away_ = 1 / options_.q;
  Vector<double> running_;
};

// One walk from each node in order, n_walks times over.
Sets random_walks(AdjacencyView outgoing, const WalkOptions& options, Monitor& monitor);

}  // namespace pyminer::graph

// PageRank: the x that sums to 1 with x = d P x + c(x) v, where P follows the edges by their
// weights, v is the teleport distribution, and c(x) is what teleports: 1 - d of all rank, and d of
// that on dead ends.
//
// Method: Gauss-Seidel sweeps that solve for loops exactly, with Anderson acceleration.
// A large graph is swept in waves of chunks. The chunks of a wave run in parallel and
// see the waves before it, so the scores do not depend on the thread count.
//
// Bound: a sweep from any x to y leaves y a residual of at most
// d |y - x| (dead ends aside) + |c(y) - c(x)| in L1, and the error is at most that over 1 - d.
//
// At d = 1 there is no such bound, and there may be many solutions. Then the lazy walk from v is
// followed until it stands still, which gives the limit of PageRank as d approaches 1.
#pragma once

#include "graph/adjacency.hpp"

namespace pyminer::graph {

struct RankProblem {
  span<const double> out_weights, loop_weights;  // of each node; the first include the second
  span<const double> teleport;                   // sums to 1, or is empty for all nodes alike
  double damping, tol;
  int64_t max_sweeps;
};

struct Ranking {
  Vector<double> scores;
  double error_bound;  // infinite at d = 1
  int64_t n_sweeps;
  bool converged;
};

// Sets sums[u] to the sum of weight * shares[source] over the edges into u.
using Spread = std::function<void(span<const double> shares, span<double> sums)>;

Ranking rank_nodes(AdjacencyView incoming, const RankProblem& problem, Monitor& monitor);
// For edges that are elsewhere. Each sweep is then one wave, and one call of `spread`.
Ranking rank_nodes(const Spread& spread, const RankProblem& problem, Monitor& monitor);

}  // namespace pyminer::graph

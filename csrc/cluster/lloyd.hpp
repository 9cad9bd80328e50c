// k-means by Lloyd's iteration, with the same result as if every distance were computed.
//
// An empty cluster takes the row that is farthest from its center. Rows of weight 0 only get a
// label. An iteration costs at most rows x centers x columns, and usually far less.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::cluster {

struct KMeansOptions {
  int32_t n_clusters;
  int64_t n_init, max_iter;  // with max_iter 0, the centers stay as they start
  double tol;                // for the squared moves of all centers, relative to the mean variance
  bool spherical;            // centers are scaled to unit length
  int n_trials;              // for each center of the seeding
  uint64_t seed;
};

struct Clustering {
  Vector<double> centers;
  Vector<int32_t> labels;                   // of the nearest centers
  Vector<double> weights, means, inertias;  // of each center's rows
  Vector<double> history;                   // the inertia at the start, and after each iteration
  bool converged = false;
};

// The best of n_init seedings, each improved by swaps of centers, unless there is a `start`.
Clustering kmeans(const MatrixView& matrix, span<const double> weights, span<const double> start,
                  const KMeansOptions& options, Monitor& monitor);

}  // namespace pyminer::cluster

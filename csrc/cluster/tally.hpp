// The sums of each cluster's rows, kept up to date as rows change cluster.
//
// Only those rows are added and subtracted, in their order, to sums that each fixed part of the
// rows has of its own. Sums are relative to a row of the cluster, and start afresh once a row that
// left has cost them seven digits. Rows of weight 0 are left out.
#pragma once

#include "cluster/space.hpp"

namespace pyminer::cluster {

class Tally {
 public:
  Tally(Space& space, span<const double> weights, int32_t n_clusters, Monitor& monitor);

  // Returns whether any row changed its cluster.
  bool update(span<const int32_t> labels);

  // Each is marked `has_changed` by the updates that touch it.
  span<ClusterSums> clusters() { return span(sums_).last(k_); }

 private:
  bool update_part(span<const int32_t> labels, int64_t begin, int64_t end);
  void refresh(ClusterSums* sums, int64_t begin, int64_t end);
  void add_parts(int32_t cluster);

  Space& space_;
  const span<const double> weights_;
  Monitor& monitor_;
  const int64_t k_, width_, part_rows_, n_parts_;
  Vector<int32_t> counted_;        // the cluster whose sums hold each row
  std::vector<ClusterSums> sums_;  // of each part, and if there are several, of all
  Vector<double> storage_;
};

// The weighted squared distances of a cluster's rows to a point.
double cost_at(const ClusterSums& sums, DenseRow<double> point);

}  // namespace pyminer::cluster

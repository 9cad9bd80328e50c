// The nearest center of each row, kept exact while the centers move.
//
// A row is measured again only once the centers have moved by as much as its nearest center led the
// second (Hamerly, 2010). Where it pays, those rows are grouped by cluster, and each group meets
// only the centers within twice its radius. Neither changes the result.
#pragma once

#include "cluster/space.hpp"
#include "cluster/tile.hpp"

namespace pyminer::cluster {

class Assignment {
 public:
  Assignment(Space& space, int32_t n_centers, Monitor& monitor);

  // `drifts` is how far each center has moved since the last call.
  void update(span<const double> centers, span<const double> drifts);
  // Moves a row by force, until the next update.
  void move(int64_t row, int32_t center);

  Vector<int32_t> labels;

 private:
  void add_drifts(span<const double> drifts);
  int64_t find_stale(int64_t begin, int64_t end, int64_t* rows) const;
  void measure(span<const int64_t> rows, span<const int32_t> candidates, double horizon,
               int worker);
  void update_by_cluster(int64_t begin, int64_t end, span<const double> centers, int worker);
  int64_t measure_group(span<const int64_t> rows, span<const double> centers, int32_t* near,
                        int worker);

  Space& space_;
  Monitor& monitor_;
  const Vector<int32_t> all_;
  const int64_t grain_;
  const bool may_group_;
  // For each cluster, totals over all updates: its own drift, and what its rows' lead may have
  // lost.
  Vector<double> drifted_, lost_;
  // For each row, its lead and its distance, in terms of those totals, so that they need no
  // updates.
  Vector<float> leads_, reaches_;
  Vector<Doubles> center_tiles_;
  std::atomic<int64_t> n_stale_ = 0, n_distances_ = 0;  // in the last update
  int64_t n_updates_ = 0, next_grouping_ = 1;
};

}  // namespace pyminer::cluster

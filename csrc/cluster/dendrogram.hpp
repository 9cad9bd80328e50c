// Merges of clusters, as the linkage matrix of SciPy, and the flat clusters after some of them.
#pragma once

#include <limits>
#include <numeric>

#include "common/sparse.hpp"

namespace pyminer::hierarchy {

enum class Linkage { kSingle, kComplete, kAverage, kWard, kCentroid, kClustroid };

inline constexpr double kFar = std::numeric_limits<double>::infinity();

// Joins the clusters that hold these two items.
struct Merge {
  int32_t left, right;
  double height;
};

class DisjointSets {
 public:
  explicit DisjointSets(int64_t n) : parents_(n), sizes_(n, 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }
  int32_t find(int32_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  // Takes two roots, and returns the one that remains.
  int32_t join(int32_t a, int32_t b) {
    if (sizes_[a] < sizes_[b]) std::swap(a, b);
    sizes_[a] += sizes_[b];
    return parents_[b] = a;
  }
  int32_t size(int32_t root) const { return sizes_[root]; }

 private:
  Vector<int32_t> parents_, sizes_;
};

// Four numbers for each merge: two nodes, the height times `unit`, and the size. For single linkage
// the merges are the edges of a spanning tree, in any order.
Vector<double> linkage_matrix(span<Merge> merges, Linkage linkage, double unit);

// The cluster of each item after the first merges, numbered by first appearance.
Vector<int64_t> cut(span<const double> matrix, int64_t n_merges);

}  // namespace pyminer::hierarchy

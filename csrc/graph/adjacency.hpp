// Edges to adjacency lists, each in ascending order and without repeats.
//
// The edges are dealt into buckets of neighbouring rows, and each bucket is radix-sorted in cache.
// Both steps are stable, so sums of weights do not depend on the thread count. Linear time.
#pragma once

#include <optional>

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::graph {

// Row u lists the neighbours of node u. `weights` lies beside `values`, or is empty for all ones.
struct AdjacencyView : SetsView {
  span<const double> weights;

  bool is_weighted() const { return !weights.empty(); }
  double weight(int64_t edge) const { return is_weighted() ? weights[edge] : 1; }
  double total_weight(int64_t node) const;
  // The position of an edge among the values, or -1.
  int64_t find(int64_t node, int32_t neighbor) const;
};

struct Adjacency : Sets {
  Vector<double> weights;
};

// Edge i is (rows[i * step], columns[i * step]), so both may point into one array of pairs.
struct Edges {
  span<const int32_t> rows, columns;
  span<const double> weights;
  int64_t step = 1;

  int64_t size() const { return (std::ssize(rows) + step - 1) / step; }
};

struct BuildOptions {
  bool mirror = false;  // also list each edge from its other end; a loop is still listed once
  bool sum = false;     // repeats add their weights; otherwise the largest counts
};

struct Built {
  Adjacency adjacency;
  // Without `sum`: the first (row, column) whose repeats differ in weight by more than rounding.
  std::optional<std::pair<int32_t, int32_t>> unequal;
};

Built build_adjacency(const Edges& edges, int64_t n_nodes, BuildOptions options, Monitor& monitor);

// Throws unless the weights match the values, and all of those are below `n_nodes`.
void check_adjacency(AdjacencyView rows, int64_t n_nodes, Monitor& monitor);

// The total weight of the edges that leave each node, and the weight of its loop.
std::pair<Vector<double>, Vector<double>> sum_out_weights(AdjacencyView incoming, Monitor& monitor);

// The branch-free lower bound: how many of the ascending values are below `value`.
template <class T>
int64_t count_below(span<const T> values, T value) {
  if (values.empty()) return 0;
  const T* first = values.data();
  for (size_t n = values.size(); n > 1; n -= n / 2) first += first[n / 2 - 1] < value ? n / 2 : 0;
  return first - values.data() + (*first < value);
}

inline int64_t AdjacencyView::find(int64_t node, int32_t neighbor) const {
  const int64_t at = offsets[node] + count_below((*this)[node], neighbor);
  return at < offsets[node + 1] && values[at] == neighbor ? at : -1;
}

}  // namespace pyminer::graph

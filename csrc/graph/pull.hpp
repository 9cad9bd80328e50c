// Sums of values along adjacency lists: the inner loop of PageRank and of the spectral order.
//
// Each sum is taken in a fixed order, and a long list in blocks, so that rounding stays near that
// of a short one.
#pragma once

#include "graph/adjacency.hpp"

namespace pyminer::graph {

template <bool kWeighted>
inline double pull_short(const AdjacencyView& rows, int64_t at, int64_t end, const double* values) {
  const int32_t* from = rows.values.data();
  const double* weights = rows.weights.data();
  const auto term = [=](int64_t edge) {
    return kWeighted ? weights[edge] * values[from[edge]] : values[from[edge]];
  };
  double a = 0, b = 0, c = 0, d = 0;
  for (; at + 4 <= end; at += 4) {
    a += term(at), b += term(at + 1), c += term(at + 2), d += term(at + 3);
  }
  if (at + 2 <= end) a += term(at), b += term(at + 1), at += 2;
  if (at < end) c += term(at);
  return (a + b) + (c + d);
}

inline constexpr int64_t kShortList = 1024;
double pull_long(const AdjacencyView& rows, int64_t at, int64_t end, const double* values);

// The sum of weight * values[neighbour] over the list of one node.
template <bool kWeighted>
inline double pull(const AdjacencyView& rows, int64_t node, const double* values) {
  const int64_t at = rows.offsets[node], end = rows.offsets[node + 1];
  if (end - at > kShortList) [[unlikely]]
    return pull_long(rows, at, end, values);
  return pull_short<kWeighted>(rows, at, end, values);
}

// Orders the nodes from `begin` on, as distances from it, so that short lists of equal length come
// in runs. The ends of their loops are then predictable, which halves the time of a sparse graph.
void order_by_length(const AdjacencyView& rows, int64_t begin, span<uint16_t> order);

// Sets sums[i] to the pull of the node begin + i, for each i in `order`.
void pull_in_order(AdjacencyView rows, int64_t begin, span<const uint16_t> order,
                   const double* values, double* sums);

// The product of the adjacency matrix and a vector.
Vector<double> multiply(AdjacencyView rows, span<const double> values, Monitor& monitor);

}  // namespace pyminer::graph

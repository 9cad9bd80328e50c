#include "graph/sweep.hpp"

#include <cmath>

namespace pyminer::graph {
namespace {

constexpr int64_t kSearchCost = 32;  // in edges

double weight_into(const AdjacencyView& lists, int32_t node, span<const int32_t> prefix,
                   const uint8_t* is_inside) {
  const auto neighbors = lists[node];
  double weight = 0;
  if (neighbors.size() > kSearchCost * prefix.size()) {
    for (const int32_t member : prefix) {
      if (const int64_t edge = lists.find(node, member); edge >= 0) weight += lists.weight(edge);
    }
  } else if (lists.is_weighted()) {
    const double* weights = lists.weights.data() + lists.offsets[node];
    for (size_t i = 0; i < neighbors.size(); ++i) weight += weights[i] * is_inside[neighbors[i]];
  } else {
    int64_t count = 0;
    for (const int32_t neighbor : neighbors) count += is_inside[neighbor];
    weight = static_cast<double>(count);
  }
  return weight;
}

}  // namespace

Vector<double> sweep(const CutGraph& graph, span<const int32_t> order, span<uint8_t> is_inside,
                     int64_t least_size, bool is_local, Monitor& monitor) {
  Vector<double> conductances;
  conductances.reserve(order.size());
  double cut = 0, volume = 0, best = INFINITY;
  for (int64_t size = 0; size < std::ssize(order); ++size) {
    if (size % 4096 == 0) monitor.checkpoint();
    const int32_t node = order[size];
    volume += graph.degrees[node];
    if (is_local && volume > graph.volume / 2) {
      if (size > least_size && conductances.back() > kClearRise * best) break;
      is_local = false;
    }
    cut += graph.degrees[node] -
           2 * weight_into(graph.lists, node, order.first(size), is_inside.data());
    is_inside[node] = 1;
    // With fractional weights, rounding leaves a trace where there should be nothing.
    const double rest = graph.volume - volume, smaller = std::min(volume, rest);
    const bool is_defined = volume > 0 && rest > 1e-11 * graph.volume;
    conductances.push_back(is_defined ? std::clamp(cut / smaller, 0.0, 1.0) : NAN);
    if (size + 1 >= least_size && conductances.back() < best) best = conductances.back();
  }
  for (const int32_t node : order.first(conductances.size())) is_inside[node] = 0;
  return conductances;
}

}  // namespace pyminer::graph

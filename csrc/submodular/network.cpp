#include "submodular/network.hpp"

#include <numeric>

#include "common/simd.hpp"

namespace pyminer::submodular {
namespace {

uint32_t to_chance(double probability) {
  return static_cast<uint32_t>(std::min(std::max(0.0, probability), 1.0) * Network::kCertain + 0.5);
}

double probability_into(const Diffusion& diffusion, int64_t target) {
  if (diffusion.probability >= 0) return diffusion.probability;
  return 1.0 / std::max<int64_t>(diffusion.in_edges.length(target), 1);
}

// Calls visit(position, source, target, chance, start) for each edge, by target.
template <class Visit>
void for_each_edge(const Diffusion& diffusion, Visit visit) {
  const SetsView edges = diffusion.in_edges;
  for (int64_t target = 0; target < edges.size(); ++target) {
    const int64_t begin = edges.offsets[target], end = edges.offsets[target + 1];
    const double shared = probability_into(diffusion, target);
    const bool is_shared = diffusion.probabilities.empty();
    if (!diffusion.is_threshold) {
      const uint32_t chance = to_chance(shared);
      for (int64_t at = begin; at < end; ++at) {
        visit(at, edges.values[at], target,
              is_shared ? chance : to_chance(diffusion.probabilities[at]), 0);
      }
      continue;
    }
    double sum = 0;
    for (int64_t at = begin; at < end; ++at) {
      const uint32_t start = to_chance(sum);
      sum += is_shared ? shared : diffusion.probabilities[at];
      visit(at, edges.values[at], target, std::max(start, to_chance(sum)) - start, start);
    }
  }
}

}  // namespace

Network::Network(const Diffusion& diffusion, bool is_reversed)
    : is_threshold(diffusion.is_threshold), is_reversed(is_reversed) {
  const SetsView edges = diffusion.in_edges;
  const size_t n_edges = edges.values.size();
  require(edges.size() <= INT32_MAX && n_edges < UINT32_MAX - 2 * kBlock,
          "influence needs under 2**31 nodes and 2**32 edges");
  require(edges.offsets.front() == 0 && edges.offsets.back() == std::ssize(edges.values),
          "the offsets do not span the edges");
  require(diffusion.probabilities.empty() || diffusion.probabilities.size() == n_edges,
          "a probability for each edge");
  check_indices(edges.values, edges.size());

  const auto allocate = [&](auto& values) {
    values.resize(n_edges + kBlock);
    std::fill_n(values.begin() + n_edges, kBlock, 0);
  };
  const bool rows_are_even = !is_threshold && diffusion.probabilities.empty() &&
                             (is_reversed || diffusion.probability >= 0);
  allocate(ends);
  if (!rows_are_even) allocate(chances);
  if (is_threshold) allocate(starts);
  const auto place = [&](int64_t at, int64_t end, uint32_t chance, uint32_t start) {
    ends[at] = static_cast<int32_t>(end);
    if (!rows_are_even) chances[at] = chance;
    if (is_threshold) starts[at] = start;
  };

  Vector<uint32_t> begins(edges.size() + 2, 0);
  if (is_reversed) {
    std::ranges::copy(edges.offsets, begins.begin());
    for_each_edge(diffusion, [&](int64_t at, int32_t source, int64_t, uint32_t chance,
                                 uint32_t start) { place(at, source, chance, start); });
  } else {
    // Shifted by one, the beginnings serve as write positions and end up in their place.
    uint32_t* next = begins.data() + 1;
    for (const int32_t source : edges.values) ++next[int64_t{source} + 1];
    std::partial_sum(begins.begin(), begins.end(), begins.begin());
    for_each_edge(diffusion, [&](int64_t at, int32_t source, int64_t target, uint32_t chance,
                                 uint32_t start) {
      const uint32_t ahead = next[edges.values[std::min<size_t>(at + 24, n_edges - 1)]];
      simd::prefetch(ends.data() + ahead);
      if (!rows_are_even) simd::prefetch(chances.data() + ahead);
      place(next[source]++, target, chance, start);
    });
  }
  rows.resize(edges.size() + 1);
  rows.back() = {static_cast<uint32_t>(n_edges), 0};
  for (int64_t node = 0; node < n_nodes(); ++node) {
    uint32_t highest = rows_are_even ? to_chance(probability_into(diffusion, node)) : 0;
    if (!rows_are_even) {
      for (size_t at = begins[node]; at < begins[node + 1]; ++at) {
        highest = std::max(highest, chances[at]);
      }
    }
    rows[node] = {begins[node], highest};
  }
}

}  // namespace pyminer::submodular

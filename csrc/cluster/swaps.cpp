#include "cluster/swaps.hpp"

#include <tuple>

#include "cluster/tile.hpp"

namespace pyminer::cluster {
namespace {

using Merge = std::tuple<double, int32_t, int32_t>;  // its cost, and its two clusters

std::vector<Merge> cheapest_merges(const Clustering& found, int64_t width, Monitor& monitor) {
  const int64_t k = std::ssize(found.weights);
  std::vector<Merge> merges(k, {INFINITY, 0, 0});
  parallel_for(monitor, k, 1 + (1 << 17) / (k * width), [&](int64_t begin, int64_t end, int) {
    for (int64_t a = begin; a < end; ++a) {
      const DenseRow<double> center{&found.centers[a * width], width};
      for (int64_t b = 0; b < a; ++b) {
        const double weight = 1 / (1 / found.weights[a] + 1 / found.weights[b]);
        const double cost = weight * squared_distance(center, &found.centers[b * width]);
        if (cost < std::get<0>(merges[a])) merges[a] = {cost, a, b};
      }
    }
  });
  std::ranges::sort(merges);
  return merges;
}

// Each cluster's inertia beyond the usual for its weight, the largest first.
std::vector<std::pair<double, int32_t>> excesses(const Clustering& found) {
  const size_t k = found.weights.size();
  std::vector<double> rates(k);
  for (size_t c = 0; c < k; ++c) rates[c] = found.inertias[c] / found.weights[c];
  std::ranges::nth_element(rates, rates.begin() + k / 2);
  std::vector<std::pair<double, int32_t>> all(k);
  for (size_t c = 0; c < k; ++c) all[c] = {found.inertias[c] - rates[k / 2] * found.weights[c], c};
  std::ranges::sort(all, std::greater{});
  return all;
}

}  // namespace

Vector<double> propose_swaps(const Space& space, const Clustering& found, Monitor& monitor) {
  const int64_t k = std::ssize(found.weights), width = space.shape.n_columns;
  const bool is_affordable = double(k) * width <= 4.0 * space.shape.n_entries;
  if (k < 3 || !is_affordable || !(std::ranges::min(found.weights) > 0)) return {};
  const std::vector<Merge> merges = cheapest_merges(found, width, monitor);
  Vector<double> centers, row(width);
  Vector<uint8_t> is_used(k, 0);
  auto next = merges.begin();
  for (const auto& [excess, split] : excesses(found)) {
    if (std::exchange(is_used[split], 1)) continue;
    next = std::find_if(next, merges.end(), [&](const Merge& merge) {
      return !is_used[std::get<1>(merge)] && !is_used[std::get<2>(merge)];
    });
    if (next == merges.end() || !(std::get<0>(*next) < excess)) break;
    const auto [cost, kept, freed] = *next;
    is_used[kept] = is_used[freed] = 1;
    if (centers.empty()) centers = found.centers;
    space.copy_row(std::ranges::find(found.labels, split) - found.labels.begin(), row.data());
    const double share = found.weights[freed] / (found.weights[kept] + found.weights[freed]);
    for (int64_t j = 0; j < width; ++j) {
      double& merged = centers[kept * width + j];
      merged += share * (centers[freed * width + j] - merged);
      const double step = 0.1 * (row[j] - centers[split * width + j]);  // toward one of its rows
      centers[freed * width + j] = centers[split * width + j] + step;
      centers[split * width + j] -= step;
    }
  }
  return centers;
}

}  // namespace pyminer::cluster

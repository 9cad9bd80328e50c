#include "cluster/swaps.hpp"

#include <tuple>

#include "cluster/queries.hpp"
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

// Puts the mean of two clusters' centers in place of the first.
void merge(int32_t kept, int32_t freed, span<const double> weights, span<double> centers) {
  const int64_t width = centers.size() / weights.size();
  const double share = weights[freed] > 0 ? weights[freed] / (weights[kept] + weights[freed]) : 0;
  for (int64_t j = 0; j < width; ++j) {
    centers[kept * width + j] += share * (centers[freed * width + j] - centers[kept * width + j]);
  }
}

// Puts two centers on either side of a cluster's, along the line to one of its rows.
void split(const Space& space, int64_t row, double* center, double* added) {
  space.copy_row(row, added);
  for (int64_t j = 0; j < space.shape.n_columns; ++j) {
    const double step = 0.1 * (added[j] - center[j]);
    added[j] = center[j] + step;
    center[j] -= step;
  }
}

}  // namespace

Vector<double> propose_swaps(const Space& space, const Clustering& found, Monitor& monitor) {
  const int64_t k = std::ssize(found.weights), width = space.shape.n_columns;
  const bool is_affordable = double(k) * width <= 4.0 * space.shape.n_entries;
  if (k < 3 || !is_affordable || !(std::ranges::min(found.weights) > 0)) return {};
  const std::vector<Merge> merges = cheapest_merges(found, width, monitor);
  const Vector<int64_t> firsts = first_rows(found.labels, k);
  Vector<double> centers;
  Vector<uint8_t> is_used(k, 0);
  auto next = merges.begin();
  for (const auto& [excess, c] : excesses(found)) {
    if (std::exchange(is_used[c], 1)) continue;
    next = std::find_if(next, merges.end(), [&](const Merge& pair) {
      return !is_used[std::get<1>(pair)] && !is_used[std::get<2>(pair)];
    });
    if (next == merges.end() || !(std::get<0>(*next) < excess)) break;
    const auto [cost, kept, freed] = *next;
    is_used[kept] = is_used[freed] = 1;
    if (centers.empty()) centers = found.centers;
    merge(kept, freed, found.weights, centers);
    split(space, firsts[c], &centers[c * width], &centers[freed * width]);
  }
  return centers;
}

Vector<double> split_costliest(const Space& space, const Clustering& found, int32_t n_added) {
  const int64_t k = std::ssize(found.weights), width = space.shape.n_columns;
  const Vector<int64_t> firsts = first_rows(found.labels, k);
  Vector<int32_t> order = numbers_below(k);
  std::ranges::stable_sort(order, std::greater{}, [&](int32_t c) { return found.inertias[c]; });
  Vector<double> centers = found.centers;
  for (const int32_t c : span(order).first(n_added)) {
    if (firsts[c] == space.shape.n_rows) continue;
    centers.resize(centers.size() + width);
    split(space, firsts[c], &centers[c * width], &centers[centers.size() - width]);
  }
  return centers;
}

Vector<double> merge_cheapest(Clustering found, int32_t n_left, Monitor& monitor) {
  const int64_t width = found.centers.size() / found.weights.size();
  for (int64_t k = std::ssize(found.weights); k > n_left;) {
    // A round takes only the cheapest few, since a merge changes the costs around it.
    Vector<int32_t> dropped;
    Vector<uint8_t> is_used(k, 0);
    const std::vector<Merge> merges = cheapest_merges(found, width, monitor);
    for (const auto& [cost, kept, freed] : span(merges).first(1 + (k - n_left) / 2)) {
      require(cost < INFINITY, kOverflow);
      if (is_used[kept] || is_used[freed]) continue;
      is_used[kept] = is_used[freed] = 1;
      merge(kept, freed, found.weights, found.centers);
      found.weights[kept] += found.weights[freed];
      dropped.push_back(freed);
    }
    std::ranges::sort(dropped, std::greater{});
    for (const int32_t c : dropped) {
      if (c == --k) continue;
      found.weights[c] = found.weights[k];
      std::copy_n(&found.centers[k * width], width, &found.centers[c * width]);
    }
    found.weights.resize(k);
    found.centers.resize(k * width);
  }
  return std::move(found.centers);
}

}  // namespace pyminer::cluster

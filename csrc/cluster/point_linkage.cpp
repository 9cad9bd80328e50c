#include "cluster/point_linkage.hpp"

#include <cmath>
#include <queue>

#include "cluster/box_tree.hpp"
#include "common/hash.hpp"
#include "common/parallel.hpp"

namespace pyminer::hierarchy {
namespace {

constexpr int kBatch = BoxTree::kMostQueries;

Vector<int32_t> count_up(int64_t n) {
  Vector<int32_t> numbers(n);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Merges each row into its first copy, and returns those. `sizes` counts their copies.
Vector<int32_t> merge_copies(const Points& points, span<double> sizes, Vector<Merge>& merges,
                             Monitor& monitor) {
  Vector<int32_t> table(std::bit_ceil<size_t>(2 * points.size), -1), distinct;
  const auto bytes = [&](int32_t row) {
    return std::string_view(reinterpret_cast<const char*>(points[row]), 8 * points.width);
  };
  for (int32_t row = 0; row < points.size; ++row) {
    if (row % 256 == 0) monitor.checkpoint();
    size_t at = hash_bytes(bytes(row)) & (table.size() - 1);
    while (table[at] >= 0 && bytes(table[at]) != bytes(row)) at = (at + 1) & (table.size() - 1);
    if (table[at] < 0) {
      distinct.push_back(table[at] = row);
    } else {
      merges.push_back({table[at], row, 0});
    }
    ++sizes[table[at]];
  }
  return distinct;
}

// Calls search(first, last) on batches of [0, n), on several threads if that pays.
template <class Search>
void in_batches(int64_t n, const Points& points, Monitor& monitor, Search search) {
  const bool is_small = n * (points.size * points.width + 20'000) < 10'000'000;
  parallel_for(monitor, n, is_small ? n + 1 : kBatch, [&](int64_t begin, int64_t end, int) {
    for (; begin < end; begin += kBatch) search(begin, std::min(begin + kBatch, end));
  });
}

// Edges have one order, by cost and then by their ends, so the tree does not depend on which
// thread tightens a bound first.
void span_tree(const Points& points, Vector<Merge>& merges, Monitor& monitor) {
  const int32_t n = points.size;
  const Vector<double> shares(n, 0.5);
  Vector<uint32_t> components(n);
  std::iota(components.begin(), components.end(), 0);
  BoxTree tree(points, shares, components);
  tree.build(count_up(n), monitor);
  DisjointSets sets(n);
  std::vector<Shortlist> lists(n);
  std::vector<std::atomic<double>> bounds(n);
  std::vector<std::tuple<double, int32_t, int32_t>> shortest(n);
  const auto propose = [&](int32_t point) {
    const uint32_t own = components[point];
    if (!lists[point].advance([&](int32_t other) { return components[other] != own; }))
      return false;
    const auto [cost, other] = lists[point].entries[0];
    shortest[own] = std::min(shortest[own], {cost, std::min(point, other), std::max(point, other)});
    return true;
  };
  // The largest component rests, since its edge out is the dearest to find.
  for (uint32_t largest = 0; sets.size(largest) < n; tree.refresh_tags()) {
    std::ranges::fill(shortest, std::tuple(kFar, 0, 0));
    Vector<int32_t> unsure;
    for (int32_t point = 0; point < n; ++point) {
      if (components[point] != largest && !propose(point)) unsure.push_back(point);
    }
    for (int32_t point = 0; point < n; ++point) {
      bounds[point].store(std::get<0>(shortest[point]), std::memory_order_relaxed);
    }
    in_batches(unsure.size(), points, monitor, [&](int64_t first, int64_t last) {
      Query queries[kBatch];
      size_t n_queries = 0;
      for (const int32_t point : span(unsure).subspan(first, last - first)) {
        const double bound = bounds[components[point]].load(std::memory_order_relaxed);
        if (lists[point].bound > bound) continue;
        lists[point].bound = sets.size(components[point]) == 1 ? kFar : bound;
        queries[n_queries++] = {point, components[point], components[point], &lists[point]};
      }
      tree.search({queries, n_queries}, monitor);
      for (const Query& query : span(queries, n_queries)) {
        // If two threads race, the bound is looser than it might be, but still a real edge.
        std::atomic<double>& bound = bounds[query.first_tag];
        if (query.list->size > 0 && query.list->entries[0].cost < bound) {
          bound.store(query.list->entries[0].cost, std::memory_order_relaxed);
        }
      }
    });
    for (const int32_t point : unsure) propose(point);
    for (const auto& [cost, a, b] : shortest) {
      if (cost == kFar || sets.find(a) == sets.find(b)) continue;
      const int32_t root = sets.join(sets.find(a), sets.find(b));
      if (sets.size(root) >= sets.size(largest)) largest = root;
      merges.push_back({a, b, cost});
      monitor.advance(1);
    }
    for (int32_t point = 0; point < n; ++point) components[point] = sets.find(point);
    largest = components[largest];
  }
}

// A cluster takes the place of one of its points, and the next age.
void merge_centroids(Points& points, span<double> sizes, bool is_ward, Vector<Merge>& merges,
                     Monitor& monitor) {
  constexpr uint32_t kGone = UINT32_MAX;
  const int32_t n = points.size;
  Vector<double> shares(n);
  Vector<uint32_t> ages(n);
  Vector<int32_t> members = count_up(n), point_of_age = members;
  for (int32_t point = 0; point < n; ++point) {
    shares[point] = is_ward ? 0.5 / sizes[point] : 0.5;
    ages[point] = point;
  }
  BoxTree tree(points, shares, ages);
  tree.build(members, monitor);
  std::vector<Shortlist> lists(n);
  const auto search = [&](int64_t first, int64_t last) {
    Query queries[kBatch];
    for (int32_t point = first; point < last; ++point) {
      lists[point].bound = kFar;
      queries[point - first] = {point, ages[point], kGone, &lists[point]};
    }
    tree.search(span(queries, last - first), monitor);
  };
  in_batches(n, points, monitor, search);

  // Each cluster has one entry, with its age and at most the cost of its nearest older cluster.
  using Entry = std::pair<double, uint32_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap;
  const auto least_cost = [&](int32_t point) {
    Shortlist& list = lists[point];
    const bool is_known = list.advance([&](int32_t other) { return ages[other] < ages[point]; });
    return is_known ? list.entries[0].cost : list.bound;
  };
  for (int32_t point = 0; point < n; ++point) heap.emplace(least_cost(point), point);
  for (int64_t n_left = n; n_left > 1;) {
    const auto [promised, age] = heap.top();
    heap.pop();
    int32_t kept = point_of_age[age];
    if (ages[kept] != age) continue;
    if (least_cost(kept) <= promised && lists[kept].size == 0) search(kept, kept + 1);
    const double cost = least_cost(kept);
    if (cost > promised) {
      heap.emplace(cost, age);
      continue;
    }
    require(lists[kept].size > 0, "X holds NaN or infinity");
    int32_t gone = lists[kept].entries[0].point;
    if (sizes[gone] > sizes[kept]) std::swap(kept, gone);  // so that its boxes grow least
    merges.push_back({kept, gone, cost});
    sizes[kept] += sizes[gone];
    const double pull = sizes[gone] / sizes[kept];
    for (int64_t d = 0; d < points.width; ++d) {
      points[kept][d] += pull * (points[gone][d] - points[kept][d]);
    }
    if (is_ward) shares[kept] = 0.5 / sizes[kept];
    ages[gone] = kGone;
    ages[kept] = point_of_age.size();
    point_of_age.push_back(kept);
    tree.remove(gone);
    tree.refresh(kept);
    if (10 * --n_left < 7 * std::ssize(members) && members.size() > kLeaf) {
      std::erase_if(members, [&](int32_t point) { return ages[point] == kGone; });
      sort_spatially(points, members, monitor);
      tree.build(members, monitor);
    }
    search(kept, kept + 1);
    heap.emplace(least_cost(kept), ages[kept]);
    monitor.advance(1);
  }
}

}  // namespace

Vector<double> link_points(const MatrixView& matrix, Linkage linkage, bool by_cosine,
                           Monitor& monitor) {
  require(linkage == Linkage::kSingle ||
              (!by_cosine && (linkage == Linkage::kWard || linkage == Linkage::kCentroid)),
          "this linkage needs all distances");
  require(first_non_finite(matrix, monitor) < 0, "X holds NaN or infinity");
  Points points(matrix, by_cosine, monitor);
  Vector<Merge> merges;
  Vector<double> copies(points.size, 0), sizes;
  Vector<int32_t> rows = merge_copies(points, copies, merges, monitor);
  sort_spatially(points, rows, monitor);
  Vector<double> sorted(rows.size() * points.width);
  for (const int32_t row : rows) {
    std::copy_n(points[row], points.width, &sorted[sizes.size() * points.width]);
    sizes.push_back(copies[row]);
  }
  points.values = std::move(sorted);
  points.size = rows.size();

  monitor.expect(points.size);
  const size_t n_copies = merges.size();
  if (linkage == Linkage::kSingle) {
    span_tree(points, merges, monitor);
  } else {
    merge_centroids(points, sizes, linkage == Linkage::kWard, merges, monitor);
  }
  for (Merge& merge : span(merges).subspan(n_copies)) {
    const double height = by_cosine ? merge.height * points.unit / 2 : std::sqrt(merge.height);
    merge = {rows[merge.left], rows[merge.right], height};
  }
  return linkage_matrix(merges, linkage, points.unit);
}

}  // namespace pyminer::hierarchy

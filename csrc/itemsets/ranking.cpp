#include "itemsets/ranking.hpp"

#include <cstring>
#include <numeric>

#include "common/parallel.hpp"

namespace pyminer::itemsets {
namespace {

constexpr int64_t kLanes = 16;
using Lanes = int32_t __attribute__((vector_size(4 * kLanes)));

// An item's place is the number of smaller ones, which vectors count without a branch to
// mispredict. `items` are distinct, and readable to a multiple of kLanes.
void sort_into(const int32_t* items, int64_t n, int32_t* sorted) {
  if (n > 16 * kLanes) {
    std::sort(sorted, std::copy_n(items, n, sorted));
    return;
  }
  for (int64_t first = 0; first < n; first += kLanes) {
    Lanes some, places = {};
    std::memcpy(&some, items + first, sizeof some);
    for (int64_t at = 0; at < n; ++at) places -= items[at] < some;
    for (int64_t lane = 0; lane < std::min(kLanes, n - first); ++lane) {
      sorted[places[lane]] = items[first + lane];
    }
  }
}

}  // namespace

Vector<int64_t> count_items(span<const int32_t> items, int64_t n_items, Monitor& monitor) {
  check_indices(items, n_items);
  PerWorker<Vector<int64_t>> counts(monitor.n_threads());
  counts[0].assign(n_items, 0);
  parallel_for(monitor, items.size(), 1 << 18, [&](int64_t begin, int64_t end, int worker) {
    counts[worker].resize(n_items, 0);
    int64_t* mine = counts[worker].data();
    for (const int32_t item : items.subspan(begin, end - begin)) ++mine[item];
  });
  for (size_t worker = 1; worker < counts.size(); ++worker) {
    for (size_t item = 0; item < counts[worker].size(); ++item)
      counts[0][item] += counts[worker][item];
  }
  return std::move(counts[0]);
}

Sets renumber(SetsView rows, span<const int32_t> numbers, Monitor& monitor) {
  constexpr int64_t kGrain = 4096;
  check_indices(rows.values, numbers.size());
  Vector<int64_t> starts(count_chunks(rows.size(), kGrain) + 1, 0);
  parallel_for(monitor, rows.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    int64_t n_kept = 0;
    for (int64_t at = rows.offsets[begin]; at < rows.offsets[end]; ++at) {
      n_kept += numbers[rows.values[at]] >= 0;
    }
    starts[begin / kGrain + 1] = n_kept;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Sets result{Vector<int64_t>(rows.size() + 1), Vector<int32_t>(starts.back())};
  result.offsets[0] = 0;
  parallel_for(monitor, rows.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    Vector<int32_t> kept;
    for (int64_t row = begin, filled = starts[begin / kGrain]; row < end; ++row) {
      if (std::ssize(kept) < rows.length(row) + kLanes)
        kept.resize(2 * rows.length(row) + kLanes, 0);
      int64_t n = 0;
      for (const int32_t item : rows[row]) n += (kept[n] = numbers[item]) >= 0;
      sort_into(kept.data(), n, result.values.data() + filled);
      result.offsets[row + 1] = filled += n;
    }
  });
  return result;
}

void check_ranked(SetsView rows, int64_t n_items) {
  check_indices(rows.values, n_items);
  // Every descent must be at the start of a row.
  int64_t n_descents = 0;
  const int64_t first = rows.offsets.front();
  for (int64_t at = first + 1; at < rows.offsets.back(); ++at) {
    n_descents += rows.values[at] <= rows.values[at - 1];
  }
  for (int64_t row = 0; row < rows.size(); ++row) {
    const int64_t at = rows.offsets[row];
    if (at > first && rows.length(row) > 0) n_descents -= rows.values[at] <= rows.values[at - 1];
  }
  require(n_descents == 0, "the items of a set are not in ascending order");
}

}  // namespace pyminer::itemsets

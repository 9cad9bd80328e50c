// Events as a sparse matrix with one entry for each row and column, in ascending columns.
// Stable counting sorts on all threads, in time linear in the events and the rows.
#pragma once

#include <numeric>

#include "common/parallel.hpp"
#include "common/sparse.hpp"

namespace pyminer::recommend {

// A CSR matrix whose offsets start at 0. Kernels trust it once `check` has passed.
struct SparseView {
  SetsView columns;
  span<const float> values;
  int64_t n_columns = 0;

  int64_t size() const { return columns.size(); }
  int64_t n_entries() const { return std::ssize(values); }
  const float* values_of(int64_t row) const { return values.data() + columns.offsets[row]; }
  void check() const;

  // Calls visit(row, entry) for the entries [begin, end).
  template <class Visit>
  void for_entries(int64_t begin, int64_t end, Visit visit) const {
    const auto& offsets = columns.offsets;
    int64_t row = std::ranges::upper_bound(offsets, begin) - offsets.begin() - 1;
    for (int64_t at = begin; at < end; ++row) {
      for (const int64_t stop = std::min(end, offsets[row + 1]); at < stop; ++at) visit(row, at);
    }
  }
};

struct Sparse {
  Sets columns;
  Vector<float> values;
  Vector<double> times;  // empty unless events had them
};

struct Events {
  span<const int32_t> rows, columns;
  span<const float> values;
  span<const double> times;  // may be empty
};

// Repeated events add up, or else the last in time counts, and of those the last in order.
Sparse collect(Events events, int64_t n_rows, int64_t n_columns, bool add_up, Monitor& monitor);
Sparse transpose(const SparseView& matrix, Monitor& monitor);
// How many entries each column has, or how many positive ones.
Vector<int64_t> count_columns(const SparseView& matrix, bool only_positive, Monitor& monitor);
// The values that give each column the length 1, or 0 if its length is at most `negligible`.
Vector<float> normalize_columns(const SparseView& matrix, double negligible, Monitor& monitor);

// A stable counting sort of n things. each(begin, end, emit) calls emit(group, thing) for those in
// the range, and put(place, thing) stores one. Returns where each group starts, and then n.
template <class Each, class Put>
Vector<int64_t> distribute(int64_t n, int64_t n_groups, Monitor& monitor, Each each, Put put) {
  constexpr int64_t kStep = 1 << 18;
  const int64_t n_shards =
      std::clamp<int64_t>(n / std::max(kStep / 8, 2 * n_groups), 1, monitor.n_threads());
  const int64_t stride = n_groups + 16;  // keeps shards out of each other's cache lines
  Vector<int64_t> places(n_shards * stride, 0), offsets(n_groups + 1);
  const auto pass = [&](auto use) {
    monitor.run_chunks(n_shards, [&](int64_t shard, int) {
      int64_t* const next = places.data() + shard * stride;
      const int64_t end = n * (shard + 1) / n_shards;
      for (int64_t at = n * shard / n_shards; at < end; at += kStep, monitor.checkpoint()) {
        each(at, std::min(end, at + kStep),
             [&](int64_t group, const auto& thing) { use(next[group]++, thing); });
      }
    });
  };
  pass([](int64_t, const auto&) {});
  int64_t start = 0;
  for (int64_t group = 0; group < n_groups; ++group) {
    offsets[group] = start;
    for (int64_t shard = 0; shard < n_shards; ++shard) {
      start += std::exchange(places[shard * stride + group], start);
    }
  }
  offsets[n_groups] = n;
  pass(put);
  return offsets;
}

}  // namespace pyminer::recommend

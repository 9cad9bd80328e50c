#include "cluster/assignment.hpp"

namespace pyminer::cluster {
namespace {

constexpr double kMargin = 1 + 1e-10;  // keeps rounding from ever making a bound too tight
constexpr double kSortCycles = 10;     // to group a row with its cluster

// A float that is at most the value. NaN stays.
float rounded_down(double value) {
  value -= std::abs(value) * 0x1p-23 + 1e-37;
  return value > 1e38 ? 1e38 : value;
}

}  // namespace

Assignment::Assignment(Space& space, int32_t n_centers, Monitor& monitor)
    : labels(space.shape.n_rows),
      space_(space),
      monitor_(monitor),
      all_(numbers_below(n_centers)),
      grain_(space.grain(n_centers)),
      may_group_(!space.common_anchor() && n_centers * space.pair_cycles > 2 * kSortCycles),
      drifted_(n_centers, 0),
      lost_(n_centers, 0),
      leads_(labels.size()),
      reaches_(may_group_ ? labels.size() : 0) {}

void Assignment::update(span<const double> centers, span<const double> drifts) {
  space_.set_centers(centers, monitor_);
  add_drifts(drifts);
  const int64_t n = std::ssize(labels), k = std::ssize(all_), width = space_.shape.n_columns;
  // Each thread sorts rows of its own, if that leaves enough of them to each cluster.
  const int64_t n_threads = monitor_.n_threads();
  const int64_t n_parts =
      std::max<int64_t>(std::min<int64_t>(n / (64 * k * n_threads), 4) * n_threads, 1);
  const double expected = n_stale_.exchange(0), row_cycles = k * space_.pair_cycles;
  const double overhead =
      std::min<double>(k * n_parts, expected) * k * (1 + width / 4.0) + kSortCycles * expected;
  if (may_group_ && n_updates_ >= next_grouping_ && overhead < 0.5 * expected * row_cycles) {
    center_tiles_.resize(count_chunks(k, kTileRows) * width);
    for (int64_t c = 0; c < k; c += kTileRows) {
      load_tile(
          DenseView<double>{centers.data(), k, width, width},
          [&](int lane) { return std::min(c + lane, k - 1); },
          &center_tiles_[c / kTileRows * width]);
    }
    steady_for(monitor_, n, count_chunks(n, n_parts), [&](int64_t begin, int64_t end, int worker) {
      update_by_cluster(begin, end, centers, worker);
    });
    const double cycles = overhead + n_distances_.exchange(0) * space_.pair_cycles;
    if (cycles > n_stale_ * row_cycles) next_grouping_ = 4 * n_updates_ + 4;
  } else {
    steady_for(monitor_, n, 4 * grain_, [&](int64_t begin, int64_t end, int worker) {
      int64_t rows[4 * kBatchRows];
      const int64_t count = find_stale(begin, end, rows);
      for (int64_t at = 0; at < count; at += grain_) {
        measure({rows + at, size_t(std::min(grain_, count - at))}, all_, INFINITY, worker);
      }
      n_stale_ += count;
    });
  }
  ++n_updates_;
}

void Assignment::move(int64_t row, int32_t center) {
  labels[row] = center;
  leads_[row] = -INFINITY;
  if (may_group_) reaches_[row] = INFINITY;
}

void Assignment::add_drifts(span<const double> drifts) {
  double largest = 0, second = 0;
  for (const double drift : drifts) {
    second = std::max(second, std::min(largest, drift));
    largest = std::max(largest, drift);
  }
  for (size_t c = 0; c < drifts.size(); ++c) {
    drifted_[c] = (drifted_[c] + drifts[c]) * kMargin;
    lost_[c] = (lost_[c] + drifts[c] + (drifts[c] == largest ? second : largest)) * kMargin;
  }
}

int64_t Assignment::find_stale(int64_t begin, int64_t end, int64_t* rows) const {
  if (n_updates_ == 0) {
    std::iota(rows, rows + (end - begin), begin);
    return end - begin;
  }
  const int64_t* const first = rows;
  for (int64_t top = begin; top < end; top += 64) {
    uint64_t stale = 0;
    const auto test = [&](int64_t i) { stale = 2 * stale + !(leads_[i] > lost_[labels[i]]); };
    if (top + 64 <= end) {
#pragma GCC unroll 16
      for (int at = 63; at >= 0; --at) test(top + at);
    } else {
      for (int64_t i = end - 1; i >= top; --i) test(i);
    }
    for (; stale != 0; stale &= stale - 1) *rows++ = top + std::countr_zero(stale);
  }
  return rows - first;
}

// No center but the candidates is nearer to any of the rows than `horizon`.
void Assignment::measure(span<const int64_t> rows, span<const int32_t> candidates, double horizon,
                         int worker) {
  Matches found;
  space_.nearest(rows, candidates, found, worker);
  const double *lost = lost_.data(), *drifted = drifted_.data();
  const size_t size = rows.size();
  float bounds[kBatchRows];
  int64_t overflows = 0;
  for (size_t at = 0; at < size; ++at) {
    overflows |= !(found.upper[at] < INFINITY);
    // A negative bound gives NaN, which no test of a lead passes.
    const double lower = std::sqrt(found.lower[at]) * (1 / kMargin);
    found.upper[at] = std::sqrt(found.upper[at]) * kMargin;
    found.lower[at] = (horizon < lower ? horizon : lower) - found.upper[at];
  }
  require(!overflows, kOverflow);
  for (size_t at = 0; at < size; ++at) found.lower[at] += lost[found.centers[at]];
  for (size_t at = 0; at < size; ++at) bounds[at] = rounded_down(found.lower[at]);
  for (size_t at = 0; at < size; ++at) {
    labels[rows[at]] = found.centers[at];
    leads_[rows[at]] = bounds[at];
  }
  if (!may_group_) return;
  for (size_t at = 0; at < size; ++at) found.upper[at] -= drifted[found.centers[at]];
  for (size_t at = 0; at < size; ++at) bounds[at] = -rounded_down(-found.upper[at]);
  for (size_t at = 0; at < size; ++at) reaches_[rows[at]] = bounds[at];
}

void Assignment::update_by_cluster(int64_t begin, int64_t end, span<const double> centers,
                                   int worker) {
  const int64_t k = std::ssize(all_);
  Vector<int64_t> stale(end - begin), ends(k + 1, 0);
  stale.resize(find_stale(begin, end, stale.data()));
  n_stale_ += stale.size();
  Vector<int32_t> own(stale.size());
  for (size_t at = 0; at < own.size(); ++at) own[at] = labels[stale[at]];
  for (const int32_t c : own) ++ends[c + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::pair<int64_t, int64_t>> groups;
  for (int64_t c = 0; c < k; ++c) {
    for (int64_t at = ends[c]; at < ends[c + 1]; at += grain_) {
      groups.emplace_back(at, std::min(grain_, ends[c + 1] - at));
    }
  }
  Vector<int64_t> sorted(stale.size());
  for (size_t at = 0; at < own.size(); ++at) sorted[ends[own[at]]++] = stale[at];
  // Only this loop or the one around it has threads, so one of the two workers is 0.
  parallel_for(monitor_, groups.size(), 16, [&](int64_t first, int64_t last, int inner_worker) {
    Vector<int32_t> near(k + 2 * kTileRows);
    int64_t n_distances = 0;
    for (const auto& [start, size] : span(groups).subspan(first, last - first)) {
      n_distances += measure_group(span(sorted).subspan(start, size), centers, near.data(),
                                   worker + inner_worker);
    }
    n_distances_ += n_distances;
  });
}

// Measures rows of one cluster, and returns about how many distances that took.
int64_t Assignment::measure_group(span<const int64_t> rows, span<const double> centers,
                                  int32_t* near, int worker) {
  const int64_t width = space_.shape.n_columns;
  const int32_t own = labels[rows[0]];
  float reach = -INFINITY;
  for (const int64_t i : rows) reach = std::max(reach, reaches_[i]);
  const double radius = (reach + drifted_[own]) * kMargin;
  const double limit = 4 * kMargin * radius * radius + 1e-300;
  Doubles beyond = Doubles{} + INFINITY;
  simd::NumbersOfDoubles numbers = {};
  for (int lane = 0; lane < kTileRows; ++lane) numbers[lane] = lane;
  size_t n_near = 0;
  for (size_t at = 0; at < center_tiles_.size(); at += width, numbers += kTileRows) {
    sweep_tile<1>(&center_tiles_[at], width, centers.data(), {&own, 1},
                  [&](int32_t, Doubles squares) {
                    double unused[kTileRows + 1];
                    const Doubles room = limit - squares;
                    n_near += simd::keep_positive(room, squares, numbers, unused, near + n_near);
                    squares = room > 0 ? beyond : squares;
                    beyond = squares < beyond ? squares : beyond;
                  });
  }
  while (n_near > 0 && near[n_near - 1] >= std::ssize(all_)) --n_near;
  double horizon = INFINITY;
  for (int lane = 0; lane < kTileRows; ++lane) horizon = std::min(horizon, beyond[lane]);
  measure(rows, {near, n_near}, std::sqrt(horizon) / kMargin - radius, worker);
  return (rows.size() + 16) * n_near;
}

}  // namespace pyminer::cluster

#include "cluster/assignment.hpp"

#include "cluster/tile.hpp"

namespace pyminer::cluster {
namespace {

constexpr double kMargin = 1 + 1e-10;  // keeps rounding from ever making a bound too tight
constexpr double kSortCycles = 12;     // to group a row with its cluster

}  // namespace

Assignment::Assignment(Space& space, int32_t n_centers, Monitor& monitor)
    : grain(space.grain(n_centers)),
      n_chunks(count_chunks(space.shape.n_rows, grain)),
      labels(space.shape.n_rows),
      space_(space),
      monitor_(monitor),
      all_(numbers_below(n_centers)),
      drifted_(n_centers, 0),
      lost_(n_centers, 0),
      leads_(labels.size()),
      reaches_(labels.size()),
      stale_(labels.size()),
      n_stale_(n_chunks, 0) {}

void Assignment::update(span<const double> centers, span<const double> drifts,
                        const std::function<void(int64_t, span<const int64_t>)>& visit) {
  space_.set_centers(centers, monitor_);
  add_drifts(drifts);
  const auto count_stale = [&] { return std::reduce(n_stale_.begin(), n_stale_.end(), 0.0); };
  const double k = all_.size(), row_cycles = k * space_.pair_cycles, expected = count_stale();
  const double overhead =
      std::min(k, expected) * k * (1 + space_.shape.n_columns / 4.0) + kSortCycles * expected;
  const bool is_grouped = !space_.common_anchor() && n_updates_ >= next_grouping_ &&
                          overhead < 0.5 * expected * row_cycles;
  parallel_for(monitor_, labels.size(), grain, [&](int64_t begin, int64_t end, int worker) {
    const span<const int64_t> rows = find_stale(begin, end);
    if (is_grouped) return;
    measure(rows, all_, INFINITY, worker);
    visit(begin / grain, rows);
  });
  ++n_updates_;
  if (!is_grouped) return;
  const double cycles = overhead + measure_by_cluster(centers) * space_.pair_cycles;
  if (cycles > count_stale() * row_cycles) next_grouping_ = 3 * n_updates_;
  parallel_for(monitor_, n_chunks, 1, [&](auto chunk, auto, int) { visit(chunk, stale_of(chunk)); });
}

void Assignment::move(int64_t row, int32_t center) {
  labels[row] = center;
  leads_[row] = -INFINITY;
  reaches_[row] = INFINITY;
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

span<const int64_t> Assignment::find_stale(int64_t begin, int64_t end) {
  int64_t *const rows = &stale_[begin], count = 0;
  if (n_updates_ == 0) {
    count = end - begin;
    std::iota(rows, rows + count, begin);
  } else {
    const double *leads = leads_.data(), *lost = lost_.data();
    const int32_t* label_of = labels.data();
#pragma GCC unroll 4
    for (int64_t i = begin; i < end; ++i) {
      rows[count] = i;
      count += !(leads[i] > lost[label_of[i]]);
    }
  }
  n_stale_[begin / grain] = count;
  return stale_of(begin / grain);
}

span<const int64_t> Assignment::stale_of(int64_t chunk) const {
  return span(stale_).subspan(chunk * grain, n_stale_[chunk]);
}

// No center but the candidates is nearer to any of the rows than `horizon`.
void Assignment::measure(span<const int64_t> rows, span<const int32_t> candidates, double horizon,
                         int worker) {
  Matches found;
  space_.nearest(rows, candidates, found, worker);
  int64_t overflows = 0;
  for (size_t at = 0; at < rows.size(); ++at) {
    overflows |= !(found.upper[at] < INFINITY);
    // A negative bound gives NaN, which no test of a lead passes.
    const double lower = std::sqrt(found.lower[at]) * (1 / kMargin);
    found.upper[at] = std::sqrt(found.upper[at]) * kMargin;
    found.lower[at] = (horizon < lower ? horizon : lower) - found.upper[at];
  }
  require(!overflows, kOverflow);
  for (size_t at = 0; at < rows.size(); ++at) {
    const int32_t center = labels[rows[at]] = found.centers[at];
    leads_[rows[at]] = found.lower[at] + lost_[center];
    reaches_[rows[at]] = found.upper[at] - drifted_[center];
  }
}

// Returns how many distances it took.
double Assignment::measure_by_cluster(span<const double> centers) {
  const int64_t k = std::ssize(all_), width = space_.shape.n_columns;
  Vector<int64_t> ends(k + 1, 0);
  for (int64_t chunk = 0; chunk < n_chunks; ++chunk) {
    for (const int64_t i : stale_of(chunk)) ++ends[labels[i] + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::pair<int64_t, int64_t>> groups;
  for (int64_t c = 0; c < k; ++c) {
    for (int64_t at = ends[c]; at < ends[c + 1]; at += grain) {
      groups.emplace_back(at, std::min(grain, ends[c + 1] - at));
    }
  }
  Vector<int64_t> sorted(ends[k]);
  for (int64_t chunk = 0; chunk < n_chunks; ++chunk) {
    for (const int64_t i : stale_of(chunk)) sorted[ends[labels[i]]++] = i;
  }
  Vector<Doubles> tiles(count_chunks(k, kTileRows) * width);
  for (int64_t c = 0; c < k; c += kTileRows) {
    load_tile(
        DenseView<double>{centers.data(), k, width, width},
        [&](int lane) { return std::min(c + lane, k - 1); }, &tiles[c / kTileRows * width]);
  }
  std::atomic<int64_t> n_distances = 0;
  parallel_for(monitor_, groups.size(), 8, [&](int64_t first, int64_t last, int worker) {
    Vector<int32_t> near(k + kTileRows);
    for (const auto& [start, size] : span(groups).subspan(first, last - first)) {
      const span<const int64_t> rows = span(sorted).subspan(start, size);
      const int32_t own = labels[rows[0]];
      double radius = -INFINITY;
      for (const int64_t i : rows) radius = std::max(radius, reaches_[i]);
      radius = (radius + drifted_[own]) * kMargin;
      const double limit = 4 * kMargin * radius * radius + 1e-300;
      Doubles beyond = Doubles{} + INFINITY;
      simd::NumbersOfDoubles numbers = {};
      for (int lane = 0; lane < kTileRows; ++lane) numbers[lane] = lane;
      size_t n_near = 0;
      for (size_t at = 0; at < tiles.size(); at += width, numbers += kTileRows) {
        sweep_tile<1>(&tiles[at], width, centers.data(), {&own, 1}, [&](int32_t, Doubles squares) {
          double unused[kTileRows + 1];
          const Doubles room = limit - squares;
          n_near += simd::keep_positive(room, squares, numbers, unused, &near[n_near]);
          squares = room > 0 ? beyond : squares;
          beyond = squares < beyond ? squares : beyond;
        });
      }
      while (n_near > 0 && near[n_near - 1] >= k) --n_near;
      double horizon = INFINITY;
      for (int lane = 0; lane < kTileRows; ++lane) horizon = std::min(horizon, beyond[lane]);
      measure(rows, span(near).first(n_near), std::sqrt(horizon) / kMargin - radius, worker);
      n_distances += (size + 16) * n_near;
    }
  });
  return n_distances;
}

}  // namespace pyminer::cluster

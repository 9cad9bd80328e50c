#include "cluster/linkage_points.hpp"

#include <bit>
#include <cmath>
#include <string>

#include "common/parallel.hpp"

namespace pyminer::hierarchy {
namespace {

int64_t widest_dimension(const Points& points, span<const int32_t> members) {
  const int64_t n_drawn = 32;
  Vector<double> sums(points.width, 0), squares(points.width, 0);
  const double* first = points[members.back()];
  for (int64_t draw = 0; draw < n_drawn; ++draw) {
    const double* point = points[members[draw * members.size() / n_drawn]];
    for (int64_t at = 0; at < points.width; ++at) {
      sums[at] += point[at] - first[at];
      squares[at] += (point[at] - first[at]) * (point[at] - first[at]);
    }
  }
  for (int64_t at = 0; at < points.width; ++at) squares[at] -= sums[at] * sums[at] / n_drawn;
  return std::ranges::max_element(squares) - squares.begin();
}

// Moves the lowest points along one dimension to the front, and keeps the order on each side.
void split(const Points& points, span<int32_t> members, int64_t n_left) {
  const int64_t n = members.size(), dimension = widest_dimension(points, members);
  Vector<double> keys(n);
  for (int64_t at = 0; at < n; ++at) keys[at] = points[members[at]][dimension];
  Vector<double> ranked = keys;
  std::nth_element(ranked.begin(), ranked.begin() + n_left, ranked.end());
  const double pivot = ranked[n_left];
  int64_t n_ties = std::count(ranked.begin(), ranked.begin() + n_left, pivot), left = 0, right = 0;
  Vector<int32_t> others(n);
  for (int64_t at = 0; at < n; ++at) {
    const bool is_left = int{keys[at] < pivot} | (keys[at] == pivot && n_ties-- > 0);
    members[left] = others[right] = members[at];
    left += is_left;
    right += !is_left;
  }
  std::copy_n(others.begin(), right, members.begin() + left);
}

}  // namespace

double scale_for(double largest) {
  require(std::isfinite(largest), "X holds NaN or infinity");
  return largest == 0 ? 1 : std::ldexp(1.0, std::min(40 - std::ilogb(largest), 1000));
}

void normalize(span<double> values, int64_t row) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  if (largest == 0) {
    throw std::invalid_argument("row " + std::to_string(row) +
                                " is all zeros, so it has no cosine with any other");
  }
  const double scale = scale_for(largest);
  for (double& value : values) value *= scale;
  const double length =
      std::sqrt(squared_norm(DenseRow<double>{values.data(), std::ssize(values)}));
  for (double& value : values) value /= length;
}

Points::Points(const MatrixView& matrix, bool unit_length, Monitor& monitor)
    : size(shape_of(matrix).n_rows), width(shape_of(matrix).n_columns) {
  require(size > 0 && size < 1 << 30 && width > 0, "X must have 1 to 2^30 rows, and a column");
  monitor.require_memory(size * (21.0 * width + 250), "The points of the linkage",
                         "Cluster a sample or fewer features, or raise memory_limit.");
  values.resize(size * width);
  Vector<double> lows(width, INFINITY), highs(width, -INFINITY);
  for (int64_t row = 0; row < size; ++row) {
    if (row % 64 == 0) monitor.checkpoint();
    double* point = (*this)[row];
    std::fill_n(point, width, 0);
    std::visit([&](const auto& x) { add_scaled(x[row], 1, point); }, matrix);
    if (unit_length) normalize({point, size_t(width)}, row);
    for (int64_t at = 0; at < width; ++at) {
      lows[at] = std::min(lows[at], point[at]);
      highs[at] = std::max(highs[at], point[at]);
    }
  }
  Vector<double> origin(width);
  double largest = 0;
  for (int64_t at = 0; at < width; ++at) {
    // Numbers within a factor of two subtract exactly. Centroids far from 0 would lose digits.
    const double low = lows[at], high = highs[at];
    origin[at] = high <= 2 * low || low >= 2 * high ? low : 0;
    largest = std::max({largest, high - origin[at], origin[at] - low});
  }
  const double scale = scale_for(largest);
  unit = 1 / scale;
  parallel_for(monitor, size, (1 << 20) / width + 1, [&](int64_t begin, int64_t end, int) {
    for (double* point = (*this)[begin]; point != (*this)[end]; point += width) {
      for (int64_t at = 0; at < width; ++at) point[at] = (point[at] - origin[at]) * scale;
    }
  });
}

void sort_spatially(const Points& points, span<int32_t> members, Monitor& monitor) {
  const int64_t n = members.size();
  for (int64_t run = std::bit_ceil(members.size()); run > kLeaf; run /= 2) {
    parallel_for(monitor, n, std::max<int64_t>(run, 2048), [&](int64_t begin, int64_t end, int) {
      for (; begin + run / 2 < end; begin += run) {
        split(points, members.subspan(begin, std::min(run, end - begin)), run / 2);
      }
    });
  }
}

}  // namespace pyminer::hierarchy

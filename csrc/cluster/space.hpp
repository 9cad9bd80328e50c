// The rows of a matrix, and their distances to some centers: all that k-means asks of its data.
//
// Dense rows take differences in double precision, so they stay accurate at any distance from the
// origin. A tie goes to the center with the lowest number.
#pragma once

#include <numeric>

#include "cluster/steady.hpp"
#include "common/matrix.hpp"

namespace pyminer::cluster {

inline constexpr int64_t kBatchRows = 2048;  // at most, for Space::nearest
inline constexpr int64_t kBlockRows = 256;   // at most, for Space::estimate

// For each row of a batch: its nearest center, and bounds on the squared distances to that one and
// to any other candidate. Whole registers are written, so there is room beyond the last row.
struct Matches {
  Matches() {}
  alignas(64) int32_t centers[kBatchRows + 32];
  alignas(64) double upper[kBatchRows + 32], lower[kBatchRows + 32];
};

// The sums of a cluster's rows, each less the cluster's anchor and times its weight.
struct alignas(128) ClusterSums {
  int64_t count = 0;
  double weight = 0, squares = 0, peak_weight = 0, peak_squares = 0;
  double *anchor = nullptr, *offsets = nullptr;
  bool has_changed = false;

  void note(double added_weight, double squared_offset) {
    count += added_weight > 0 ? 1 : -1;
    peak_weight = std::max(peak_weight, weight += added_weight);
    peak_squares = std::max(peak_squares, squares += added_weight * squared_offset);
    has_changed = true;
  }
};

// A row joins a cluster, or with a negative weight leaves it.
struct Change {
  int64_t row;
  ClusterSums* sums;
  double weight;
};

class Space {
 public:
  explicit Space(Shape shape) : shape(shape) {}
  virtual ~Space() = default;

  const Shape shape;
  double pair_cycles = 0;  // about what `nearest` takes for a row and a center

  // The centers must stay in place, and unchanged, until the next call.
  virtual void set_centers(span<const double> centers, Monitor& monitor) = 0;
  // The candidates ascend. Only a dense space takes fewer than all centers.
  virtual void nearest(span<const int64_t> rows, span<const int32_t> candidates, Matches& found,
                       int worker) = 0;
  // Squared distances of the rows to each center c, at out[c * kBlockRows]. They are within an
  // eighth of the truth, and usually far closer.
  virtual void estimate(int64_t begin, int64_t end, double* out, int worker) = 0;
  virtual double squared_distance_to(int64_t row, int32_t center) const = 0;
  virtual void apply(span<const Change> changes) const = 0;
  virtual void copy_row(int64_t row, double* out) const = 0;
  // The anchor of all clusters. Dense rows have none: each cluster takes its first row.
  virtual double* common_anchor() { return nullptr; }

  // Rows for a chunk of work that is worth a thread, and quick enough for Ctrl-C.
  int64_t grain(int64_t n_centers) const {
    return std::clamp<int64_t>(2e7 / (pair_cycles * n_centers), 64, kBatchRows);
  }
};

// `n_scans` is about how many distances will be asked of each row.
std::unique_ptr<Space> make_space(const MatrixView& matrix, double n_scans, Monitor& monitor);
std::unique_ptr<Space> make_sparse_space(const MatrixView& matrix, Monitor& monitor);

// Checks that the values are whole rows of this width, and counts them.
inline int32_t count_centers(span<const double> centers, int64_t width) {
  const int64_t size = std::ssize(centers);
  require(width > 0 && size > 0 && size % width == 0 && size / width <= INT32_MAX,
          "the centers do not match the rows");
  return size / width;
}

inline Vector<int32_t> numbers_below(int32_t n) {
  Vector<int32_t> numbers(n);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

inline constexpr const char* kOverflow = "the squared distances overflow: scale the features down";

}  // namespace pyminer::cluster

#include "submodular/similarities.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "common/simd/lanes.hpp"

namespace pyminer::submodular {
namespace {

constexpr int64_t kTile = 256;  // points handed to a tally at once

int64_t width_of(size_t n_values, int64_t n_rows) {
  require(n_rows > 0 && n_values % n_rows == 0, "the rows do not fill the matrix");
  return static_cast<int64_t>(n_values) / n_rows;
}

// The points are copied into panels, column by column, so that a vector holds one column of
// several points and a block of candidates by points stays in registers.
template <class T, bool kIsDistance>
class DenseRows final : public Similarities {
 public:
  DenseRows(span<const T> values, int64_t n_rows, double highest)
      : Similarities(n_rows, n_rows, highest),
        values_(values),
        width_(width_of(values.size(), n_rows)),
        panels_(count_chunks(n_rows, kPanel) * kPanel * width_, 0) {
    for (int64_t row = 0; row < n_rows; ++row) {
      T* to = panels_.data() + row / kPanel * kPanel * width_ + row % kPanel;
      for (int64_t at = 0; at < width_; ++at) to[at * kPanel] = values[row * width_ + at];
    }
  }

  void scan(Candidates candidates, span<Tally> tallies, Vector<double>& scratch,
            Monitor& monitor) const override {
    scan_from(0, candidates, tallies, scratch, monitor);
  }

  bool can_mirror() const override { return true; }

  void scan_from(int64_t start, Candidates candidates, span<Tally> tallies, Vector<double>& scratch,
                 Monitor& monitor) const override {
    const int64_t n = std::ssize(candidates);
    scratch.resize((n + kGroup) * kTile);
    for (int64_t first = start; first < n_points; first += kTile) {
      monitor.checkpoint();
      const int64_t size = std::min(kTile, n_points - first);
      for (int64_t panel = 0; panel < size; panel += kPanel) {
        for (int64_t at = 0; at < n; at += kGroup) {
          fill_block(candidates.subspan(at), first + panel, &scratch[at * kTile + panel]);
        }
      }
      for (int64_t at = 0; at < n; ++at) {
        tallies[at].take_range(first, span(scratch).subspan(at * kTile, size));
      }
    }
  }

 private:
  using Lanes = simd::Register<T>;
  static constexpr int kLanes = simd::kLanes<T>;
  static constexpr int kGroup = 4, kVectors = simd::kRegisterBytes == 64 ? 4 : 2;
  static constexpr int kPanel = kVectors * kLanes;
  static_assert(kBlock % kPanel == 0);

  void fill_block(Candidates candidates, int64_t first_point, double* out) const {
    const T* rows[kGroup];
    for (size_t at = 0; at < kGroup; ++at) {  // a short group repeats its last candidate
      rows[at] = values_.data() + candidates[std::min(at, candidates.size() - 1)] * width_;
    }
    const T* panel = panels_.data() + first_point * width_;
    Lanes sums[kGroup][kVectors] = {};
    for (int64_t column = 0; column < width_; ++column, panel += kPanel) {
      for (int vector = 0; vector < kVectors; ++vector) {
        const auto points = load_unaligned<Lanes>(panel + vector * kLanes);
        for (int at = 0; at < kGroup; ++at) {
          const Lanes gap = points - rows[at][column];
          sums[at][vector] += kIsDistance ? gap * gap : points * rows[at][column];
        }
      }
    }
    const double top = highest;
    for (int at = 0; at < kGroup; ++at) {
      T row[kPanel];
      for (int vector = 0; vector < kVectors; ++vector) {
        std::memcpy(row + vector * kLanes, &sums[at][vector], sizeof(Lanes));
      }
#pragma GCC unroll 1  // unrolled first, the loop would not be vectorised
      for (int point = 0; point < kPanel; ++point) {
        out[at * kTile + point] = kIsDistance ? top - std::sqrt(row[point]) : row[point];
      }
    }
  }

  const span<const T> values_;
  const int64_t width_;
  Vector<T> panels_;
};

// Dot products come from the lists of the rows that hold each of a candidate's columns.
class SparseRows final : public Similarities {
 public:
  SparseRows(SetsView rows, span<const double> values, int64_t n_columns, Measure measure)
      : Similarities(rows.size(), rows.size(), measure.highest),
        rows_(rows),
        values_(values),
        is_distance_(measure.is_distance),
        columns_(transpose(rows, n_columns)),
        column_values_(values.size()),
        squares_(rows.size(), 0) {
    Vector<int64_t> next = columns_.offsets;
    for (int64_t row = 0; row < rows.size(); ++row) {
      for (int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
        column_values_[next[rows.values[at]]++] = values[at];
        squares_[row] += values[at] * values[at];
      }
    }
  }

  // Between calls, `dots` is all zeros.
  void scan(Candidates candidates, span<Tally> tallies, Vector<double>& dots,
            Monitor& monitor) const override {
    dots.resize(n_points, 0);
    for (size_t at = 0; at < candidates.size(); ++at) {
      monitor.checkpoint();
      const int32_t row = candidates[at];
      int64_t n_terms = 0;
      for (const int32_t column : rows_[row]) n_terms += columns_.view().length(column);
      for_each_term(row, [&](int32_t point, double term) { dots[point] += term; });
      if (!is_distance_ && 8 * n_terms < n_points) {
        for_each_term(row, [&](int32_t point, double) {
          tallies[at].take(point, std::exchange(dots[point], 0));
        });
        continue;
      }
      if (is_distance_) to_similarities(squares_[row], dots);
      tallies[at].take_range(0, dots);
      std::ranges::fill(dots, 0);
    }
  }

 private:
  template <class Visit>
  void for_each_term(int32_t row, Visit visit) const {
    for (int64_t at = rows_.offsets[row]; at < rows_.offsets[row + 1]; ++at) {
      const double value = values_[at];
      const int64_t* bounds = &columns_.offsets[rows_.values[at]];
      for (int64_t entry = bounds[0]; entry < bounds[1]; ++entry) {
        visit(columns_.values[entry], value * column_values_[entry]);
      }
    }
  }

  void to_similarities(double own_square, span<double> dots) const {
    const double top = highest;
    for (size_t point = 0; point < dots.size(); ++point) {
      dots[point] = top - std::sqrt(std::abs(own_square + squares_[point] - 2 * dots[point]));
    }
  }

  const SetsView rows_;
  const span<const double> values_;
  const bool is_distance_;
  const Sets columns_;
  Vector<double> column_values_, squares_;
};

template <class T>
class Matrix final : public Similarities {
 public:
  Matrix(span<const T> values, int64_t n_rows, double highest)
      : Similarities(n_rows, width_of(values.size(), n_rows), highest), values_(values) {}

  void scan(Candidates candidates, span<Tally> tallies, Vector<double>& scratch,
            Monitor&) const override {
    scratch.resize(kTile);
    for (size_t at = 0; at < candidates.size(); ++at) {
      if constexpr (std::is_same_v<T, double>) {
        tallies[at].take_range(0, values_.subspan(candidates[at] * n_points, n_points));
        continue;
      }
      for (int64_t first = 0; first < n_points; first += kTile) {
        const int64_t size = std::min(kTile, n_points - first);
        std::copy_n(values_.data() + candidates[at] * n_points + first, size, scratch.data());
        tallies[at].take_range(first, span(scratch).first(size));
      }
    }
  }

 private:
  const span<const T> values_;
};

}  // namespace

template <class T>
std::unique_ptr<Similarities> among_dense_rows(span<const T> values, int64_t n_rows,
                                               Measure measure) {
  if (measure.is_distance) {
    return std::make_unique<DenseRows<T, true>>(values, n_rows, measure.highest);
  }
  return std::make_unique<DenseRows<T, false>>(values, n_rows, measure.highest);
}

std::unique_ptr<Similarities> among_sparse_rows(SetsView rows, span<const double> values,
                                                int64_t n_columns, Measure measure) {
  require(rows.values.size() == values.size(), "a value for each entry");
  check_indices(rows.values, n_columns);
  return std::make_unique<SparseRows>(rows, values, n_columns, measure);
}

template <class T>
std::unique_ptr<Similarities> from_matrix(span<const T> values, int64_t n_rows, double highest) {
  return std::make_unique<Matrix<T>>(values, n_rows, highest);
}

template std::unique_ptr<Similarities> among_dense_rows(span<const float>, int64_t, Measure);
template std::unique_ptr<Similarities> among_dense_rows(span<const double>, int64_t, Measure);
template std::unique_ptr<Similarities> from_matrix(span<const float>, int64_t, double);
template std::unique_ptr<Similarities> from_matrix(span<const double>, int64_t, double);

}  // namespace pyminer::submodular

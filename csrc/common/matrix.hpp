// Dense and sparse matrices as NumPy and SciPy hold them, read in place and row by row.
//
// A kernel takes a MatrixView and calls std::visit once, outside its loops. Sums are in double and
// in a fixed order, so they are the same on every instruction set.
#pragma once

#include <variant>

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer {

// Prefetches look like dead code to GCC unless they are inlined into a loop that has effects.
[[gnu::always_inline]] inline void prefetch_bytes(const void* start, int64_t n_bytes) {
  // The processor follows a longer row by itself.
  for (int64_t at = 0; at < std::min<int64_t>(n_bytes, 1024) + 63; at += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + at));
  }
}

template <class T>
struct DenseRow {
  static constexpr bool kDense = true;
  const T* values;
  int64_t size;

  int64_t column(int64_t at) const { return at; }
  [[gnu::always_inline]] void prefetch() const { prefetch_bytes(values, size * sizeof(T)); }
};

// Its columns may come in any order.
template <class T, class Index>
struct SparseRow {
  static constexpr bool kDense = false;
  const Index* columns;
  const T* values;
  int64_t size;

  int64_t column(int64_t at) const { return columns[at]; }
  [[gnu::always_inline]] void prefetch() const {
    prefetch_bytes(columns, size * sizeof(Index));
    prefetch_bytes(values, size * sizeof(T));
  }
};

template <class T>
struct DenseView {
  const T* values;
  int64_t n_rows, n_columns, row_stride;

  int64_t n_entries() const { return n_rows * n_columns; }
  DenseRow<T> operator[](int64_t row) const { return {values + row * row_stride, n_columns}; }
  [[gnu::always_inline]] void prefetch_offset(int64_t) const {}
};

template <class T, class Index>
struct SparseView {
  const Index* offsets;
  const Index* columns;
  const T* values;
  int64_t n_rows, n_columns, capacity;  // capacity: how many columns and values may be read

  int64_t n_entries() const { return offsets[n_rows] - offsets[0]; }
  SparseRow<T, Index> operator[](int64_t row) const {
    return {columns + offsets[row], values + offsets[row], offsets[row + 1] - offsets[row]};
  }
  [[gnu::always_inline]] void prefetch_offset(int64_t row) const {
    __builtin_prefetch(offsets + row);
  }
};

using MatrixView = std::variant<DenseView<double>, DenseView<float>, SparseView<double, int32_t>,
                                SparseView<float, int32_t>, SparseView<double, int64_t>,
                                SparseView<float, int64_t>>;

struct Shape {
  int64_t n_rows, n_columns, n_entries;

  // How many rows hold about this many entries.
  int64_t rows_with(int64_t entries) const {
    return std::max<int64_t>(entries / (n_entries / std::max<int64_t>(n_rows, 1) + 1), 1);
  }
};

inline Shape shape_of(const MatrixView& matrix) {
  return std::visit([](const auto& x) { return Shape{x.n_rows, x.n_columns, x.n_entries()}; },
                    matrix);
}

// The sum of term(at) over a row's entries, in independent lanes that hide the adder's latency.
template <class Row, class Term>
[[gnu::always_inline]] inline double sum_over(const Row& row, Term term) {
  int64_t at = 0;
  double lanes[4] = {};
  if constexpr (Row::kDense) {
    if (row.size >= 16) {
      double wide[16] = {};
      for (; at + 16 <= row.size; at += 16) {
#pragma GCC unroll 1
        for (int lane = 0; lane < 16; ++lane) wide[lane] += term(at + lane);
      }
      for (int lane = 0; lane < 4; ++lane) {
        lanes[lane] = (wide[lane] + wide[lane + 8]) + (wide[lane + 4] + wide[lane + 12]);
      }
    }
  }
  for (; at + 4 <= row.size; at += 4) {
    for (int lane = 0; lane < 4; ++lane) lanes[lane] += term(at + lane);
    // Keeps GCC from emulating gathers, which is slower than scalar code.
    if constexpr (!Row::kDense) asm("" : "+r"(at));
  }
  for (; at < row.size; ++at) lanes[0] += term(at);
  return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

template <class Row>
[[gnu::always_inline]] inline double dot(const Row& row, const double* vector) {
  return sum_over(row, [&](int64_t at) { return row.values[at] * vector[row.column(at)]; });
}

template <class Row>
inline double squared_norm(const Row& row) {
  const DenseRow<std::remove_cvref_t<decltype(*row.values)>> stored{row.values, row.size};
  return sum_over(stored, [&](int64_t at) { return double{row.values[at]} * row.values[at]; });
}

template <class Row>
inline void add_scaled(const Row& row, double factor, double* __restrict vector) {
#pragma GCC unroll 4
  for (int64_t at = 0; at < row.size; ++at) vector[row.column(at)] += factor * row.values[at];
}

// The check at the boundary. Throws std::invalid_argument if an offset or a column is out of range,
// and otherwise returns whether the columns of each row ascend.
bool check_structure(const MatrixView& matrix, Monitor& monitor);

// Whether a row holds a column twice.
bool has_duplicates(const MatrixView& matrix, Monitor& monitor);

// The first row with a NaN or an infinity, or -1.
int64_t first_non_finite(const MatrixView& matrix, Monitor& monitor);

// Equally long columns as one matrix, row after row.
template <class T>
Vector<T> interleave(const std::vector<span<const T>>& columns, Monitor& monitor);

}  // namespace pyminer

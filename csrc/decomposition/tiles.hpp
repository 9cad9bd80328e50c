// Products of a few long rows with many, in registers. BLAS would spend most of its time on
// packing such thin operands, and would not read floats as doubles.
#pragma once

#include "common/matrix.hpp"
#include "common/simd/registers.hpp"

namespace pyminer::decomposition {

inline constexpr int kLanes = simd::kLanes<double>;
// A tile is 4 by this many registers. At the edges, it repeats the last row.
inline constexpr int kTile = simd::kRegisterBytes == 64 ? 4 : 2;

template <class T>
DenseView<T> rows_of(DenseView<T> x, int64_t begin, int64_t end) {
  return {x.values + begin * x.row_stride, end - begin, x.n_columns, x.row_stride};
}

template <class T>
DenseView<T> columns_of(DenseView<T> x, int64_t begin, int64_t end) {
  return {x.values + begin, x.n_rows, end - begin, x.row_stride};
}

// out = a b'.
template <class T>
void write_dots(DenseView<double> a, DenseView<T> b, double* out, int64_t stride) {
  using namespace simd::registers;
  const int64_t length = a.n_columns, whole = length - length % kLanes;
  for (int64_t j = 0; j < b.n_rows; j += kTile) {
    const T* right[kTile];
    for (int c = 0; c < kTile; ++c) right[c] = b[std::min(j + c, b.n_rows - 1)].values;
    for (int64_t i = 0; i < a.n_rows; i += 4) {
      const double* left[4];
      for (int r = 0; r < 4; ++r) left[r] = a[std::min(i + r, a.n_rows - 1)].values;
      simd::Register<double> sums[4 * kTile] = {};
      for (int64_t at = 0; at < whole; at += kLanes) {
#pragma GCC unroll 16
        for (int t = 0; t < 4 * kTile; ++t) {
          sums[t] = multiply_add(load(left[t / kTile] + at), load_doubles(right[t % kTile] + at),
                                 sums[t]);
        }
      }
      double totals[4 * kTile];
#pragma GCC unroll 16
      for (int t = 0; t < 4 * kTile; ++t) totals[t] = sum_lanes(sums[t]);
      for (int r = 0; r < std::min<int64_t>(4, a.n_rows - i); ++r) {
        for (int c = 0; c < std::min<int64_t>(kTile, b.n_rows - j); ++c) {
          double total = totals[r * kTile + c];
          for (int64_t at = whole; at < length; ++at) total += left[r][at] * right[c][at];
          out[(i + r) * stride + j + c] = total;
        }
      }
    }
  }
}

// out += a b. It reads eight rows of b at a time, which the processor can follow.
template <class T>
void add_product(DenseView<double> a, DenseView<T> b, double* out, int64_t stride) {
  using namespace simd::registers;
  const int64_t length = b.n_columns;
  for (int64_t first = 0; first < b.n_rows; first += 8) {
    const int64_t last = std::min(first + 8, b.n_rows);
    for (int64_t i = 0; i < a.n_rows; i += 4) {
      const double* factors[4];
      double* to[4];
      for (int r = 0; r < 4; ++r) {
        factors[r] = a[std::min(i + r, a.n_rows - 1)].values;
        to[r] = out + std::min(i + r, a.n_rows - 1) * stride;
      }
      int64_t at = 0;
      const auto add_tiles = [&]<int kWide>() {
        for (; at + kWide * kLanes <= length; at += kWide * kLanes) {
          simd::Register<double> sums[4 * kWide];
#pragma GCC unroll 16
          for (int t = 0; t < 4 * kWide; ++t)
            sums[t] = load(to[t / kWide] + at + t % kWide * kLanes);
          for (int64_t k = first; k < last; ++k) {
#pragma GCC unroll 16
            for (int t = 0; t < 4 * kWide; ++t) {
              sums[t] = multiply_add(repeat(factors[t / kWide][k]),
                                     load_doubles(b[k].values + at + t % kWide * kLanes), sums[t]);
            }
          }
#pragma GCC unroll 16
          for (int t = 0; t < 4 * kWide; ++t)
            store(to[t / kWide] + at + t % kWide * kLanes, sums[t]);
        }
      };
      add_tiles.template operator()<kTile>();
      add_tiles.template operator()<1>();
      for (; at < length; ++at) {
        for (int r = 0; r < std::min<int64_t>(4, a.n_rows - i); ++r) {
          double sum = to[r][at];
          for (int64_t k = first; k < last; ++k) sum += factors[r][k] * b[k].values[at];
          to[r][at] = sum;
        }
      }
    }
  }
}

}  // namespace pyminer::decomposition

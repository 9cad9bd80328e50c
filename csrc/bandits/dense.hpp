// Dense arithmetic on rows that are padded to a multiple of eight numbers. Sums run in the same
// order on every instruction set, so that the same arms tie everywhere.
#pragma once

#include "common/simd/lanes.hpp"

namespace pyminer::bandits {

using Doubles = simd::Register<double>;
inline constexpr int kLanes = simd::kLanes<double>;

inline int64_t padded(int64_t n) { return (n + 7) / 8 * 8; }
inline Doubles load(const double* from) { return load_unaligned<Doubles>(from); }
inline void store(double* to, Doubles values) { std::memcpy(to, &values, sizeof values); }

// Eight sums side by side.
struct Eight {
  static constexpr int kParts = 8 / kLanes;
  Doubles parts[kParts] = {};

  double total() const {
    using Two [[gnu::vector_size(16)]] = double;
    const auto pair = [&](int lane) {
      return Two{parts[lane / kLanes][lane % kLanes], parts[lane / kLanes][lane % kLanes + 1]};
    };
    const Two sums = (pair(0) + pair(4)) + (pair(2) + pair(6));
    return sums[0] + sums[1];
  }
};

// n is a multiple of eight.
inline double dot(const double* a, const double* b, int64_t n) {
  Eight sums;
  for (int64_t at = 0; at < n; at += 8) {
    for (int k = 0; k < Eight::kParts; ++k) {
      sums.parts[k] += load(a + at + k * kLanes) * load(b + at + k * kLanes);
    }
  }
  return sums.total();
}

inline void add_scaled(double* __restrict to, double weight, const double* from, int64_t n) {
  for (int64_t at = 0; at < n; ++at) to[at] += weight * from[at];
}

// out[i][c] += the sum over r of weights[r][i] * rows[r][c]. Each matrix has its own stride.
struct Product {
  double* out;
  int64_t out_stride;
  const double* weights;
  int64_t weight_stride;
  const double* rows;
  int64_t row_stride;
  int64_t weight_step = 1;  // from one i to the next
};
// n_columns is a multiple of eight.
void add_product(const Product& product, int64_t n_out, int64_t n_rows, int64_t n_columns);

// Replaces each x >= 0 by exp(-x), within two units in the last place, or by 0 if that is under
// 1e-60. n is a multiple of eight.
void decay(double* values, int64_t n);

// Lists the positions of the highest value. NaN is never highest.
void list_highest(span<const double> values, Vector<int32_t>& positions);

}  // namespace pyminer::bandits

#include "bandits/dense.hpp"

#include <array>
#include <cmath>

namespace pyminer::bandits {
namespace {

// Keeps kOut x kWide registers of `out` while it goes down the rows. Returns the columns done.
template <int kOut, int kWide>
int64_t add_tiles(const Product product, int64_t n_rows, int64_t column, int64_t n_columns) {
  for (; column + kWide * kLanes <= n_columns; column += kWide * kLanes) {
    Doubles sums[kOut][kWide];
    double* out = product.out + column;
#pragma GCC unroll 16
    for (int at = 0; at < kOut * kWide; ++at) {
      sums[at / kWide][at % kWide] =
          load(out + at / kWide * product.out_stride + at % kWide * kLanes);
    }
    for (int64_t r = 0; r < n_rows; ++r) {
      const double* row = product.rows + r * product.row_stride + column;
      const double* weights = product.weights + r * product.weight_stride;
#pragma GCC unroll 16
      for (int at = 0; at < kOut * kWide; ++at) {
        sums[at / kWide][at % kWide] += weights[at / kWide] * load(row + at % kWide * kLanes);
      }
    }
#pragma GCC unroll 16
    for (int at = 0; at < kOut * kWide; ++at) {
      store(out + at / kWide * product.out_stride + at % kWide * kLanes,
            sums[at / kWide][at % kWide]);
    }
  }
  return column;
}

template <int kOut, int kWide>
void add_strip(const Product& product, int64_t n_rows, int64_t n_columns) {
  add_tiles<kOut, 1>(product, n_rows, add_tiles<kOut, kWide>(product, n_rows, 0, n_columns),
                     n_columns);
}

}  // namespace

void add_product(const Product& product, int64_t n_out, int64_t n_rows, int64_t n_columns) {
  // One output is bound by memory, whose prefetcher follows only a few rows at a time.
  const int64_t depth = n_out < 4 ? 8 : 32;
  for (int64_t first = 0; first < n_rows; first += depth) {
    const int64_t n = std::min(depth, n_rows - first);
    Product part = product;
    part.rows += first * part.row_stride;
    for (int64_t i = 0; i < n_out; i += n_out - i >= 4 ? 4 : 1) {
      part.out = product.out + i * part.out_stride;
      part.weights = product.weights + first * part.weight_stride + i;
      if (n_out - i >= 4) {
        add_strip<4, kLanes == 8 ? 4 : 2>(part, n, n_columns);
      } else {
        add_strip<1, 4>(part, n, n_columns);
      }
    }
  }
}

void decay(double* values, int64_t n) {
  using Words = simd::Register<uint64_t>;
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
  constexpr auto kTaylor = [] {
    std::array<double, 14> terms{1};
    for (size_t k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] / k;
    return terms;
  }();
  for (int64_t at = 0; at < n; at += kLanes) {
    const Doubles x = -load(values + at);
    const Doubles shifted = x * 0x1.71547652b82fep0 + kRounder, twos = shifted - kRounder;
    const Doubles r = (x - twos * kLn2High) - twos * kLn2Low, rr = r * r;
    Doubles even = Doubles{} + kTaylor[12], odd = Doubles{} + kTaylor[13];
    for (int k = 10; k >= 0; k -= 2) even = even * rr + kTaylor[k], odd = odd * rr + kTaylor[k + 1];
    const Words power = Words(even + odd * r) + (Words(shifted) << 52);
    store(values + at, Doubles(power & Words(x > -138.0)));
  }
}

void list_highest(span<const double> values, Vector<int32_t>& positions) {
  constexpr int64_t kBlock = 64;
  const int64_t n = std::ssize(values);
  double best = -INFINITY;
  for (int64_t begin = 0; begin < n; begin += kBlock) {
    const int64_t end = std::min(n, begin + kBlock);
    double top = -INFINITY;
    Doubles tops = Doubles{} + top;
    int64_t at = begin;
    for (; at + kLanes <= end; at += kLanes) {
      const Doubles some = load(&values[at]);
      tops = some > tops ? some : tops;
    }
    for (int lane = 0; lane < kLanes; ++lane) top = std::max(top, tops[lane]);
    for (; at < end; ++at) top = std::max(top, values[at]);
    if (top < best) continue;
    int32_t found[kBlock], n_found = 0;
    for (at = begin; at < end; ++at) found[n_found] = int32_t(at), n_found += values[at] == top;
    if (top > best) positions.clear(), best = top;
    for (const int32_t position : span(found, n_found)) positions.push_back(position);
  }
}

}  // namespace pyminer::bandits

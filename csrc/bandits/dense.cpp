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
        sums[at / kWide][at % kWide] +=
            weights[at / kWide * product.weight_step] * load(row + at % kWide * kLanes);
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

template <int kOut>
void add_strip(const Product& product, int64_t n_rows, int64_t n_columns) {
  int64_t column = 0;
  if constexpr (kOut == 1 || kLanes == 8)
    column = add_tiles<kOut, 4>(product, n_rows, 0, n_columns);
  column = add_tiles<kOut, 2>(product, n_rows, column, n_columns);
  if constexpr (kLanes == 8) add_tiles<kOut, 1>(product, n_rows, column, n_columns);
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
      part.weights = product.weights + first * part.weight_stride + i * part.weight_step;
      if (n_out - i >= 4) {
        add_strip<4>(part, n, n_columns);
      } else {
        add_strip<1>(part, n, n_columns);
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
  const int64_t n = std::ssize(values), n_blocks = n / kBlock;
  const auto higher = [](auto a, auto b) { return a > b ? a : b; };
  double best = -INFINITY;
  for (const double value : values.subspan(n_blocks * kBlock)) best = higher(value, best);
  int64_t first = n_blocks, last = n_blocks;  // the blocks that hold the highest lie between these
  for (int64_t block = n_blocks - 1; block >= 0; --block) {
    Doubles tops = Doubles{} - INFINITY;
    for (int64_t at = 0; at < kBlock; at += kLanes)
      tops = higher(load(&values[block * kBlock + at]), tops);
    double top = tops[0];
    for (int lane = 1; lane < kLanes; ++lane) top = higher(tops[lane], top);
    last = top > best ? block : last;
    first = top >= best ? block : first;
    best = higher(top, best);
  }
  const int64_t end = std::min(n, (last + 1) * kBlock);
  positions.resize(end - first * kBlock);
  int32_t* next = positions.data();
  for (int64_t at = first * kBlock; at < end; ++at) *next = int32_t(at), next += values[at] == best;
  positions.resize(next - positions.data());
}

}  // namespace pyminer::bandits

#include "recommend/factors.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "common/random.hpp"
#include "common/simd/factors.hpp"

namespace pyminer::recommend {

using namespace simd::factors;

Factors::Factors(DenseView start, Monitor& monitor)
    : n_rows_(start.n_rows),
      n_factors_(start.n_columns),
      width_(count_chunks(n_factors_, kWidth) * kWidth),
      values_(n_rows_ * width_) {
  require(n_factors_ > 0, "there must be a factor");
  parallel_for(monitor, n_rows_, 1 + (1 << 18) / width_, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      store((*this)[row] + width_ - kWidth, Floats{});
      std::copy_n(start[row], n_factors_, (*this)[row]);
    }
  });
}

void Factors::wake(int64_t row, float length, uint64_t seed) {
  float* const values = (*this)[row];
  uint32_t n_set = 0;
  for (int64_t at = 0; at < width_; ++at) n_set += values[at] != 0;
  if (n_set > 0) return;
  const uint64_t stream = Random(seed, row).next();
  const float unit = length * std::sqrt(3.0f / n_factors_) * 0x1p-31f;
  for (int64_t at = 0; at < n_factors_; ++at) values[at] = unit * int32_t(mix(stream + at));
}

Vector<float> Factors::unpadded() && {
  for (int64_t row = 1; row < n_rows_ && width_ != n_factors_; ++row) {
    std::memmove(values_.data() + row * n_factors_, (*this)[row], n_factors_ * sizeof(float));
  }
  values_.resize(n_rows_ * n_factors_);
  return std::move(values_);
}

Vector<float> dot_pairs(DenseView left, DenseView right, span<const int32_t> rows,
                        span<const int32_t> columns, Monitor& monitor) {
  require(left.n_columns == right.n_columns && rows.size() == columns.size(), "the sizes differ");
  check_indices(rows, left.n_rows);
  check_indices(columns, right.n_rows);
  const int64_t depth = left.n_columns;
  Vector<float> dots(rows.size());
  parallel_for(monitor, rows.size(), 1 + (1 << 19) / (depth + 16),
               [&](int64_t begin, int64_t end, int) {
                 for (int64_t pair = begin; pair < end; ++pair) {
                   const float *a = left[rows[pair]], *b = right[columns[pair]];
                   Floats products{};
                   int64_t at = 0;
                   for (; at + kWidth <= depth; at += kWidth)
                     products = multiply_add(load(a + at), load(b + at), products);
                   float dot = sum(products);
                   for (; at < depth; ++at) dot += a[at] * b[at];
                   dots[pair] = dot;
                 }
               });
  return dots;
}

}  // namespace pyminer::recommend

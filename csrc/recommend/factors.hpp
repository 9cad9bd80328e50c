// Latent factors: as callers hold them, and padded to whole registers for training.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::recommend {

struct DenseView {
  const float* values = nullptr;
  int64_t n_rows = 0, n_columns = 0, stride = 0;

  const float* operator[](int64_t row) const { return values + row * stride; }
};

class Factors {
 public:
  Factors(DenseView start, Monitor& monitor);

  int64_t size() const { return n_rows_; }
  int64_t n_factors() const { return n_factors_; }
  int64_t width() const { return width_; }  // the padding is zero
  float* operator[](int64_t row) { return values_.data() + row * width_; }
  const float* operator[](int64_t row) const { return values_.data() + row * width_; }

  // Gives a row of zeros, which could not learn, random values of about this total length.
  void wake(int64_t row, float length, uint64_t seed);
  Vector<float> unpadded() &&;

 private:
  int64_t n_rows_, n_factors_, width_;
  Vector<float> values_;
};

// The dot product of left[rows[i]] and right[columns[i]], for each i.
Vector<float> dot_pairs(DenseView left, DenseView right, span<const int32_t> rows,
                        span<const int32_t> columns, Monitor& monitor);

}  // namespace pyminer::recommend

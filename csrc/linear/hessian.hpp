// Sums weight * x x' over rows, for a block of the columns and a last column of ones. The other
// columns get only their diagonal. Dense rows are gathered in tiles, sparse ones added pair by
// pair.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::linear {

struct HessianLayout {
  HessianLayout(span<const int64_t> block, const Shape& shape);

  int64_t size;    // of the block, with the ones
  int64_t stride;  // the size, padded for vector code
  bool is_whole;   // whether the block is all columns, in order
  bool uses_tiles;
  Vector<int32_t> slots;  // each column's place in the block, or -1; empty if the block is whole
  double row_cost;        // in units of one entry of a dot product

  // Turns what HessianSum left in `sums` into the symmetric size x size matrix.
  void finish(const double* sums, double* matrix) const;
};

class HessianSum {
 public:
  // Adds to stride x stride `sums`, and unless the block is whole, to a `diagonal` of all columns.
  HessianSum(const HessianLayout& layout, double* sums, double* diagonal);

  void add(const MatrixView& matrix, int64_t row, double weight);
  void flush();

 private:
  static constexpr int kTileRows = 32;
  const HessianLayout& layout_;
  double *const sums_, *const diagonal_;
  Vector<double> values_;
  Vector<int64_t> places_;
  int n_waiting_ = 0;
};

}  // namespace pyminer::linear

#include "linear/hessian.hpp"

#include <cmath>

#include "common/simd/width.hpp"

namespace pyminer::linear {
namespace {

constexpr int kLanes = simd::kLanes<double>;
typedef double Lanes __attribute__((vector_size(8 * kLanes), aligned(8), may_alias));

// Adds a patch of 4 by 2 * kLanes of tile' tile.
void add_patch(const double* tile, int n_rows, int64_t stride, int64_t top, int64_t left,
               double* sums) {
  Lanes patch[4][2] = {};
  for (const double* row = tile; row < tile + n_rows * stride; row += stride) {
    const Lanes* across = reinterpret_cast<const Lanes*>(row + left);
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 2; ++j) patch[i][j] += row[top + i] * across[j];
    }
  }
  for (int i = 0; i < 4; ++i) {
    Lanes* to = reinterpret_cast<Lanes*>(sums + (top + i) * stride + left);
    for (int j = 0; j < 2; ++j) to[j] += patch[i][j];
  }
}

}  // namespace

HessianLayout::HessianLayout(span<const int64_t> block, const Shape& shape)
    : size(std::ssize(block) + 1),
      stride((size + 15) / 16 * 16),
      is_whole(std::ssize(block) == shape.n_columns) {
  if (!is_whole) slots.assign(shape.n_columns, -1);
  for (int64_t at = 0; at < size - 1; ++at) {
    require(block[at] > (at ? block[at - 1] : -1) && block[at] < shape.n_columns,
            "the block's columns must ascend");
    if (!is_whole) slots[block[at]] = at;
  }
  const double length = double(shape.n_entries) / std::max<int64_t>(shape.n_rows, 1);
  const double in_block = std::min<double>(length, size);
  uses_tiles = 4 * in_block > size;
  row_cost = 2 * length + (uses_tiles ? stride * stride / 16.0 : in_block * in_block / 2);
}

void HessianLayout::finish(const double* sums, double* matrix) const {
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = i; j < size; ++j) {
      // Tiles fill the upper triangle. A sparse row's pairs fall on either side.
      const double mirrored = uses_tiles || i == j ? 0 : sums[j * stride + i];
      matrix[i * size + j] = matrix[j * size + i] = sums[i * stride + j] + mirrored;
    }
  }
}

HessianSum::HessianSum(const HessianLayout& layout, double* sums, double* diagonal)
    : layout_(layout),
      sums_(sums),
      diagonal_(diagonal),
      values_(layout.stride * (layout.uses_tiles ? kTileRows : 1), 0),
      places_(layout.size) {}

void HessianSum::add(const MatrixView& matrix, int64_t index, double weight) {
  const int64_t stride = layout_.stride, ones = layout_.size - 1;
  const double root = std::sqrt(weight);
  double* __restrict values = values_.data() + n_waiting_ * stride;
  const auto gather = [&](const auto& x, auto put) {
    const auto row = x[index];
    if (layout_.is_whole) {
      for (int64_t at = 0; at < row.size; ++at) put(row.column(at), root * row.values[at]);
      return;
    }
    for (int64_t at = 0; at < row.size; ++at) {
      const double value = root * row.values[at];
      diagonal_[row.column(at)] += value * value;
      if (const int32_t slot = layout_.slots[row.column(at)]; slot >= 0) put(slot, value);
    }
  };
  if (layout_.uses_tiles) {
    std::fill_n(values, stride, 0);
    const auto put = [&](int64_t slot, double value) { values[slot] += value; };
    std::visit([&](const auto& x) { gather(x, put); }, matrix);
    values[ones] = root;
    if (++n_waiting_ == kTileRows) flush();
    return;
  }
  int64_t n = 0;
  const auto put = [&](int64_t slot, double value) {
    require(n < ones, "a row holds a column twice");
    places_[n] = slot;
    values[n++] = value;
  };
  std::visit([&](const auto& x) { gather(x, put); }, matrix);
  places_[n] = ones;
  values[n++] = root;
  const int64_t* __restrict places = places_.data();
  for (int64_t i = 0; i < n; ++i) {
    double* __restrict line = sums_ + places[i] * stride;
    const double factor = values[i];
    for (int64_t j = i; j < n; ++j) line[places[j]] += factor * values[j];
  }
}

void HessianSum::flush() {
  for (int64_t top = 0; n_waiting_ && top < layout_.size; top += 4) {
    for (int64_t left = top - top % (2 * kLanes); left < layout_.size; left += 2 * kLanes) {
      add_patch(values_.data(), n_waiting_, layout_.stride, top, left, sums_);
    }
  }
  n_waiting_ = 0;
}

}  // namespace pyminer::linear

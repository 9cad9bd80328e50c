#include "graph/anderson.hpp"

namespace pyminer::graph {

Anderson::Anderson(int64_t n, int64_t n_chunks)
    : n_(n), history_((2 * kDepth + 1) * n), products_(n_chunks) {}

void Anderson::record(int64_t chunk, int64_t begin, span<const double> changes) {
  const int64_t n = changes.size();
  const double* change = changes.data();
  float* __restrict last = last_changes() + begin;
  if (n_steps_ > 0) {
    float* __restrict newest = change_steps(slot_of(n_steps_)) + begin;
    float* __restrict moved = value_steps(slot_of(n_steps_)) + begin;
    for (int64_t i = 0; i < n; ++i) {
      newest[i] = static_cast<float>(change[i] - last[i]);
      moved[i] += static_cast<float>(change[i]);  // it held the last extrapolation
    }
    for (int slot = 0; slot < n_kept(); ++slot) {
      const float* old = change_steps(slot) + begin;
      products_[chunk].with_newest[slot] =
          sum_over(0, n, [=](int64_t i) { return double{old[i]} * newest[i]; });
      products_[chunk].with_change[slot] =
          sum_over(0, n, [=](int64_t i) { return old[i] * change[i]; });
    }
  }
  for (int64_t i = 0; i < n; ++i) last[i] = static_cast<float>(change[i]);
}

void Anderson::solve() {
  const int n = n_mixed_ = n_kept(), newest = slot_of(n_steps_++);
  for (int slot = 0; slot < n; ++slot) {
    gram_[newest][slot] = mix_[slot] = 0;
    for (const Products& products : products_) {
      gram_[newest][slot] += products.with_newest[slot];
      mix_[slot] += products.with_change[slot];
    }
    gram_[slot][newest] = gram_[newest][slot];
  }
  // Gauss-Jordan elimination, which leaves out a difference that those before it already span.
  auto matrix = gram_;
  std::array<bool, kDepth> is_used{};
  for (int pivot = 0; pivot < n; ++pivot) {
    is_used[pivot] = matrix[pivot][pivot] > 1e-11 * gram_[pivot][pivot];
    for (int row = 0; row < n; ++row) {
      if (row == pivot || !is_used[pivot]) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (int column = 0; column < n; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      mix_[row] -= factor * mix_[pivot];
    }
  }
  for (int slot = 0; slot < n; ++slot)
    mix_[slot] = is_used[slot] ? mix_[slot] / matrix[slot][slot] : 0;
}

void Anderson::extrapolate(int64_t begin, span<double> values) {
  constexpr int64_t kBlock = 512;
  for (int64_t at = 0; at < std::ssize(values); at += kBlock) {
    const int64_t n = std::min(kBlock, std::ssize(values) - at);
    float move[kBlock] = {};
    for (int slot = 0; slot < n_mixed_; ++slot) {
      const float* step = value_steps(slot) + begin + at;
      const auto share = static_cast<float>(mix_[slot]);
      for (int64_t i = 0; i < n; ++i) move[i] -= share * step[i];
    }
    for (int64_t i = 0; i < n; ++i) values[at + i] += move[i];
    std::copy_n(move, n, value_steps(slot_of(n_steps_)) + begin + at);
  }
}

}  // namespace pyminer::graph

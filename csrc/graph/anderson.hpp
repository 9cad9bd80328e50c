// Anderson acceleration of a fixed-point iteration x <- g(x) (Anderson, 1965).
//
// It keeps the last few differences of the changes f = g(x) - x and of g, finds by least squares
// the mix of them that cancels most of the newest change, and moves x by that mix. The differences
// are floats: their rounding only moves x a little, and the iteration corrects any x. Per step:
// `record` each chunk, `solve` once, then `extrapolate` each chunk.
#pragma once

#include <array>

#include "common/vector.hpp"

namespace pyminer::graph {

// Sums term(i) over [begin, end) in an order that vectorises alike on each instruction set.
template <class Term>
double sum_over(int64_t begin, int64_t end, Term term) {
  constexpr int kLanes = 16;
  double lanes[kLanes] = {}, sum = 0;
  for (; begin + kLanes <= end; begin += kLanes) {
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(begin + lane);
  }
  for (; begin < end; ++begin) sum += term(begin);
  for (int width = kLanes / 2; width > 0; width /= 2) {
    for (int lane = 0; lane < width; ++lane) lanes[lane] += lanes[lane + width];
  }
  return sum + lanes[0];
}

class Anderson {
 public:
  static constexpr int kDepth = 5;
  static constexpr int kBytesPerValue = (2 * kDepth + 1) * sizeof(float);

  Anderson(int64_t n, int64_t n_chunks);

  // `changes` holds f from `begin` on.
  void record(int64_t chunk, int64_t begin, span<const double> changes);
  void solve();
  // `values` holds g from `begin` on, and receives the next x.
  void extrapolate(int64_t begin, span<double> values);

 private:
  using Small = std::array<double, kDepth>;
  struct Products {
    Small with_newest, with_change;
  };

  int n_kept() const { return static_cast<int>(std::min<int64_t>(n_steps_, kDepth)); }
  int slot_of(int64_t step) const { return static_cast<int>((step + kDepth - 1) % kDepth); }
  float* change_steps(int slot) { return history_.data() + 2 * slot * n_; }
  float* value_steps(int slot) { return change_steps(slot) + n_; }
  float* last_changes() { return change_steps(kDepth); }

  const int64_t n_;
  int64_t n_steps_ = 0;
  int n_mixed_ = 0;
  Vector<float> history_;
  std::vector<Products> products_;
  std::array<Small, kDepth> gram_{};
  Small mix_{};
};

}  // namespace pyminer::graph

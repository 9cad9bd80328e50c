// GP-UCB on n candidates, with the exact posterior kept for all of them.
//
// With L L' = K + noise over the m slots, it stores V = L^-1 K(slots, candidates). The posterior
// covariance is the prior's minus V'V, and L is V at the slots' own columns, but for the diagonal.
// A new point appends a row to V, in m * n steps. A repeated one is first rotated to the end of the
// order, where less noise only rescales its row. That takes n steps for each distinct point seen
// since its last turn, which is next to nothing once the policy has settled. Memory is 8 m n bytes.
#pragma once

#include "bandits/process.hpp"

namespace pyminer::bandits {

class GpUcb : public GaussianProcess {
 public:
  std::unique_ptr<Policy> clone() const override { return std::make_unique<GpUcb>(*this); }
  Parts parts() override;
  void restore() override;

 private:
  void observe(int32_t arm, double reward, const double*) override;
  void observe_all(const Log& log, Monitor& monitor) override;
  void rearrange(span<const int32_t> from, const double* point) override;

  double* row(int64_t slot) { return &rows_[slot * stride_]; }
  void reserve(int64_t n_more);
  void explain(Arms arms, int64_t first, double* out, Monitor* monitor);
  void add_point(Observation seen, double* explained, int64_t first);
  void look_ahead(int32_t arm);
  bool repeat(Observation seen);
  void shift(const double* along, double mean_step, double variance_step);

  Vector<double> rows_;    // of V, by slot
  Vector<double> pivots_;  // the diagonal of L, by slot
  Vector<double> weights_;
  std::vector<int32_t> guesses_;  // arms without a slot, explained by the first rows of V
  Vector<double> explained_;
  int64_t n_explained_ = 0;
};

}  // namespace pyminer::bandits

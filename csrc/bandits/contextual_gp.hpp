// GP-UCB over pairs of a candidate and a context (Krause and Ong, 2011). The kernel is the product
// of one on the candidates and one on the contexts.
//
// With L L' = K + noise over the m slots, it stores W = L^-1. Slots of one candidate share a factor
// of the kernel, so scoring n candidates, a of which were observed, takes m * m / 2 + m * a * n
// steps, where a triangular solve takes m * m * n / 2. An update takes m * m. A repeated pair is
// rotated to the end of the order, as in gp.hpp. Once the slots reach their limit, a reward joins
// the slot of its candidate with the nearest context, and only a candidate without any gets one.
#pragma once

#include "bandits/process.hpp"

namespace pyminer::bandits {

class ContextualGpUcb : public GaussianProcess {
 public:
  std::unique_ptr<Policy> clone() const override {
    return std::make_unique<ContextualGpUcb>(*this);
  }
  Parts parts() override;
  void restore() override;
  bool is_contextual() const override { return true; }

 private:
  void predict(const double* context) override;
  void observe(int32_t arm, double reward, const double* context) override;
  void observe_all(const Log& log, Monitor& monitor) override;

  double* column(double slot) { return &inverse_[int64_t(slot) * capacity_]; }
  // The slot that a reward here joins, or -1.
  int64_t find_slot(int32_t arm, const double* context);
  void grow();
  void fit_inverse(Monitor* monitor);
  void add_point(Observation seen, const double* context);
  void repeat(int64_t slot, Observation seen);
  void extend(int64_t m, int64_t n, Monitor* monitor);
  void whiten(int64_t begin, int64_t end);

  int64_t capacity_ = 0, room_ = 0;  // the strides of inverse_ and contexts_
  Vector<double> inverse_;           // for each slot its column of W, by position in the order
  Vector<double> contexts_;          // a row for each feature, by slot
  Vector<double> whitened_;          // W times the mean rewards
  Vector<double> likeness_, sums_by_site_, priors_, block_;
};

}  // namespace pyminer::bandits

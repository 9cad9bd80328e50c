// LinUCB with disjoint models (Li, Chu, Langford and Schapire, 2010): a ridge regression for each
// arm, and the score theta.x + alpha * sqrt(x' P x), where P is the inverse of I + X'X.
//
// P is kept as U D U', with U unit upper triangular, and changed by Bierman's rank-one update. That
// costs as little as Sherman-Morrison, d * d / 2 steps, but subtracts no large numbers: P stays
// positive definite and accurate, however long the run or uneven the features' scales.
#pragma once

#include "bandits/policy.hpp"

namespace pyminer::bandits {

class LinUcb : public Policy {
 public:
  std::unique_ptr<Policy> clone() const override { return std::make_unique<LinUcb>(*this); }
  Parts parts() override;
  void restore() override;
  bool is_contextual() const override { return true; }
  void set_width(int64_t n_features) override;
  bool is_quick(int64_t n) const override { return double(n) * (width + 4) * (width + 4) < 1e6; }
  void add_arm(const double* point) override;
  void remove_arm(int32_t arm) override;

  // Writes each arm's theta, one after another.
  void coefficients(double* out);

 private:
  void score(Context context, Arms arms, double* scores) override;
  void observe(int32_t arm, double reward, const double* features) override;
  void observe_all(const Log& log, Monitor& monitor) override;
  template <int kArms>
  void score_some(const int32_t* arms, double* scores);
  void add_models(int64_t n_models, int64_t n_features);
  double* model(int64_t arm);

  Vector<double> models_;  // for each arm, padded rows: those of U, then D, then theta
  Vector<double> scratch_;
  Vector<int32_t> used_;  // the features that are not zero, and an end mark
};

}  // namespace pyminer::bandits

// What both Gaussian-process policies share: the kernel, the candidates, and the score
// mean + sqrt(beta) * deviation. The schedule of beta is 2 ln(n t^2 pi^2 / 0.6), from Srinivas,
// Krause, Kakade and Seeger (2010).
//
// Each candidate is a *column*. The arms come first, in order. Removed ones follow, since what was
// seen there still counts. Each distinct point observed has a *slot*, where n rewards are one
// observation of their mean with the noise / n. So repeats add nothing to the cost of a step.
#pragma once

#include "bandits/policy.hpp"

namespace pyminer::bandits {

enum class Kernel { kLinear, kRbf, kMatern1, kMatern3, kMatern5 };  // Matern's nu in halves

class GaussianProcess : public Policy {
 public:
  Parts parts() override;
  void restore() override;
  bool is_quick(int64_t) const override { return false; }
  void add_arm(const double* point) override;
  void remove_arm(int32_t arm) override;

  int64_t n_dimensions() const { return int64_t(settings_[kDimensions]); }
  int64_t n_columns() const { return std::ssize(points_) / n_dimensions(); }
  // Writes one mean and one standard deviation for each arm.
  void posterior(const double* context, double* means, double* deviations);

 protected:
  enum Setting { kKernel, kDimensions, kScale, kNoise, kContextScale, kMostSlots, kSettings };

  struct Observation {
    int32_t arm;
    double reward, noise;
  };

  // Throws if rounding would swamp the noise of a reward here, as a linear kernel allows.
  void require_precision(int32_t arm, const double* context) const;
  void add_slot(Observation seen);
  void pool(int64_t slot, Observation seen);

  // Brings means_ and variances_ up to date for this context.
  virtual void predict(const double* /*context*/) {}
  // Column c becomes what was column from[c], or a new one at `point` for -1.
  virtual void rearrange(span<const int32_t> from, const double* point);
  void score(Context context, Arms arms, double* scores) override;

  Kernel kernel() const { return Kernel(int(settings_[kKernel])); }
  int64_t n_slots() const { return std::ssize(sites_); }
  const double* point(int64_t column) const { return &points_[column * n_dimensions()]; }
  // The prior variance at a point.
  double variance_at(const double* x, int64_t n_features, double scale) const;
  // The kernel between x and n points, a multiple of eight, with a row for each of their features.
  void covariances(const double* x, int64_t n_features, double scale, const double* features,
                   int64_t stride, int64_t n, double* out) const;
  // The kernel between one column and those in [begin, end).
  void covariances(int64_t column, int64_t begin, int64_t end, double* out) const;
  void reset_to_prior(double factor);
  // A matrix with padded rows of `stride_` numbers, with its columns rearranged.
  Vector<double> rearranged(const Vector<double>& matrix, span<const int32_t> from) const;

  Vector<double> settings_;
  Vector<double> points_;            // a row for each column
  Vector<double> sites_;             // the column of each slot
  Vector<double> order_;             // the slots, from the least to the most recently observed
  Vector<double> rewards_, noises_;  // each slot's mean reward, and the variance of that
  Vector<double> means_, variances_;
  int64_t stride_ = 0;

 private:
  void transpose_points();

  Vector<double> features_;  // a padded row for each dimension
};

// Squared distances in units of `scale`, with the arguments of `covariances`.
void squared_distances(const double* x, int64_t n_features, double scale, const double* features,
                       int64_t stride, int64_t n, double* out);

}  // namespace pyminer::bandits

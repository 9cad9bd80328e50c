// One pass of EM for a mixture of Gaussians: the E step, fused with the sums of the M step.
//
// Rows are taken in blocks that stay in the cache, in double precision and relative to each
// component's mean, so nothing cancels. A row costs components x columns^2 multiplications with
// full covariances, and 4 x components x columns with diagonal ones. Only dense rows are taken.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::cluster {

struct Mixture {
  span<const double> means;
  // For each component, a lower triangular F with |F (x - mean)| the Mahalanobis distance, or
  // only its diagonal.
  span<const double> factors;
  span<const double> log_scales;  // of each component's weighted density at its mean
  bool is_full;
};

// Returns, for each component: the sums of r, of r (x - mean), and of r (x - mean) (x - mean)' in
// the layout of its factor, r being weight times responsibility. Then the weighted log-likelihood.
// With `labels`, each row belongs wholly to the one component, and the factors are not used.
Vector<double> mixture_sums(const MatrixView& matrix, span<const double> weights,
                            span<const int32_t> labels, const Mixture& mixture, Monitor& monitor);

struct Posterior {
  Vector<int32_t> labels;
  Vector<double> log_densities, probabilities;  // probabilities: if asked for
};

Posterior mixture_posterior(const MatrixView& matrix, const Mixture& mixture,
                            bool with_probabilities, Monitor& monitor);

}  // namespace pyminer::cluster

#include "bandits/process.hpp"

#include <numbers>
#include <numeric>

#include "bandits/dense.hpp"

namespace pyminer::bandits {

void squared_distances(const double* x, int64_t n_features, double scale, const double* features,
                       int64_t stride, int64_t n, double* out) {
  const double unit = 1 / (scale * scale);
  for (int64_t at = 0; at < n; at += kLanes) {
    Doubles sum = {};
    for (int64_t k = 0; k < n_features; ++k) {
      const Doubles gap = load(features + k * stride + at) - x[k];
      sum += gap * gap;
    }
    store(out + at, sum * unit);
  }
}

void GaussianProcess::covariances(const double* x, int64_t n_features, double scale,
                                  const double* features, int64_t stride, int64_t n,
                                  double* out) const {
  if (kernel() == Kernel::kLinear) {
    std::fill_n(out, n, 0.0);
    add_product({out, 0, x, 1, features, stride}, 1, n_features, n);
    const double unit = 1 / (scale * scale);
    for (int64_t at = 0; at < n; ++at) out[at] *= unit;
    return;
  }
  squared_distances(x, n_features, scale, features, stride, n, out);
  if (kernel() == Kernel::kRbf) {
    for (int64_t at = 0; at < n; ++at) out[at] *= 0.5;
    return decay(out, n);
  }
  const double twice_nu = kernel() == Kernel::kMatern1 ? 1 : kernel() == Kernel::kMatern3 ? 3 : 5;
  const double linear = twice_nu > 1, quadratic = twice_nu > 3 ? 1.0 / 3 : 0;
  constexpr int64_t kBlock = 256;
  double factors[kBlock];
  for (int64_t size; n > 0; n -= size, out += size) {
    size = std::min(n, kBlock);
    for (int64_t at = 0; at < size; ++at) {
      const double r = out[at] = std::sqrt(twice_nu * out[at]);
      factors[at] = 1 + r * (linear + r * quadratic);
    }
    decay(out, size);
    for (int64_t at = 0; at < size; ++at) out[at] *= factors[at];
  }
}

void GaussianProcess::covariances(int64_t column, int64_t begin, int64_t end, double* out) const {
  covariances(point(column), n_dimensions(), settings_[kScale], features_.data() + begin, stride_,
              end - begin, out);
}

double GaussianProcess::variance_at(const double* x, int64_t n_features, double scale) const {
  if (kernel() != Kernel::kLinear) return 1;
  return std::inner_product(x, x + n_features, x, 0.0) / (scale * scale);
}

void GaussianProcess::reset_to_prior(double factor) {
  means_.assign(stride_, 0);
  variances_.assign(stride_, factor);
  if (kernel() != Kernel::kLinear) return;
  for (int64_t column = 0, n = n_columns(); column < n; ++column) {
    variances_[column] *= variance_at(point(column), n_dimensions(), settings_[kScale]);
  }
}

void GaussianProcess::require_precision(int32_t arm, const double* context) const {
  double variance = variance_at(point(arm), n_dimensions(), settings_[kScale]);
  if (is_contextual()) variance *= variance_at(context, width, settings_[kContextScale]);
  require(variance * 1e-10 <= settings_[kNoise],
          "the features are too large for the linear kernel, whose variance may be at most 1e10 "
          "times the noise: scale them down, or raise length_scale");
}

void GaussianProcess::add_slot(Observation seen) {
  order_.push_back(n_slots());
  sites_.push_back(seen.arm);
  rewards_.push_back(seen.reward);
  noises_.push_back(seen.noise);
}

void GaussianProcess::pool(int64_t slot, Observation seen) {
  const double share = noises_[slot] / (noises_[slot] + seen.noise);
  rewards_[slot] += share * (seen.reward - rewards_[slot]);
  noises_[slot] = share * seen.noise;
}

Parts GaussianProcess::parts() {
  Parts all = Policy::parts();
  all.insert({{"settings", &settings_},
              {"points", &points_},
              {"sites", &sites_},
              {"order", &order_},
              {"rewards", &rewards_},
              {"noises", &noises_}});
  return all;
}

void GaussianProcess::restore() {
  Policy::restore();
  require_intact(settings_.size() == kSettings && settings_[kKernel] >= 0 &&
                 settings_[kKernel] <= int(Kernel::kMatern5) && settings_[kDimensions] >= 1 &&
                 settings_[kDimensions] <= points_.size() && settings_[kScale] > 0 &&
                 settings_[kNoise] > 0 && settings_[kContextScale] > 0);
  require_intact(points_.size() % n_dimensions() == 0 && n_columns() >= n_arms() &&
                 n_columns() < INT32_MAX && order_.size() == sites_.size() &&
                 rewards_.size() == sites_.size() && noises_.size() == sites_.size());
  Vector<uint8_t> is_listed(n_slots(), 0);
  for (int64_t at = 0; at < n_slots(); ++at) {
    require_intact(sites_[at] >= 0 && sites_[at] < n_columns() && noises_[at] > 0);
    require_intact(order_[at] >= 0 && order_[at] < n_slots() && !is_listed[size_t(order_[at])]++);
    require_intact(order_[at] == std::floor(order_[at]));
  }
  transpose_points();
}

void GaussianProcess::transpose_points() {
  const int64_t d = n_dimensions(), n = n_columns();
  stride_ = padded(n);
  features_.assign(d * stride_, 0);
  for (int64_t column = 0; column < n; ++column) {
    for (int64_t k = 0; k < d; ++k) features_[k * stride_ + column] = points_[column * d + k];
  }
}

Vector<double> GaussianProcess::rearranged(const Vector<double>& matrix,
                                           span<const int32_t> from) const {
  const int64_t n_rows = matrix.size() / stride_, stride = padded(from.size());
  Vector<double> result(n_rows * stride, 0);
  for (int64_t row = 0; row < n_rows; ++row) {
    for (size_t column = 0; column < from.size(); ++column) {
      if (from[column] >= 0) result[row * stride + column] = matrix[row * stride_ + from[column]];
    }
  }
  return result;
}

void GaussianProcess::rearrange(span<const int32_t> from, const double* added) {
  Vector<double> points;
  Vector<int32_t> to(n_columns());
  for (size_t column = 0; column < from.size(); ++column) {
    append(points, span(from[column] < 0 ? added : point(from[column]), n_dimensions()));
    if (from[column] >= 0) to[from[column]] = int32_t(column);
  }
  for (double& site : sites_) site = to[size_t(site)];
  points_.swap(points);
  transpose_points();
}

void GaussianProcess::add_arm(const double* point) {
  Vector<int32_t> from(n_columns());
  std::iota(from.begin(), from.end(), 0);
  from.insert(from.begin() + n_arms(), -1);
  rearrange(from, point);
  Policy::add_arm(point);
}

void GaussianProcess::remove_arm(int32_t arm) {
  Vector<int32_t> from(n_columns());
  std::iota(from.begin(), from.end(), 0);
  std::rotate(from.begin() + arm, from.begin() + arm + 1, from.end());
  rearrange(from, nullptr);
  Policy::remove_arm(arm);
}

void GaussianProcess::posterior(const double* context, double* means, double* deviations) {
  predict(context);
  for (int64_t arm = 0; arm < n_arms(); ++arm) {
    means[arm] = means_[arm];
    deviations[arm] = std::sqrt(std::max(variances_[arm], 0.0));
  }
}

void GaussianProcess::score(Context context, Arms arms, double* __restrict scores) {
  predict(context.values);
  const double t = (n_rewards_ + 1) * std::numbers::pi;
  const double beta =
      std::isnan(exploration_) ? 2 * std::log(n_arms() * t * t / 0.6) : exploration_;
  const double *means = means_.data(), *variances = variances_.data();
  for_each(arms, [=](int64_t arm) {
    // Rounding can leave a variance just under 0. This form of max(variance, 0) vectorises.
    const double twice_variance = variances[arm] + std::abs(variances[arm]);
    scores[arm] = means[arm] + std::sqrt(beta / 2 * twice_variance);
  });
}

}  // namespace pyminer::bandits

#include "bandits/linucb.hpp"

#include <numeric>

#include "bandits/dense.hpp"
#include "common/parallel.hpp"

namespace pyminer::bandits {
namespace {

// One arm's regression.
struct Ridge {
  Ridge(double* numbers, int64_t width)
      : d(width),
        stride(padded(d)),
        u(numbers),
        diagonal(u + d * stride),
        theta(diagonal + stride) {}

  static int64_t size(int64_t width) { return width ? (width + 2) * padded(width) : 0; }

  // `scratch` has room for three rows.
  void update(const double* x, double reward, double* scratch) {
    double* __restrict f = scratch, * __restrict v = f + stride, * __restrict pull = v + stride;
    std::fill_n(f, stride, 0.0);
    double error = reward;
    for (int64_t i = 0; i < d; ++i) {
      if (x[i] == 0) continue;
      error -= theta[i] * x[i];
      for (int64_t j = i & -8; j < stride; j += kLanes) {
        store(f + j, load(f + j) + x[i] * load(u + i * stride + j));
      }
    }
    double variance = 1;
    for (int64_t j = 0; j < d; ++j) {
      v[j] = diagonal[j] * f[j];
      pull[j] = f[j] / variance;
      const double before = std::exchange(variance, variance + v[j] * f[j]);
      diagonal[j] *= before / variance;
    }
    const double step = error / variance;
    for (int64_t i = 0; i < d; ++i) {
      double* row = u + i * stride;
      double gain = v[i];
      for (int64_t j = i + 1; j < d; ++j) {
        const double old = row[j];
        row[j] = old - gain * pull[j];
        gain += old * v[j];
      }
      theta[i] += gain * step;
    }
  }

  // Takes in many rows at once, from G = X'X with X'y as one more column. Since the new P is
  // U (1/D + U'GU)^-1 U', it factors the middle as L E L'. Returns false, and changes nothing, if
  // forming G has cost too many digits.
  bool absorb(const double* gram, int64_t gram_stride) {
    Vector<double> gu(d * stride, 0), m(d * stride, 0), bound(stride, 0), residual(stride, 0);
    add_product({gu.data(), stride, gram, gram_stride, u, stride}, d, d, stride);
    add_product({m.data(), stride, u, stride, gu.data(), stride}, d, d, stride);
    for (int64_t i = 0; i < d; ++i) {
      const double* row = gram + i * gram_stride;
      m[i * stride + i] += 1 / diagonal[i];
      residual[i] = row[d] - dot(row, theta, stride);
      const double size = std::sqrt(row[i]);
      for (int64_t j = i; j < d; ++j) bound[j] += std::abs(u[i * stride + j]) * size;
    }
    for (int64_t j = 0; j < d; ++j) {  // leaves E L' in the upper triangle
      const double* row = &m[j * stride];
      if (!(row[j] > 1e-7 * bound[j] * bound[j])) return false;
      for (int64_t i = j + 1; i < d; ++i) {
        add_scaled(&m[i * stride + i], -row[i] / row[j], row + i, d - i);
      }
    }
    Vector<double> f(stride, 0);
    for (int64_t j = 0; j < d; ++j) diagonal[j] = 1 / m[j * stride + j];
    for (int64_t i = 0; i < d; ++i) {
      double* row = u + i * stride;
      for (int64_t j = i; j + 1 < d; ++j) {
        add_scaled(row + j + 1, -row[j] * diagonal[j], &m[j * stride + j + 1], d - j - 1);
      }
      add_scaled(f.data(), residual[i], row, d);
    }
    for (int64_t j = 0; j < d; ++j) f[j] *= diagonal[j];
    for (int64_t i = 0; i < d; ++i) theta[i] += dot(u + i * stride, f.data(), stride);
    return true;
  }

  const int64_t d, stride;
  double *const u, *const diagonal, *const theta;
};

// X'X of these rows of the log, with the rewards as one more column.
Vector<double> gram_of(const Log& log, span<const int64_t> rows, int64_t d, Monitor& monitor) {
  constexpr int64_t kBlock = 32;
  const int64_t stride = padded(d + 1), n_rows = std::ssize(rows);
  const auto features = [&](int64_t row) { return log.contexts[row].of(log.arms[row]); };
  Vector<double> gram(stride * stride, 0), block(kBlock * stride, 0);
  for (int64_t first = 0; first < n_rows; first += kBlock) {
    if (first % 1024 == 0 || d > 256) monitor.checkpoint();
    const int64_t n = std::min(kBlock, n_rows - first);
    for (int64_t r = 0; r < n; ++r) {
      const int64_t row = rows[first + r], ahead = rows[std::min(first + r + kBlock, n_rows - 1)];
      for (int64_t j = 0; j < d + 7; j += 8) simd::prefetch(features(ahead) + std::min(j, d - 1));
      simd::prefetch(log.rewards + ahead);
      std::copy_n(features(row), d, &block[r * stride]);
      block[r * stride + d] = log.rewards[row];
    }
    for (int64_t i = 0; i < d; i += 8) {
      add_product({&gram[i * stride + i], stride, &block[i], stride, &block[i], stride},
                  d - i > 4 ? 8 : 4, n, stride - i);
    }
  }
  for (int64_t i = 0; i < d; ++i) {
    for (int64_t j = 0; j < i; ++j) gram[i * stride + j] = gram[j * stride + i];
  }
  return gram;
}

}  // namespace

double* LinUcb::model(int64_t arm) { return models_.data() + arm * Ridge::size(width); }

Parts LinUcb::parts() {
  Parts all = Policy::parts();
  all["models"] = &models_;
  return all;
}

void LinUcb::restore() {
  Policy::restore();
  require_intact(double(models_.size()) == double(n_arms()) * Ridge::size(width));
}

void LinUcb::add_models(int64_t n_models, int64_t n_features) {
  const int64_t size = Ridge::size(n_features), start = std::ssize(models_);
  require_memory(start + double(n_models) * size, "A matrix for each arm",
                 "Use fewer features or arms, or raise memory_limit.");
  models_.resize(start + n_models * size, 0);
  for (int64_t at = start; at < std::ssize(models_); at += size) {
    const Ridge ridge(&models_[at], n_features);
    for (int64_t i = 0; i < ridge.d; ++i) ridge.u[i * ridge.stride + i] = ridge.diagonal[i] = 1;
  }
}

void LinUcb::set_width(int64_t n_features) {
  add_models(n_arms(), n_features);
  width = n_features;
}

void LinUcb::add_arm(const double* point) {
  add_models(1, width);
  Policy::add_arm(point);
}

void LinUcb::remove_arm(int32_t arm) {
  const auto first = models_.begin() + arm * Ridge::size(width);
  models_.erase(first, first + Ridge::size(width));
  Policy::remove_arm(arm);
}

void LinUcb::coefficients(double* out) {
  for (int64_t arm = 0; arm < n_arms(); ++arm) {
    std::copy_n(Ridge(model(arm), width).theta, width, out + arm * width);
  }
}

// The arms go side by side, which shares the walk over the features that are not zero.
template <int kArms>
void LinUcb::score_some(const int32_t* arms, double* scores) {
  constexpr int kParts = Eight::kParts;
  const int64_t stride = padded(width);
  const double* x = scratch_.data();
  const double* models[kArms];
  for (int a = 0; a < kArms; ++a) models[a] = model(arms[a]);
  Eight means[kArms], variances[kArms];
  for (int64_t j = 0; j < stride; j += 8) {
    Doubles f[kArms * kParts] = {};
    for (const int32_t* i = used_.data(); *i < j + 8; ++i) {
#pragma GCC unroll 16
      for (int k = 0; k < kArms * kParts; ++k) {
        f[k] += x[*i] * load(models[k / kParts] + *i * stride + j + k % kParts * kLanes);
      }
    }
#pragma GCC unroll 16
    for (int k = 0; k < kArms * kParts; ++k) {
      const int64_t column = j + k % kParts * kLanes;
      const double* diagonal = models[k / kParts] + width * stride + column;
      variances[k / kParts].parts[k % kParts] += f[k] * f[k] * load(diagonal);
      means[k / kParts].parts[k % kParts] += load(x + column) * load(diagonal + stride);
    }
  }
#pragma GCC unroll 16
  for (int a = 0; a < kArms; ++a) {
    scores[arms[a]] = means[a].total() + exploration_ * std::sqrt(variances[a].total());
  }
}

void LinUcb::score(Context context, Arms arms, double* scores) {
  scratch_.resize(3 * padded(width));
  used_.resize(width + 1);
  constexpr size_t kAbreast = kLanes == 8 ? 5 : kLanes == 4 ? 4 : 2;  // as the registers allow
  for (size_t at = 0; at < arms.size();) {
    if (at == 0 || context.stride) {
      const double* features = context.of(arms[at]);
      double* x = scratch_.data();
      int32_t* used = used_.data();
      std::fill_n(x + padded(width) - 8, 8, 0.0);
      for (int32_t i = 0; i < width; ++i) x[i] = features[i], *used = i, used += features[i] != 0;
      *used = INT32_MAX;
    }
    if (context.stride == 0 && at + kAbreast <= arms.size()) {
      score_some<kAbreast>(&arms[at], scores), at += kAbreast;
    } else {
      score_some<1>(&arms[at], scores), ++at;
    }
  }
}

void LinUcb::observe(int32_t arm, double reward, const double* features) {
  scratch_.resize(3 * padded(width));
  Ridge(model(arm), width).update(features, reward, scratch_.data());
}

void LinUcb::observe_all(const Log& log, Monitor& monitor) {
  Ragged<int64_t> rows{Vector<int64_t>(n_arms() + 2, 0), Vector<int64_t>(log.size)};
  for (int64_t row = 0; row < log.size; ++row) ++rows.offsets[log.arms[row] + 2];
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  for (int64_t row = 0; row < log.size; ++row) rows.values[rows.offsets[log.arms[row] + 1]++] = row;
  monitor.expect(log.size);
  parallel_for(monitor, n_arms(), 1, [&](int64_t arm, int64_t, int) {
    Ridge ridge(model(arm), width);
    const auto own = rows[arm];
    // Beyond 512 features, `absorb` would keep Ctrl-C waiting.
    if (std::ssize(own) < 2 * width + 16 || width > 512 ||
        !ridge.absorb(gram_of(log, own, width, monitor).data(), padded(width + 1))) {
      Vector<double> scratch(3 * ridge.stride);
      for (const int64_t row : own) {
        monitor.checkpoint();
        ridge.update(log.contexts[row].of(arm), log.rewards[row], scratch.data());
      }
    }
    monitor.advance(std::ssize(own));
  });
}

}  // namespace pyminer::bandits

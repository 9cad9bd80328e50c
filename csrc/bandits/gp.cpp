#include "bandits/gp.hpp"

#include "bandits/dense.hpp"
#include "common/parallel.hpp"

namespace pyminer::bandits {

Parts GpUcb::parts() {
  Parts all = GaussianProcess::parts();
  all.insert(
      {{"rows", &rows_}, {"pivots", &pivots_}, {"means", &means_}, {"variances", &variances_}});
  return all;
}

void GpUcb::restore() {
  GaussianProcess::restore();
  if (means_.empty() && sites_.empty()) reset_to_prior(1);
  require_intact(std::ssize(rows_) == n_slots() * stride_ && pivots_.size() == sites_.size() &&
                 std::ssize(means_) == stride_ && std::ssize(variances_) == stride_);
}

void GpUcb::reserve(int64_t n_more) {
  const int64_t needed = n_slots() + n_more;
  if (needed * stride_ <= int64_t(rows_.capacity())) return;
  require_memory(double(n_slots() + needed) * stride_, "The posterior of the candidates",
                 "Use fewer candidates, or raise memory_limit.");
  const int64_t ample = std::max(2 * n_slots(), (1 << 18) / stride_);
  const int64_t allowed = std::min(n_columns(), memory_limit / 8 / stride_ - n_slots());
  const int64_t room = std::max(needed, std::min(ample, allowed));
  for (auto* values : {&sites_, &order_, &rewards_, &noises_, &pivots_}) values->reserve(room);
  Vector<double> larger;
  larger.reserve(room * stride_);
  append(larger, rows_);
  rows_.swap(larger);
}

void GpUcb::shift(const double* __restrict along, double mean_step, double variance_step) {
  double* __restrict means = means_.data(), * __restrict variances = variances_.data();
  for (int64_t at = 0, n = stride_; at < n; ++at) {
    means[at] += mean_step * along[at];
    variances[at] -= variance_step * along[at] * along[at];
  }
}

// The points of a block share one pass over the earlier rows.
void GpUcb::add_points(span<const Observation> block, Monitor* monitor) {
  const int64_t m = n_slots(), n = std::ssize(block);
  reserve(n);
  weights_.resize((m + n) * n);
  rows_.resize((m + n) * stride_);
  for (int64_t slot = 0; slot < m; ++slot) {
    for (int64_t i = 0; i < n; ++i) weights_[slot * n + i] = -row(slot)[block[i].arm];
  }
  const auto condition = [&](int64_t begin, int64_t end, int) {
    for (int64_t i = 0; i < n; ++i) covariances(block[i].arm, begin, end, row(m + i) + begin);
    add_product({row(m) + begin, stride_, weights_.data(), n, row(0) + begin, stride_}, n, m,
                end - begin);
  };
  monitor ? parallel_for(*monitor, stride_, 256, condition) : condition(0, stride_, 0);
  for (int64_t i = 0; i < n; ++i) {
    const auto [arm, reward, noise] = block[i];
    double* own = row(m + i);
    for (int64_t j = 0; j < i; ++j) weights_[j] = -row(m + j)[arm];
    add_product({own, 0, weights_.data(), 1, row(m), stride_}, 1, i, stride_);
    const double pivot = std::sqrt(std::max(own[arm], 0.0) + noise), scale = 1 / pivot;
    for (int64_t at = 0, end = stride_; at < end; ++at) own[at] *= scale;
    shift(own, (reward - means_[arm]) * scale, 1);
    add_slot(block[i]);
    pivots_.push_back(pivot);
  }
}

// Returns false if the arm has no slot yet.
bool GpUcb::repeat(Observation seen) {
  const auto found = std::ranges::find(sites_, seen.arm);
  if (found == sites_.end()) return false;
  const int64_t slot = found - sites_.begin(), n = stride_;
  double* __restrict own = row(slot);
  double pivot = pivots_[slot];
  for (auto at = std::ranges::find(order_, slot); at + 1 != order_.end(); ++at) {
    const auto next = int64_t(at[1]);
    std::swap(at[0], at[1]);
    const double coupling = own[int64_t(sites_[next])];
    const double length = std::sqrt(coupling * coupling + pivots_[next] * pivots_[next]);
    const double cosine = coupling / length, sine = pivots_[next] / length;
    double* __restrict other = row(next);
    for (int64_t c = 0; c < n; ++c) {
      const double a = own[c], b = other[c];
      other[c] = cosine * a + sine * b;
      own[c] = sine * a - cosine * b;
    }
    pivots_[next] = length;
    pivot *= sine;
  }
  // The covariance with this point is own * pivot without its rewards, and own * share with them.
  const double alone = std::max(own[seen.arm] * pivot, 0.0), share = noises_[slot] / pivot;
  const double gain = share / (alone * share / pivot + seen.noise);
  shift(own, gain * (seen.reward - means_[seen.arm]), gain * share);
  pool(slot, seen);
  pivots_[slot] = std::sqrt(alone + noises_[slot]);
  const double scale = pivot / pivots_[slot];
  for (int64_t c = 0; c < n; ++c) own[c] *= scale;
  return true;
}

void GpUcb::observe(int32_t arm, double reward, const double*) {
  const Observation seen{arm, reward, settings_[kNoise]};
  if (!repeat(seen)) add_points({&seen, 1}, nullptr);
}

void GpUcb::observe_all(const Log& log, Monitor& monitor) {
  Vector<double> counts(n_arms(), 0), sums(n_arms(), 0);
  for (int64_t at = 0; at < log.size; ++at) {
    ++counts[log.arms[at]];
    sums[log.arms[at]] += log.rewards[at];
  }
  std::vector<Observation> fresh;
  for (int32_t arm = 0; arm < n_arms(); ++arm) {
    if (counts[arm] == 0) continue;
    monitor.checkpoint();
    const Observation seen{arm, sums[arm] / counts[arm], settings_[kNoise] / counts[arm]};
    if (!repeat(seen)) fresh.push_back(seen);
  }
  reserve(std::ssize(fresh));
  monitor.expect(std::ssize(fresh));
  constexpr size_t kBlock = 24;
  for (size_t first = 0; first < fresh.size(); first += kBlock) {
    add_points(span(fresh).subspan(first, std::min(kBlock, fresh.size() - first)), &monitor);
    monitor.advance(kBlock);
  }
}

void GpUcb::rearrange(span<const int32_t> from, const double* added) {
  require_memory(2.0 * rows_.size(), "Changing the candidates", "Raise memory_limit.");
  Vector<double> rows = rearranged(rows_, from), means = rearranged(means_, from),
                 variances = rearranged(variances_, from), prior(padded(from.size()));
  GaussianProcess::rearrange(from, added);
  rows_.swap(rows), means_.swap(means), variances_.swap(variances);
  if (added == nullptr) return;

  // The new column of V solves L v = k. Its mean is v.z, where L z holds the slots' mean rewards.
  const int64_t column = n_arms();
  covariances(column, 0, stride_, prior.data());
  variances_[column] = prior[column];
  Vector<double> z(n_slots());
  for (int64_t at = 0; at < n_slots(); ++at) {
    const auto slot = int64_t(order_[at]), site = int64_t(sites_[slot]);
    double covariance = prior[site], surprise = rewards_[slot];
    for (int64_t before = 0; before < at; ++before) {
      const double* earlier = row(int64_t(order_[before]));
      covariance -= earlier[site] * earlier[column];
      surprise -= earlier[site] * z[before];
    }
    const double v = row(slot)[column] = covariance / pivots_[slot];
    z[at] = surprise / pivots_[slot];
    means_[column] += v * z[at];
    variances_[column] -= v * v;
  }
}

}  // namespace pyminer::bandits

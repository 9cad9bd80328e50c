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
  require_memory(double(n_slots() + needed + std::min<int64_t>(n_more + 3, 24)) * stride_,
                 "The posterior of the candidates", "Use fewer candidates, or raise memory_limit.");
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

// Adds to out[i] what rows [first, m) of V explain of the covariance with arms[i].
void GpUcb::explain(Arms arms, int64_t first, double* out, Monitor* monitor) {
  const int64_t n_rows = n_slots() - first, n = std::ssize(arms);
  if (n_rows == 0) return;
  weights_.resize(n_rows * n);
  for (int64_t r = 0; r < n_rows; ++r) {
    for (int64_t i = 0; i < n; ++i) weights_[r * n + i] = row(first + r)[arms[i]];
  }
  const auto add = [&](int64_t begin, int64_t end, int) {
    add_product({out + begin, stride_, weights_.data(), n, row(first) + begin, stride_}, n, n_rows,
                end - begin);
  };
  monitor ? parallel_for(*monitor, stride_, 256, add) : add(0, stride_, 0);
}

// `explained` covers the rows before `first`. The result does not depend on where that is.
void GpUcb::add_point(Observation seen, double* explained, int64_t first) {
  explain({&seen.arm, 1}, first, explained, nullptr);
  rows_.resize(rows_.size() + stride_);
  double* own = row(n_slots());
  covariances(seen.arm, 0, stride_, own);
  const double pivot = std::sqrt(std::max(own[seen.arm] - explained[seen.arm], 0.0) + seen.noise);
  const double scale = 1 / pivot;
  for (int64_t at = 0, n = stride_; at < n; ++at) own[at] = (own[at] - explained[at]) * scale;
  shift(own, (seen.reward - means_[seen.arm]) * scale, 1);
  add_slot(seen);
  pivots_.push_back(pivot);
}

// A pass over V is bound by memory, so it serves the runners-up of the last choice as well. They
// are often the next to be chosen.
void GpUcb::look_ahead(int32_t arm) {
  constexpr size_t kGuesses = 4;
  const bool is_large = n_slots() * stride_ > 1 << 15;
  std::vector<int32_t> guesses{arm};
  const span<const double> scores = last_scores();
  double floor = -INFINITY;
  for (int32_t other = 0; is_large && other < std::ssize(scores); ++other) {
    if (!(scores[other] > floor) || other == arm || counts_[other] > 0) continue;
    guesses.insert(std::find_if(guesses.begin() + 1, guesses.end(),
                                [&](int32_t guess) { return scores[guess] < scores[other]; }),
                   other);
    if (guesses.size() >= kGuesses) guesses.resize(kGuesses), floor = scores[guesses.back()];
  }
  guesses_.clear();
  explained_.assign(guesses.size() * stride_, 0);
  explain(guesses, 0, explained_.data(), nullptr);
  guesses_.swap(guesses);
  n_explained_ = n_slots();
}

// Returns false if the arm has no slot yet.
bool GpUcb::repeat(Observation seen) {
  const auto found = std::ranges::find(sites_, seen.arm);
  if (found == sites_.end()) return false;
  guesses_.clear();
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
  if (repeat(seen)) return;
  require_precision(arm, nullptr);
  reserve(1);
  if (std::ranges::find(guesses_, arm) == guesses_.end()) look_ahead(arm);
  const int64_t guess = std::ranges::find(guesses_, arm) - guesses_.begin();
  add_point(seen, &explained_[guess * stride_], n_explained_);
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
    require_precision(arm, nullptr);
    monitor.checkpoint();
    const Observation seen{arm, sums[arm] / counts[arm], settings_[kNoise] / counts[arm]};
    if (!repeat(seen)) fresh.push_back(seen);
  }
  reserve(std::ssize(fresh));
  monitor.expect(std::ssize(fresh));
  constexpr size_t kBlock = 24;  // points that share one pass over the earlier rows
  for (size_t first = 0; first < fresh.size(); first += kBlock) {
    const auto block = span(fresh).subspan(first, std::min(kBlock, fresh.size() - first));
    Vector<int32_t> arms;
    for (const Observation& seen : block) arms.push_back(seen.arm);
    Vector<double> explained(block.size() * stride_, 0);
    explain(arms, 0, explained.data(), &monitor);
    for (size_t i = 0, m = n_slots(); i < block.size(); ++i) {
      monitor.checkpoint();
      add_point(block[i], &explained[i * stride_], m);
    }
    monitor.advance(kBlock);
  }
}

void GpUcb::rearrange(span<const int32_t> from, const double* added) {
  require_memory(2.0 * rows_.size(), "Changing the candidates", "Raise memory_limit.");
  Vector<double> rows = rearranged(rows_, from), means = rearranged(means_, from),
                 variances = rearranged(variances_, from), prior(padded(from.size()));
  GaussianProcess::rearrange(from, added);
  guesses_.clear();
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

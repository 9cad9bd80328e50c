#include "bandits/contextual_gp.hpp"

#include "bandits/dense.hpp"

namespace pyminer::bandits {

Parts ContextualGpUcb::parts() {
  Parts all = GaussianProcess::parts();
  all.insert({{"inverse", &inverse_}, {"contexts", &contexts_}, {"whitened", &whitened_}});
  return all;
}

void ContextualGpUcb::restore() {
  GaussianProcess::restore();
  capacity_ = std::ssize(whitened_);
  require_intact(capacity_ % 8 == 0 && capacity_ >= n_slots() && (width > 0 || capacity_ == 0) &&
                 double(inverse_.size()) == double(capacity_) * capacity_ &&
                 double(contexts_.size()) == double(capacity_) * width);
}

void ContextualGpUcb::grow() {
  int64_t capacity = padded(capacity_ + capacity_ / 4 + 16);
  if (capacity_ < settings_[kMostSlots] && capacity > settings_[kMostSlots]) {
    capacity = padded(int64_t(settings_[kMostSlots]) + 1);
  }
  require_memory(double(capacity) * (capacity + width) + inverse_.size(),
                 "The posterior of the contexts", "Lower max_points, or raise memory_limit.");
  const auto widened = [&](const Vector<double>& matrix, int64_t n_old_rows, int64_t n_rows) {
    Vector<double> wider(n_rows * capacity, 0);
    for (int64_t row = 0; row < n_old_rows; ++row) {
      std::copy_n(matrix.data() + row * capacity_, capacity_, &wider[row * capacity]);
    }
    return wider;
  };
  Vector<double> inverse = widened(inverse_, capacity_, capacity),
                 contexts = widened(contexts_, width, width), whitened = widened(whitened_, 1, 1);
  for (auto* values : {&sites_, &order_, &rewards_, &noises_}) values->reserve(capacity);
  inverse_.swap(inverse), contexts_.swap(contexts), whitened_.swap(whitened);
  capacity_ = capacity;
}

void ContextualGpUcb::compare_contexts(const double* context) {
  likeness_.resize(padded(n_slots()));
  covariances(context, width, settings_[kContextScale], contexts_.data(), capacity_,
              padded(n_slots()), likeness_.data());
}

void ContextualGpUcb::predict(const double* context) {
  reset_to_prior(variance_at(context, width, settings_[kContextScale]));
  const int64_t m = n_slots(), length = padded(m);
  if (m == 0) return;
  compare_contexts(context);
  Vector<int32_t> group_of(n_columns(), -1), sites;
  for (const double site : sites_) {
    int32_t& group = group_of[size_t(site)];
    if (group < 0) group = int32_t(sites.size()), sites.push_back(int32_t(site));
  }
  const int64_t n_sites = std::ssize(sites);
  sums_by_site_.assign(n_sites * length, 0);
  for (int64_t at = 0; at < m; ++at) {
    const auto slot = size_t(order_[at]);
    const int64_t first = at & -8;
    if (likeness_[slot] == 0) continue;
    add_scaled(&sums_by_site_[group_of[size_t(sites_[slot])] * length + first], likeness_[slot],
               column(slot) + first, length - first);
  }
  // W K(slots, candidates), a tile at a time.
  constexpr int64_t kRows = 32, kColumns = 128;
  priors_.resize(n_sites * kColumns);
  for (int64_t begin = 0; begin < n_arms(); begin += kColumns) {
    const int64_t n = std::min(kColumns, stride_ - begin);
    for (int64_t group = 0; group < n_sites; ++group) {
      covariances(sites[group], begin, begin + n, &priors_[group * n]);
    }
    double* __restrict means = &means_[begin], * __restrict variances = &variances_[begin];
    for (int64_t first = 0; first < m; first += kRows) {
      const int64_t n_rows = std::min(kRows, length - first);
      block_.assign(n_rows * n, 0);
      add_product({block_.data(), n, &sums_by_site_[first], length, priors_.data(), n}, n_rows,
                  n_sites, n);
      for (int64_t r = 0; r < n_rows; ++r) {
        const double *v = &block_[r * n], z = whitened_[first + r];
        for (int64_t c = 0; c < n; ++c) means[c] += z * v[c], variances[c] -= v[c] * v[c];
      }
    }
  }
}

int64_t ContextualGpUcb::find_slot(int32_t arm, const double* context) {
  likeness_.resize(padded(n_slots()));
  squared_distances(context, width, 1, contexts_.data(), capacity_, padded(n_slots()),
                    likeness_.data());
  int64_t nearest = -1;
  double least = INFINITY;
  for (int64_t slot = 0, m = n_slots(); slot < m; ++slot) {
    const double distance = likeness_[slot] + (sites_[slot] == arm ? 0.0 : INFINITY);
    if (distance < least) least = distance, nearest = slot;
  }
  return least == 0 || n_slots() >= settings_[kMostSlots] ? nearest : -1;
}

void ContextualGpUcb::whiten_last() {
  const int64_t last = n_slots() - 1;
  double sum = 0;
  for (int64_t slot = 0; slot <= last; ++slot) sum += column(slot)[last] * rewards_[slot];
  whitened_[last] = sum;
}

void ContextualGpUcb::add_point(Observation seen, const double* context) {
  const int64_t m = n_slots(), length = padded(m);
  if (m == capacity_) grow();
  compare_contexts(context);
  priors_.resize(stride_);
  covariances(seen.arm, 0, stride_, priors_.data());
  block_.assign(length, 0);
  double* solved = block_.data();  // the new row of L
  for (int64_t at = 0; at < m; ++at) {
    const auto slot = size_t(order_[at]);
    const int64_t first = at & -8;
    add_scaled(solved + first, likeness_[slot] * priors_[size_t(sites_[slot])],
               column(slot) + first, length - first);
  }
  const double prior = priors_[seen.arm] * variance_at(context, width, settings_[kContextScale]);
  const double scale =
      1 / std::sqrt(std::max(prior - dot(solved, solved, length), 0.0) + seen.noise);
  for (int64_t at = m - 1; at >= 0; --at) {  // backwards, to start with what is in the cache
    double* own = column(order_[at]);
    own[m] = -scale * dot(own + (at & -8), solved + (at & -8), length - (at & -8));
  }
  column(m)[m] = scale;
  for (int64_t k = 0; k < width; ++k) contexts_[k * capacity_ + m] = context[k];
  add_slot(seen);
  whiten_last();
}

void ContextualGpUcb::repeat(int64_t slot, Observation seen) {
  const int64_t last = n_slots() - 1, from = std::ranges::find(order_, slot) - order_.begin();
  block_.resize(2 * n_slots());
  double *cosines = block_.data(), *sines = cosines + n_slots(), *own = column(slot);
  // These rotations gather the slot's column in its last entry.
  double gathered = own[from];
  for (int64_t at = from; at < last; ++at) {
    const double length = std::sqrt(gathered * gathered + own[at + 1] * own[at + 1]);
    cosines[at] = -own[at + 1] / length, sines[at] = gathered / length;
    gathered = length;
  }
  const double alone = std::max(1 / (gathered * gathered) - noises_[slot], 0.0);
  pool(slot, seen);
  const double diagonal = 1 / std::sqrt(alone + noises_[slot]), scale = diagonal / gathered;
  std::fill(own + from, own + last, 0.0);
  own[last] = diagonal;
  std::rotate(order_.begin() + from, order_.begin() + from + 1, order_.end());

  // Each column is one chain of dependent steps, so several go side by side.
  constexpr int64_t kAbreast = 6;
  for (int64_t first = -1; first < last; first += kAbreast) {
    const int64_t n = std::min(kAbreast, last - first), start = std::max(from, first);
    double *columns[kAbreast], carries[kAbreast];
    for (int64_t k = 0; k < kAbreast; ++k) {
      const int64_t at = first + k;  // those past the end work on scratch space
      columns[k] = k >= n ? likeness_.data() : at < 0 ? whitened_.data() : column(order_[at]);
      carries[k] = columns[k][start];
    }
    for (int64_t at = start; at < last; ++at) {
      const double cosine = cosines[at], sine = sines[at];
      for (int64_t k = 0; k < kAbreast; ++k) {
        const double next = columns[k][at + 1];
        columns[k][at] = cosine * carries[k] + sine * next;
        carries[k] = sine * carries[k] - cosine * next;
      }
    }
    for (int64_t k = 0; k < n; ++k) columns[k][last] = scale * carries[k];
  }
  whiten_last();
}

void ContextualGpUcb::observe(int32_t arm, double reward, const double* context) {
  const Observation seen{arm, reward, settings_[kNoise]};
  const int64_t slot = find_slot(arm, context);
  slot < 0 ? add_point(seen, context) : repeat(slot, seen);
}

void ContextualGpUcb::observe_all(const Log& log, Monitor& monitor) {
  Vector<double> counts(n_slots(), 0), sums(n_slots(), 0);  // of the repeats, which are put off
  monitor.expect(log.size);
  for (int64_t row = 0; row < log.size; ++row) {
    monitor.checkpoint(), monitor.advance(1);
    const double* context = log.contexts[row].values;
    if (const int64_t slot = find_slot(log.arms[row], context); slot >= 0) {
      ++counts[slot], sums[slot] += log.rewards[row];
    } else {
      add_point({log.arms[row], log.rewards[row], settings_[kNoise]}, context);
      counts.push_back(0), sums.push_back(0);
    }
  }
  for (int64_t slot = n_slots() - 1; slot >= 0; --slot) {
    if (counts[slot] == 0) continue;
    monitor.checkpoint();
    repeat(slot, {0, sums[slot] / counts[slot], settings_[kNoise] / counts[slot]});
  }
}

}  // namespace pyminer::bandits

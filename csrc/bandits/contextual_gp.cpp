#include "bandits/contextual_gp.hpp"

#include <numeric>

#include "bandits/dense.hpp"
#include "common/parallel.hpp"

namespace pyminer::bandits {
namespace {

Vector<double> widened(const Vector<double>& matrix, int64_t stride, int64_t n_rows, int64_t wider,
                       Monitor* monitor = nullptr) {
  Vector<double> result(n_rows * wider);
  const int64_t n_old_rows = stride ? std::min(n_rows, std::ssize(matrix) / stride) : 0;
  for (int64_t row = 0; row < n_rows; ++row) {
    if (monitor) monitor->checkpoint();
    std::fill_n(&result[row * wider], wider, 0.0);
    if (row < n_old_rows) std::copy_n(&matrix[row * stride], stride, &result[row * wider]);
  }
  return result;
}

}  // namespace

Parts ContextualGpUcb::parts() {
  Parts all = GaussianProcess::parts();
  all.insert({{"inverse", &inverse_}, {"contexts", &contexts_}, {"whitened", &whitened_}});
  return all;
}

void ContextualGpUcb::restore() {
  GaussianProcess::restore();
  capacity_ = std::ssize(whitened_);
  room_ = width ? std::ssize(contexts_) / width : 0;
  require_intact(capacity_ % 8 == 0 && capacity_ >= n_slots() &&
                 double(inverse_.size()) == double(capacity_) * capacity_ && room_ % 8 == 0 &&
                 room_ >= capacity_);
}

// Makes room for more contexts. W is left to `fit_inverse`, so that a batch copies it only once.
void ContextualGpUcb::grow() {
  int64_t room = padded(room_ + room_ / 4 + 16);
  if (room_ < settings_[kMostSlots] && room > settings_[kMostSlots]) {
    room = padded(int64_t(settings_[kMostSlots]) + 1);
  }
  require_memory(double(room) * (room + width) + inverse_.size(), "The posterior of the contexts",
                 "Lower max_points, or raise memory_limit.");
  for (auto* values : {&sites_, &order_, &rewards_, &noises_}) values->reserve(room);
  contexts_ = widened(contexts_, room_, width, room);
  room_ = room;
}

void ContextualGpUcb::fit_inverse(Monitor* monitor) {
  if (capacity_ == room_) return;
  whitened_.reserve(room_);
  inverse_ = widened(inverse_, capacity_, room_, room_, monitor);
  whitened_.resize(capacity_ = room_, 0);
}

void ContextualGpUcb::predict(const double* context) {
  reset_to_prior(variance_at(context, width, settings_[kContextScale]));
  const int64_t m = n_slots(), length = padded(m);
  if (m == 0) return;
  likeness_.resize(length);
  covariances(context, width, settings_[kContextScale], contexts_.data(), room_, length,
              likeness_.data());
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
  squared_distances(context, width, 1, contexts_.data(), room_, padded(n_slots()),
                    likeness_.data());
  int64_t nearest = -1;
  double least = INFINITY;
  for (int64_t slot = 0, m = n_slots(); slot < m; ++slot) {
    const double distance = likeness_[slot] + (sites_[slot] == arm ? 0.0 : INFINITY);
    if (distance < least) least = distance, nearest = slot;
  }
  return least == 0 || n_slots() >= settings_[kMostSlots] ? nearest : -1;
}

void ContextualGpUcb::whiten(int64_t begin, int64_t end) {
  std::fill_n(&whitened_[begin], end - begin, 0.0);
  for (int64_t slot = 0; slot < end; ++slot) {
    add_scaled(&whitened_[begin], rewards_[slot], column(slot) + begin, end - begin);
  }
}

void ContextualGpUcb::add_point(Observation seen, const double* context) {
  require_precision(seen.arm, context);
  if (n_slots() == room_) grow();
  for (int64_t k = 0; k < width; ++k) contexts_[k * room_ + n_slots()] = context[k];
  add_slot(seen);
}

// Gives W its rows for the n slots from m on. If S is the part of L that joins them to the earlier
// slots, and B their own part, those rows are B^-1 [-S W, I].
void ContextualGpUcb::extend(int64_t m, int64_t n, Monitor* monitor) {
  constexpr int64_t kChunk = 32;
  const int64_t length = padded(m), wide = padded(n), all = padded(m + n);
  const auto share = [&](int64_t size, int64_t grain, auto body) {
    monitor ? parallel_for(*monitor, size, grain, body) : body(0, size, 0);
  };
  Vector<double> kernel(n * all), solved(n * length + 1, 0), own(n * wide, 0), context(width);
  priors_.resize(stride_);
  for (int64_t b = 0; b < n; ++b) {
    double* row = &kernel[b * all];
    for (int64_t k = 0; k < width; ++k) context[k] = contexts_[k * room_ + m + b];
    covariances(context.data(), width, settings_[kContextScale], contexts_.data(), room_, all, row);
    covariances(int64_t(sites_[m + b]), 0, stride_, priors_.data());
    for (int64_t slot = 0; slot < m + n; ++slot) row[slot] *= priors_[size_t(sites_[slot])];
  }
  Vector<int64_t> starts(count_chunks(m, kChunk), length);  // before them, a chunk's columns are 0
  for (int64_t at = m - 1; at >= 0; --at) starts[size_t(order_[at]) / kChunk] = at & -8;
  share(length, 128, [&](int64_t begin, int64_t end, int) {
    for (int64_t slot = 0; slot < m; slot += kChunk) {
      const int64_t start = std::max(begin, starts[slot / kChunk]);
      if (start >= end) continue;
      add_product({&solved[start], length, &kernel[slot], 1, column(slot) + start, capacity_, all},
                  n, std::min(kChunk, m - slot), end - start);
    }
  });

  Vector<double> factor_row(n);
  for (int64_t b = 0; b < n; ++b) {  // own[j][b] becomes B^-1[b][j]
    std::fill_n(factor_row.data(), n, 0.0);
    const auto covariance = [&](int64_t j) {
      return kernel[b * all + m + j] - dot(&solved[b * length], &solved[j * length], length);
    };
    for (int64_t j = 0; j < b; ++j) add_scaled(factor_row.data(), covariance(j), &own[j * wide], b);
    const double known = std::inner_product(&factor_row[0], &factor_row[b], &factor_row[0], 0.0);
    const double scale = 1 / std::sqrt(std::max(covariance(b) - known, 0.0) + noises_[m + b]);
    for (int64_t j = 0; j < b; ++j) {
      own[j * wide + b] =
          -scale * std::inner_product(&factor_row[0], &factor_row[b], &own[j * wide], 0.0);
    }
    own[b * wide + b] = scale;
  }

  if (n == 1) {
    for (int64_t at = m - 1; at >= 0; --at) {  // backwards, to start with what is in the cache
      double* entries = column(order_[at]);
      entries[m] = -own[0] * dot(entries + (at & -8), &solved[at & -8], length - (at & -8));
    }
  } else {
    Vector<double> mixed(length * wide, 0);  // (B^-1 S)'
    add_product({mixed.data(), wide, solved.data(), length, own.data(), wide}, length, n, wide);
    share(m, kChunk, [&](int64_t begin, int64_t end, int) {
      const int64_t start = starts[begin / kChunk];
      Vector<double> tile((end - begin) * wide, 0);
      add_product(
          {tile.data(), wide, column(begin) + start, 1, &mixed[start * wide], wide, capacity_},
          end - begin, m - start, wide);
      for (int64_t slot = begin; slot < end; ++slot) {
        for (int64_t b = 0; b < n; ++b) column(slot)[m + b] = -tile[(slot - begin) * wide + b];
      }
    });
  }
  for (int64_t j = 0; j < n; ++j) std::copy_n(&own[j * wide], n, column(m + j) + m);
  whiten(m, m + n);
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
  whiten(last, last + 1);
}

void ContextualGpUcb::observe(int32_t arm, double reward, const double* context) {
  const Observation seen{arm, reward, settings_[kNoise]};
  if (const int64_t slot = find_slot(arm, context); slot >= 0) return repeat(slot, seen);
  add_point(seen, context);
  try {
    fit_inverse(nullptr);
    extend(n_slots() - 1, 1, nullptr);
  } catch (...) {
    for (auto* values : {&sites_, &order_, &rewards_, &noises_}) values->pop_back();
    throw;
  }
}

void ContextualGpUcb::observe_all(const Log& log, Monitor& monitor) {
  const int64_t n_old = n_slots();
  Vector<double> counts(n_old, 0), sums(n_old, 0);
  for (int64_t row = 0; row < log.size; ++row) {
    monitor.checkpoint();
    const Observation seen{log.arms[row], log.rewards[row], settings_[kNoise]};
    const int64_t slot = find_slot(seen.arm, log.contexts[row].values);
    if (slot < 0) {
      add_point(seen, log.contexts[row].values);
    } else if (slot >= n_old) {
      pool(slot, seen);
    } else {
      ++counts[slot], sums[slot] += seen.reward;
    }
  }
  constexpr int64_t kBlock = 32;
  fit_inverse(&monitor);
  monitor.expect(n_slots() - n_old);
  for (int64_t m = n_old; m < n_slots(); m += kBlock) {
    extend(m, std::min(kBlock, n_slots() - m), &monitor);
    monitor.advance(kBlock);
  }
  for (int64_t slot = n_old - 1; slot >= 0; --slot) {
    if (counts[slot] == 0) continue;
    monitor.checkpoint();
    repeat(slot, {0, sums[slot] / counts[slot], settings_[kNoise] / counts[slot]});
  }
}

}  // namespace pyminer::bandits

#include "submodular/facility_location.hpp"

#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "common/simd/lanes.hpp"
#include "common/sparse.hpp"

namespace pyminer::submodular {
namespace {

using Doubles = simd::Register<double>;
using Numbers = simd::NumbersOfDoubles;
constexpr int kLanes = simd::kLanes<double>;
constexpr int64_t kMostAtOnce = 32;
constexpr int64_t kCacheBytes = 64 << 20;

double sum_of(Doubles values) {
  double sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += values[lane];
  return sum;
}

// For one number or a vector of them. Adding grid_maker rounds the low bits away.
template <class Number>
Number reward_of(Number similarity, Number weight, const Tally::Points& points) {
  const Number capped = similarity < points.highest ? similarity : points.highest;
  return (capped * weight + points.grid_maker) - points.grid_maker;
}

class FacilityLocation final : public Objective {
 public:
  FacilityLocation(std::unique_ptr<Similarities> similarities, span<const double> weights,
                   int64_t cache_bytes)
      : similarities_(std::move(similarities)), best_(weights.size()) {
    ceiling_ = similarities_->highest * std::accumulate(weights.begin(), weights.end(), 0.0);
    require(ceiling_ < 0x1p1000, "the objective overflows: scale its weights down");
    int exponent;
    std::frexp(ceiling_, &exponent);
    points_ = {weights, best_, similarities_->highest, std::ldexp(1.0, exponent)};
    const int64_t share = cache_bytes / 12 / std::max<int64_t>(n_candidates(), 1);
    capacity_ = std::min(share, std::ssize(weights) / 4);
  }

  int64_t n_candidates() const override { return similarities_->n_candidates; }
  double ceiling() const override { return ceiling_; }
  int64_t batch_size() const override { return kMostAtOnce; }

  double clear() override {
    std::ranges::fill(best_, 0);
    cache_.assign(n_candidates(), {});
    is_cached_.assign(n_candidates(), 0);
    all_gains_.clear();
    n_asked_ = n_unkept_ = 0;
    asked_most_before_ = false;
    return value_ = 0;
  }

  double add(int32_t candidate, Monitor& monitor) override {
    Tally::Served& served = cache_[candidate];
    if (!is_cached_[candidate]) {
      Tally tally;
      workers_.resize(monitor.n_threads());
      tally.start(points_, std::ssize(best_));
      similarities_->scan({&candidate, 1}, {&tally, 1}, workers_[0].scratch, monitor);
      tally.copy_to(served);
    }
    value_ += cached_gain(served);
    for (size_t at = 0; at < served.points.size(); ++at) {
      best_[served.points[at]] = served.rewards[at];
    }
    served = {};
    all_gains_.clear();
    asked_most_before_ = is_most(n_asked_, n_candidates());
    n_asked_ = n_unkept_ = 0;
    return value_;
  }

  void gains(Candidates candidates, span<double> out, Monitor& monitor) override {
    workers_.resize(monitor.n_threads());
    if (all_gains_.empty() && mirroring_pays(std::ssize(candidates))) mirror_all(monitor);
    n_asked_ += std::ssize(candidates);
    if (!all_gains_.empty()) {
      for (size_t at = 0; at < out.size(); ++at) out[at] = all_gains_[candidates[at]];
      return;
    }
    // Those that need a scan come first, so that they fill the chunks that they are in.
    order_.resize(candidates.size());
    std::iota(order_.begin(), order_.end(), 0);
    const auto cached = std::partition(order_.begin(), order_.end(),
                                       [&](int32_t at) { return !is_cached_[candidates[at]]; });
    const int64_t n_scans = cached - order_.begin();
    const int64_t grain =
        n_scans == 0 ? kMostAtOnce
                     : std::min(kMostAtOnce, 4 * count_chunks(n_scans, 8 * monitor.n_threads()));
    parallel_for(monitor, std::ssize(order_), grain, [&](int64_t begin, int64_t end, int id) {
      const int64_t middle = std::clamp(n_scans, begin, end);
      scan(candidates, span(order_).subspan(begin, middle - begin), out, workers_[id], monitor);
      for (int64_t at = middle; at < end; ++at) {
        out[order_[at]] = cached_gain(cache_[candidates[order_[at]]]);
      }
    });
    for (const int32_t candidate : candidates) n_unkept_ += !is_cached_[candidate];
  }

 private:
  struct Worker {
    Tally tallies[kMostAtOnce];
    Vector<double> scratch, gains;
  };

  static bool is_most(int64_t part, int64_t whole) { return 4 * part > 3 * whole; }

  // Mirroring halves a pass but fills no cache, so it suits a step that would scan most in vain.
  bool mirroring_pays(int64_t n_wanted) const {
    if (!similarities_->can_mirror()) return false;
    if (value_ == 0) return is_most(n_wanted, n_candidates());
    return asked_most_before_ && 8 * n_unkept_ > n_candidates() && is_most(n_unkept_, n_asked_);
  }

  // Fills all_gains_ from the blocks on and above the diagonal.
  void mirror_all(Monitor& monitor) {
    const int64_t n = n_candidates();
    for (Worker& worker : workers_) worker.gains.assign(n, 0);
    parallel_for(monitor, n, kMostAtOnce, [&](int64_t begin, int64_t end, int id) {
      Worker& worker = workers_[id];
      const int64_t diagonal = begin - begin % Similarities::kBlock;
      int32_t group[kMostAtOnce];
      for (int64_t at = 0; at < end - begin; ++at) {
        group[at] = static_cast<int32_t>(begin + at);
        worker.tallies[at].start(points_, -1);
        worker.tallies[at].mirror(group[at], diagonal + Similarities::kBlock, worker.gains);
      }
      similarities_->scan_from(diagonal, span(group, end - begin), worker.tallies, worker.scratch,
                               monitor);
      for (int64_t at = begin; at < end; ++at)
        worker.gains[at] += worker.tallies[at - begin].gain();
    });
    all_gains_.assign(n, 0);
    for (const Worker& worker : workers_) {
      for (int64_t at = 0; at < n; ++at) all_gains_[at] += worker.gains[at];
    }
  }

  void scan(Candidates candidates, span<const int32_t> places, span<double> out, Worker& worker,
            Monitor& monitor) {
    if (places.empty()) return;
    int32_t group[kMostAtOnce];
    for (size_t at = 0; at < places.size(); ++at) {
      group[at] = candidates[places[at]];
      // Over the empty set, nearly every candidate serves too many points to keep.
      worker.tallies[at].start(points_, value_ > 0 ? capacity_ : capacity_ / 16);
    }
    similarities_->scan({group, places.size()}, worker.tallies, worker.scratch, monitor);
    for (size_t at = 0; at < places.size(); ++at) {
      out[places[at]] = worker.tallies[at].gain();
      is_cached_[group[at]] = worker.tallies[at].copy_to(cache_[group[at]]);
    }
  }

  // Also drops the points that the candidate no longer serves better.
  double cached_gain(Tally::Served& served) const {
    int32_t* points = served.points.data();
    double* rewards = served.rewards.data();
    const double* best = best_.data();
    Doubles sums = {};
    size_t size = 0, at = 0;
    for (; at + kLanes <= served.points.size(); at += kLanes) {
      const auto reward = load_unaligned<Doubles>(rewards + at);
      Doubles held;
      for (int lane = 0; lane < kLanes; ++lane) held[lane] = best[points[at + lane]];
      const Doubles excess = reward - held;
      sums += excess > 0 ? excess : 0;
      size += simd::keep_positive(excess, reward, load_unaligned<Numbers>(points + at),
                                  rewards + size, points + size);
    }
    for (; at < served.points.size(); ++at) {
      const double excess = (rewards[size] = rewards[at]) - best[points[size] = points[at]];
      sums[0] += std::max(excess, 0.0);
      size += excess > 0;
    }
    served.points.resize(size);
    served.rewards.resize(size);
    return sum_of(sums);
  }

  const std::unique_ptr<Similarities> similarities_;
  Vector<double> best_;
  Tally::Points points_;
  double ceiling_, value_ = 0;
  int64_t capacity_;
  std::vector<Tally::Served> cache_;
  Vector<uint8_t> is_cached_;
  Vector<int32_t> order_;
  Vector<double> all_gains_;            // over the current set, if they were computed at once
  int64_t n_asked_ = 0, n_unkept_ = 0;  // in this step
  bool asked_most_before_ = false;
  PerWorker<Worker> workers_;
};

}  // namespace

void Tally::start(const Points& points, int64_t capacity) {
  points_ = points;
  capacity_ = capacity;
  size_ = 0;
  gain_ = 0;
  mirrored_gains_ = {};
  // The spare places take the write that finds the list full.
  served_.points.resize(capacity + kLanes);
  served_.rewards.resize(capacity + kLanes);
}

void Tally::mirror(int32_t point, int64_t first, span<double> gains) {
  own_point_ = point;
  first_mirrored_ = first;
  mirrored_gains_ = gains;
}

void Tally::take(int32_t point, double similarity) {
  const double reward = reward_of(similarity, points_.weights[point], points_);
  if (reward <= points_.best[point]) return;
  gain_ += reward - points_.best[point];
  if (size_ > capacity_) return;
  served_.points[size_] = point;
  served_.rewards[size_++] = reward;
}

void Tally::take_range(int64_t first, span<const double> similarities) {
  const Points points = points_;
  const double *weights = points.weights.data() + first, *best = points.best.data() + first;
  int32_t* kept_points = served_.points.data();
  double* kept_rewards = served_.rewards.data();
  const int64_t capacity = capacity_;
  int64_t size = size_, at = 0;
  Numbers numbers;
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = static_cast<int32_t>(first + lane);
  Doubles sums = {};
  for (; at + kLanes <= std::ssize(similarities); at += kLanes, numbers += kLanes) {
    const Doubles reward = reward_of(load_unaligned<Doubles>(similarities.data() + at),
                                     load_unaligned<Doubles>(weights + at), points);
    const Doubles excess = reward - load_unaligned<Doubles>(best + at);
    sums += excess > 0 ? excess : 0;
    if (size > capacity) continue;
    size += simd::keep_positive(excess, reward, numbers, kept_rewards + size, kept_points + size);
  }
  size_ = size;
  gain_ += sum_of(sums);
  for (; at < std::ssize(similarities); ++at) take(first + at, similarities[at]);
  if (mirrored_gains_.empty()) return;
  const double own_weight = points.weights[own_point_], own_best = points.best[own_point_];
  double* gains = mirrored_gains_.data() + first;
  at = std::max<int64_t>(first_mirrored_ - first, 0);
  for (; at + kLanes <= std::ssize(similarities); at += kLanes) {
    const Doubles excess = reward_of(load_unaligned<Doubles>(similarities.data() + at),
                                     Doubles{} + own_weight, points) -
                           own_best;
    const Doubles sum = load_unaligned<Doubles>(gains + at) + (excess > 0 ? excess : 0);
    std::memcpy(gains + at, &sum, sizeof sum);
  }
  for (; at < std::ssize(similarities); ++at) {
    gains[at] += std::max(reward_of(similarities[at], own_weight, points) - own_best, 0.0);
  }
}

bool Tally::copy_to(Served& served) const {
  if (size_ > capacity_) return false;
  append(served.points, span(served_.points).first(size_));
  append(served.rewards, span(served_.rewards).first(size_));
  return true;
}

std::unique_ptr<Objective> facility_location(std::unique_ptr<Similarities> similarities,
                                             span<const double> weights, Monitor& monitor) {
  require(std::ssize(weights) == similarities->n_points, "a weight for each point");
  require(weights.size() <= INT32_MAX - kLanes, "too many points for 32-bit numbers");
  const int64_t cache_bytes = std::min(kCacheBytes, monitor.memory_limit() / 4);
  return std::make_unique<FacilityLocation>(std::move(similarities), weights, cache_bytes);
}

}  // namespace pyminer::submodular

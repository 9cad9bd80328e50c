#include "submodular/facility_location.hpp"

#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "common/simd/lanes.hpp"
#include "common/sparse.hpp"

namespace pyminer::submodular {
namespace {

using Doubles = simd::Register<double>;
constexpr int kLanes = simd::kLanes<double>;
constexpr int64_t kMostAtOnce = 32;
constexpr int64_t kCacheBytes = 64 << 20;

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
    return value_;
  }

  void gains(Candidates candidates, span<double> out, Monitor& monitor) override {
    // Those that need a scan come first, so that they fill the chunks that they are in.
    order_.resize(candidates.size());
    std::iota(order_.begin(), order_.end(), 0);
    const auto cached = std::partition(order_.begin(), order_.end(),
                                       [&](int32_t at) { return !is_cached_[candidates[at]]; });
    const int64_t n_scans = cached - order_.begin();
    const int64_t grain =
        n_scans == 0 ? kMostAtOnce
                     : std::min(kMostAtOnce, 4 * count_chunks(n_scans, 8 * monitor.n_threads()));
    workers_.resize(monitor.n_threads());
    parallel_for(monitor, std::ssize(order_), grain, [&](int64_t begin, int64_t end, int id) {
      const int64_t middle = std::clamp(n_scans, begin, end);
      scan(candidates, span(order_).subspan(begin, middle - begin), out, workers_[id], monitor);
      for (int64_t at = middle; at < end; ++at) {
        out[order_[at]] = cached_gain(cache_[candidates[order_[at]]]);
      }
    });
  }

 private:
  struct Worker {
    Tally tallies[kMostAtOnce];
    Vector<double> scratch;
  };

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
    double gain = 0;
    size_t size = 0;
    for (size_t at = 0; at < served.points.size(); ++at) {
      const int32_t point = served.points[size] = served.points[at];
      const double reward = served.rewards[size] = served.rewards[at];
      const bool is_better = reward > best_[point];
      gain += (reward - best_[point]) * is_better;
      size += is_better;
    }
    served.points.resize(size);
    served.rewards.resize(size);
    return gain;
  }

  const std::unique_ptr<Similarities> similarities_;
  Vector<double> best_;
  Tally::Points points_;
  double ceiling_, value_ = 0;
  int64_t capacity_;
  std::vector<Tally::Served> cache_;
  Vector<uint8_t> is_cached_;
  Vector<int32_t> order_;
  PerWorker<Worker> workers_;
};

}  // namespace

void Tally::start(const Points& points, int64_t capacity) {
  points_ = points;
  capacity_ = capacity;
  size_ = 0;
  gain_ = 0;
  // One more place takes the write that finds the list full.
  served_.points.resize(capacity + 1);
  served_.rewards.resize(capacity + 1);
}

void Tally::take(int32_t point, double similarity) {
  const double reward = reward_of(similarity, points_.weights[point], points_);
  if (reward <= points_.best[point]) return;
  gain_ += reward - points_.best[point];
  if (size_ > capacity_) return;
  served_.points[size_] = point;
  served_.rewards[size_++] = reward;
}

void Tally::take_range(int64_t first, span<double> similarities) {
  const Points points = points_;
  const double *weights = points.weights.data() + first, *best = points.best.data() + first;
  double* rewards = similarities.data();
  const int64_t n_whole = std::ssize(similarities) / kLanes * kLanes;
  Doubles sums = {};
  for (int64_t at = 0; at < n_whole; at += kLanes) {
    const Doubles reward = reward_of(load_unaligned<Doubles>(rewards + at),
                                     load_unaligned<Doubles>(weights + at), points);
    std::memcpy(rewards + at, &reward, sizeof reward);
    const Doubles excess = reward - load_unaligned<Doubles>(best + at);
    sums += excess > 0 ? excess : 0;
  }
  double gain = 0;
  for (int lane = 0; lane < kLanes; ++lane) gain += sums[lane];
  gain_ += gain;
  if (gain > 0) {
    int64_t size = size_;
    int32_t* kept_points = served_.points.data();
    double* kept_rewards = served_.rewards.data();
    for (int64_t at = 0; at < n_whole && size <= capacity_; ++at) {
      const double reward = kept_rewards[size] = rewards[at];
      kept_points[size] = static_cast<int32_t>(first + at);
      size += reward > best[at];
    }
    size_ = size;
  }
  for (int64_t at = n_whole; at < std::ssize(similarities); ++at) take(first + at, rewards[at]);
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
  require(weights.size() <= INT32_MAX, "more than 2**31 - 1 points");
  const int64_t cache_bytes = std::min(kCacheBytes, monitor.memory_limit() / 4);
  return std::make_unique<FacilityLocation>(std::move(similarities), weights, cache_bytes);
}

}  // namespace pyminer::submodular

#include "submodular/greedy.hpp"

#include <cmath>

#include "common/random.hpp"
#include "common/sparse.hpp"
#include "submodular/queue.hpp"

namespace pyminer::submodular {
namespace {

constexpr int32_t kNone = -1;

// What is left of a budget. Costs of 0.1 and 0.2 fit into 0.3, and errors do not pile up.
class Purse {
 public:
  explicit Purse(double budget) : left_(budget), error_(budget * 0x1p-51) {}
  bool affords(double cost) const { return cost - left_ <= error_; }
  void pay(double cost) {
    const double after = left_ - cost;
    if (std::isfinite(after)) error_ += (left_ - after) - cost;
    left_ = after;
  }

 private:
  double left_, error_;
};

enum class Rank { kGain, kGainPerCost };

// One pass from the empty set to a full one.
class Run {
 public:
  Run(Objective& objective, const GreedyOptions& options, Rank rank, bool is_lazy, Monitor& monitor)
      : objective_(objective),
        options_(options),
        rank_(rank),
        is_lazy_(is_lazy),
        monitor_(monitor),
        purse_(options.budget),
        random_(options.seed),
        gains_(objective.n_candidates(), kInfinity),
        renewed_at_(objective.n_candidates(), kNone) {
    result_.value = objective.clear();
    open_.reserve(gains_.size());
    for (int32_t candidate = 0; candidate < std::ssize(gains_); ++candidate) {
      if (!purse_.affords(cost(candidate))) continue;
      open_.push_back(candidate);
      total_cost_ += cost(candidate);
      if (rank == Rank::kGainPerCost && cost(candidate) > 0) {
        least_divisor_ = std::min(least_divisor_, cost(candidate));
      }
    }
  }

  // The gains over the empty set are the same in each run, so a later one passes them in.
  Selection finish(Vector<double>& first_gains) {
    if (first_gains.empty()) {
      renew(open_);
      first_gains = gains_;
    }
    gains_ = first_gains;
    std::ranges::fill(renewed_at_, 0);
    queue_ = queue_of(open_);
    tighten_bound();
    monitor_.expect(options_.k);
    while (options_.k == 0 || step() < options_.k) {
      const int32_t best = choose();
      if (is_lazy_ && result_.gain_grew) return std::move(result_);
      if (!is_worth_adding(best)) break;
      add(best);
      if (options_.bound_interval && step() % options_.bound_interval == 0) tighten_bound();
    }
    tighten_bound();
    result_.upper_bound = bound_;
    return std::move(result_);
  }

 private:
  static constexpr int32_t kChosen = -2;

  int32_t step() const { return static_cast<int32_t>(result_.chosen.size()); }
  double cost(int32_t candidate) const {
    return options_.costs.empty() ? 1 : options_.costs[candidate];
  }
  bool is_current(int32_t candidate) const { return renewed_at_[candidate] == step(); }
  bool is_chosen(int32_t candidate) const { return renewed_at_[candidate] == kChosen; }

  Queue::Entry entry(int32_t candidate) const {
    const double gain = gains_[candidate];
    return {rank_ == Rank::kGain || gain == 0 ? gain : gain / cost(candidate), candidate};
  }

  Queue queue_of(Candidates candidates) const {
    Vector<Queue::Entry> entries(candidates.size());
    std::ranges::transform(candidates, entries.begin(), [&](int32_t c) { return entry(c); });
    return Queue(std::move(entries));
  }

  void renew(Candidates candidates) {
    fresh_.resize(candidates.size());
    objective_.gains(candidates, fresh_, monitor_);
    const double rounding = objective_.rounding();
    for (size_t at = 0; at < candidates.size(); ++at) {
      require(std::isfinite(fresh_[at]), "the objective overflows: scale its weights down");
      result_.gain_grew |= fresh_[at] > gains_[candidates[at]] + rounding;
      result_.saw_loss |= fresh_[at] < -rounding;
      gains_[candidates[at]] = fresh_[at];
      renewed_at_[candidates[at]] = step();
    }
    result_.n_evaluations += std::ssize(candidates);
  }

  void renew_stale(Candidates candidates) {
    stale_.clear();
    for (const int32_t candidate : candidates) {
      if (!is_current(candidate)) stale_.push_back(candidate);
    }
    renew(stale_);
  }

  // Renews the top of the queue until it is current, and pops it. What `purse` cannot afford goes
  // to too_dear_, and what has been chosen is dropped.
  int32_t pop_best(Queue& queue, const Purse& purse) {
    const auto has_stale_top = [&] {
      while (!queue.empty()) {
        const int32_t top = queue.top().candidate;
        if (!is_chosen(top) && purse.affords(cost(top))) return !is_current(top);
        too_dear_.push_back(queue.pop());
      }
      return false;
    };
    const int64_t least = objective_.batch_size();
    for (int64_t n_renewed = 0; has_stale_top();) {
      if (least == 1) {
        const int32_t top = queue.top().candidate;
        renew({&top, 1});
        queue.replace_top(entry(top));
        continue;
      }
      const int64_t size = std::clamp(n_renewed / 2, least, 16 * least);
      for (stale_.clear(); std::ssize(stale_) < size && has_stale_top();) {
        stale_.push_back(queue.pop());
      }
      renew(stale_);
      for (const int32_t candidate : stale_) queue.push(entry(candidate));
      n_renewed += size;
    }
    return queue.empty() ? kNone : queue.pop();
  }

  // Like pop_best, but also renews the rivals whose old gains lose by no more than rounding.
  int32_t pop_winner(Queue& queue) {
    const int32_t best = pop_best(queue, purse_);
    const double margin = objective_.rounding() / least_divisor_;
    if (best == kNone || margin == 0) return best;
    Vector<int32_t> rivals{best};
    while (!queue.empty() && queue.top().key + margin >= entry(best).key) {
      const int32_t rival = queue.pop();
      if (!is_chosen(rival)) (purse_.affords(cost(rival)) ? rivals : too_dear_).push_back(rival);
    }
    renew_stale(rivals);
    for (const int32_t rival : rivals) queue.push(entry(rival));
    return queue.pop();
  }

  int32_t best_among(Candidates candidates) {
    if (is_lazy_) {
      Queue queue = queue_of(candidates);
      const size_t n_too_dear = too_dear_.size();
      const int32_t best = pop_winner(queue);
      too_dear_.resize(n_too_dear);  // queue_ still holds these
      return best;
    }
    renew_stale(candidates);
    const auto best = std::ranges::min_element(
        candidates, [&](int32_t a, int32_t b) { return Queue::precedes(entry(a), entry(b)); });
    return best == candidates.end() ? kNone : *best;
  }

  bool is_open(int32_t candidate) const {
    return !is_chosen(candidate) && purse_.affords(cost(candidate));
  }

  // Moves a sample of the open candidates to the front of open_.
  Candidates draw_sample() {
    double n_steps = std::max(1.0, options_.budget / total_cost_ * double(gains_.size()));
    if (options_.k > 0) n_steps = std::min(n_steps, double(options_.k));
    const double wanted = std::max(1.0, -std::log(options_.epsilon) * gains_.size() / n_steps);
    size_t size = 0;
    while (size < wanted && size < open_.size()) {
      std::swap(open_[size], open_[size + random_.below(open_.size() - size)]);
      if (is_open(open_[size])) {
        ++size;
      } else {
        open_[size] = open_.back();
        open_.pop_back();
      }
    }
    return {open_.data(), size};
  }

  int32_t choose() {
    if (options_.optimizer == Optimizer::kStochastic) {
      // A sample without gains says nothing about the rest.
      const int32_t best = best_among(draw_sample());
      if (best != kNone && gains_[best] > objective_.rounding()) return best;
    }
    int32_t best;
    if (is_lazy_) {
      best = pop_winner(queue_);
      if (!is_worth_adding(best) && best != kNone) queue_.push(entry(best));
    } else {
      std::erase_if(open_, [&](int32_t candidate) { return !is_open(candidate); });
      best = best_among(open_);
    }
    if (best != kNone && options_.costs.empty()) {
      bound_ = std::min(bound_, result_.value + double(options_.k) * std::max(gains_[best], 0.0));
    }
    return best;
  }

  bool is_worth_adding(int32_t candidate) const {
    if (candidate == kNone) return false;
    const double rounding = objective_.rounding();
    return options_.k > 0 ? gains_[candidate] >= -rounding : gains_[candidate] > rounding;
  }

  void add(int32_t candidate) {
    result_.value = objective_.add(candidate, monitor_);
    result_.chosen.push_back(candidate);
    result_.gains.push_back(gains_[candidate]);
    renewed_at_[candidate] = kChosen;
    purse_.pay(cost(candidate));
    monitor_.advance(1);
  }

  // A run by gain bounds by the k best gains, and the other by a fractional knapsack.
  void tighten_bound() {
    double room = rank_ == Rank::kGain ? double(options_.k) : options_.budget;
    if (rank_ == Rank::kGain && options_.k == 0) return;
    for (const int32_t candidate : std::exchange(too_dear_, {})) {
      if (!is_chosen(candidate)) queue_.push(entry(candidate));
    }
    double bound = result_.value;
    Vector<int32_t> taken;
    while (bound < bound_ && (room > 0 || rank_ == Rank::kGainPerCost)) {
      const int32_t best = pop_best(queue_, Purse(kInfinity));
      if (best == kNone) break;
      taken.push_back(best);
      const double size = rank_ == Rank::kGain ? 1 : cost(best);
      if (gains_[best] <= 0) break;
      bound += size <= room ? gains_[best] : gains_[best] * (room / size);
      if ((room -= size) < 0) break;
    }
    for (const int32_t candidate : taken) queue_.push(entry(candidate));
    bound_ = std::min(bound_, bound);
  }

  Objective& objective_;
  const GreedyOptions& options_;
  const Rank rank_;
  const bool is_lazy_;
  Monitor& monitor_;
  Purse purse_;
  Random random_;
  Selection result_;
  double bound_ = kInfinity, total_cost_ = 0, least_divisor_ = 1;

  Vector<double> gains_;        // the last one seen of each candidate
  Vector<int32_t> renewed_at_;  // the step at which it was seen, or kChosen
  Vector<int32_t> open_;        // the candidates that can be added, and some that no longer can
  Queue queue_;                 // with too_dear_, all that the whole budget affords
  Vector<int32_t> too_dear_, stale_;
  Vector<double> fresh_;
};

Selection best_run(Objective& objective, const GreedyOptions& options, bool is_lazy,
                   Monitor& monitor) {
  Vector<double> first_gains;
  Selection best = Run(objective, options, Rank::kGain, is_lazy, monitor).finish(first_gains);
  if (options.costs.empty() || (is_lazy && best.gain_grew)) return best;
  Selection other =
      Run(objective, options, Rank::kGainPerCost, is_lazy, monitor).finish(first_gains);
  if (other.value > best.value) std::swap(best, other);
  best.n_evaluations += other.n_evaluations;
  best.gain_grew |= other.gain_grew;
  best.saw_loss |= other.saw_loss;
  best.upper_bound = std::min(best.upper_bound, other.upper_bound);
  return best;
}

}  // namespace

Selection greedy(Objective& objective, const GreedyOptions& options, Monitor& monitor) {
  const int64_t n = objective.n_candidates();
  require(n <= INT32_MAX, "more than 2**31 - 1 candidates");
  require(options.costs.empty() || std::ssize(options.costs) == n, "a cost for each candidate");
  const bool is_lazy = options.optimizer != Optimizer::kNaive;
  Selection result = best_run(objective, options, is_lazy, monitor);
  if (is_lazy && result.gain_grew) {
    const int64_t n_wasted = result.n_evaluations;
    result = best_run(objective, options, false, monitor);
    result.n_evaluations += n_wasted;
    result.gain_grew = true;
  }
  const double bound = std::max(result.value, std::min(result.upper_bound, objective.ceiling()));
  result.upper_bound = result.gain_grew || result.saw_loss ? kInfinity : bound;
  return result;
}

double evaluate(Objective& objective, Candidates members, Monitor& monitor) {
  check_indices(members, objective.n_candidates());
  double value = objective.clear();
  for (const int32_t member : members) {
    monitor.checkpoint();
    value = objective.add(member, monitor);
  }
  return value;
}

}  // namespace pyminer::submodular

#include "bandits/policy.hpp"

#include <numeric>

#include "bandits/averages.hpp"
#include "bandits/contextual_gp.hpp"
#include "bandits/dense.hpp"
#include "bandits/gp.hpp"
#include "bandits/linucb.hpp"
#include "common/parallel.hpp"

namespace pyminer::bandits {
namespace {

Choice any_of(Arms arms, Random& random) {
  if (arms.size() == 1) return {arms[0], 1};
  return {arms[random.below(arms.size())], 1.0 / arms.size()};
}

}  // namespace

void Policy::restore() {
  require_intact(n_arms() < INT32_MAX && sums_.size() == counts_.size() &&
                 asked_.size() == counts_.size() && width >= 0 && width < INT32_MAX);
  for (int64_t arm = 0; arm < n_arms(); ++arm) {
    const double count = counts_[arm];
    require_intact(count >= 0 && count <= 0x1p53 && count == std::floor(count));
    require_intact(sums_[arm] >= 2 * lowest_ * count && sums_[arm] <= 2 * highest_ * count);
  }
  recount();
}

void Policy::recount() {
  all_.resize(n_arms());
  std::iota(all_.begin(), all_.end(), 0);
  scores_.assign(n_arms(), 0);
  n_rewards_ = n_unrewarded_ = n_waiting_ = 0;
  for (const int32_t arm : all_) {
    n_rewards_ += counts_[arm];
    n_unrewarded_ += counts_[arm] == 0;
    n_waiting_ += counts_[arm] == 0 && asked_[arm] != 0;
  }
  has_leaders_ = false;
}

// Sorted, so that the order of a Python set cannot change a choice.
Arms Policy::distinct(Arms listed) {
  listed_.assign(listed.begin(), listed.end());
  if (!std::ranges::is_sorted(listed_)) std::ranges::sort(listed_);
  listed_.erase(std::unique(listed_.begin(), listed_.end()), listed_.end());
  return listed_;
}

Choice Policy::choose(Context context, const int32_t* listed, int64_t n_listed,
                      bool with_probability) {
  const Arms arms = n_listed ? distinct({listed, size_t(n_listed)}) : Arms(all_);
  require(!arms.empty(), "there is no arm to choose");
  Random random(seed, n_draws++);
  if ((untried_go_first_ ? n_unrewarded_ : n_waiting_) == 0) {
    return pick(context, arms, random, with_probability);
  }
  untried_.clear(), waiting_.clear(), others_.clear();
  for (const int32_t arm : arms) {
    if (counts_[arm] > 0) {
      others_.push_back(arm);
    } else {
      (asked_[arm] != 0 ? waiting_ : untried_go_first_ ? untried_ : others_).push_back(arm);
    }
  }
  if (!untried_.empty()) return any_of(untried_, random);
  const size_t at = random.below(arms.size());
  if (at < waiting_.size()) return {waiting_[at], 1.0 / arms.size()};
  Choice choice = pick(context, others_, random, with_probability);
  choice.probability *= double(others_.size()) / arms.size();
  return choice;
}

Choice Policy::pick(Context context, Arms arms, Random& random, bool) {
  return any_of(leaders(context, arms), random);
}

Arms Policy::leaders(Context context, Arms arms) {
  const bool is_all = arms.size() == all_.size();
  if (has_leaders_ && is_all) return leaders_;
  double* scores = scores_.data();
  score(context, arms, scores);
  leaders_.clear();
  if (is_all) {
    list_highest(scores_, leaders_);
  } else {
    double best = -INFINITY;
    for (const int32_t arm : arms) best = std::max(best, scores[arm]);
    for (const int32_t arm : arms) {
      if (scores[arm] == best) leaders_.push_back(arm);
    }
  }
  has_leaders_ = is_all && width == 0 && !leaders_.empty();
  require(!leaders_.empty(), "the scores overflowed: scale the rewards and the features down");
  return leaders_;
}

void Policy::ask(int32_t arm) {
  n_waiting_ += counts_[arm] == 0 && asked_[arm] == 0;
  asked_[arm] = 1;
}

void Policy::tally(int32_t arm, double reward) {
  if (counts_[arm] == 0) --n_unrewarded_, n_waiting_ -= asked_[arm] != 0;
  ++counts_[arm];
  sums_[arm] += reward;
  ++n_rewards_;
  has_leaders_ = false;
}

void Policy::update(int32_t arm, double reward, const double* features) {
  observe(arm, reward, features);
  tally(arm, reward);
}

void Policy::update_all(const Log& log) {
  for (int64_t row = 0; row < log.size; ++row) {
    update(log.arms[row], log.rewards[row], log.contexts[row].of(log.arms[row]));
  }
}

void Policy::learn(const Log& log, Monitor& monitor) {
  observe_all(log, monitor);
  for (int64_t row = 0; row < log.size; ++row) {
    if (row % (1 << 20) == 0) monitor.checkpoint();
    ++counts_[log.arms[row]];
    sums_[log.arms[row]] += log.rewards[row];
  }
  recount();
}

void Policy::add_arm(const double*) {
  all_.push_back(int32_t(n_arms()));
  for (auto* values : {&scores_, &asked_, &sums_, &counts_}) values->push_back(0);
  ++n_unrewarded_;
  has_leaders_ = false;
}

void Policy::remove_arm(int32_t arm) {
  for (auto* values : {&counts_, &sums_, &asked_}) values->erase(values->begin() + arm);
  recount();
}

void Policy::require_memory(double n_numbers, std::string_view what,
                            std::string_view ways_out) const {
  if (8 * n_numbers <= memory_limit) return;
  Monitor(1, memory_limit, {}).require_memory(8 * n_numbers, what, ways_out);
}

std::unique_ptr<Policy> make_policy(const std::string& kind) {
  if (kind == "greedy") return std::make_unique<EpsilonGreedy>();
  if (kind == "ucb1") return std::make_unique<Ucb1>();
  if (kind == "thompson") return std::make_unique<Thompson>();
  if (kind == "linucb") return std::make_unique<LinUcb>();
  if (kind == "gp") return std::make_unique<GpUcb>();
  require(kind == "contextual_gp", "unknown kind of policy");
  return std::make_unique<ContextualGpUcb>();
}

int64_t find_unusable(const double* values, int64_t n) {
  const auto is_unusable = [](double value) { return !(std::abs(value) <= kLargest); };
  int64_t n_unusable = 0;
  for (int64_t at = 0; at < n; ++at) n_unusable += is_unusable(values[at]);
  return n_unusable ? std::find_if(values, values + n, is_unusable) - values : -1;
}

int64_t find_unusable(const double* values, int64_t n, Monitor& monitor) {
  std::atomic<bool> has_any = false;
  parallel_for(monitor, n, 1 << 18, [&](int64_t begin, int64_t end, int) {
    if (find_unusable(values + begin, end - begin) >= 0) has_any = true;
  });
  return has_any ? find_unusable(values, n) : -1;
}

}  // namespace pyminer::bandits

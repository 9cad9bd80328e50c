#include "bandits/averages.hpp"

#include "bandits/beta.hpp"

namespace pyminer::bandits {
namespace {

// Added rather than chosen, so that the loops have no branch.
double untried_bonus(double count) { return count == 0 ? INFINITY : 0.0; }

}  // namespace

void EpsilonGreedy::score(Context, Arms arms, double* __restrict scores) {
  const double *counts = counts_.data(), *sums = sums_.data();
  for_each(arms, [=](int64_t arm) {
    scores[arm] = sums[arm] / (counts[arm] + 0x1p-60) + untried_bonus(counts[arm]);
  });
}

Choice EpsilonGreedy::pick(Context context, Arms arms, Random& random, bool with_probability) {
  const double epsilon =
      std::isnan(exploration_) ? std::min(1.0, 10.0 * n_arms() / (n_rewards_ + 1)) : exploration_;
  const Arms best = leaders(context, arms);
  const Arms pool = random.uniform() < epsilon ? arms : best;
  const int32_t arm = pool[random.below(pool.size())];
  if (!with_probability) return {arm};
  const bool is_best = std::ranges::find(best, arm) != best.end();
  return {arm, epsilon / arms.size() + (is_best ? (1 - epsilon) / best.size() : 0)};
}

void Ucb1::score(Context, Arms arms, double* __restrict scores) {
  const double *counts = counts_.data(), *sums = sums_.data();
  const double twice_log = 2 * std::log(std::max(n_rewards_, 1.0)), alpha = exploration_;
  for_each(arms, [=](int64_t arm) {
    const double n = counts[arm] + 0x1p-60;  // changes only a count of 0
    scores[arm] = sums[arm] / n + alpha * std::sqrt(twice_log / n) + untried_bonus(counts[arm]);
  });
}

void Thompson::restore() {
  Policy::restore();
  for (int64_t arm = 0; arm < n_arms(); ++arm) require_intact(sums_[arm] <= counts_[arm]);
}

void Thompson::score(Context, Arms arms, double* scores) {
  for (const int32_t arm : arms) {
    scores[arm] = (1 + sums_[arm]) / (2 + counts_[arm]) + untried_bonus(counts_[arm]);
  }
}

Choice Thompson::pick(Context, Arms arms, Random& random, bool with_probability) {
  const auto belief = [&](int32_t arm) {
    return Beta{1 + sums_[arm], 1 + (counts_[arm] - sums_[arm])};
  };
  size_t chosen = 0;
  double best = -1;
  for (size_t at = 0; at < arms.size(); ++at) {
    const double value = draw(belief(arms[at]), random);
    if (value > best) best = value, chosen = at;
  }
  if (!with_probability) return {arms[chosen]};
  std::vector<Beta> beliefs;
  for (const int32_t arm : arms) beliefs.push_back(belief(arm));
  return {arms[chosen], chance_of_highest(beliefs, chosen)};
}

}  // namespace pyminer::bandits

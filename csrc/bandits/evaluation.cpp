#include "bandits/evaluation.hpp"

namespace pyminer::bandits {
namespace {

// Reading the clock would double the cost of the cheapest rounds.
template <class Round>
void run_rounds(const Policy& policy, int64_t n_rounds, Monitor& monitor, Round round) {
  const bool is_light = policy.is_quick(256) && policy.n_arms() * (policy.width + 1) < 10'000;
  const int64_t step = is_light ? 256 : 1;
  monitor.expect(n_rounds);
  for (int64_t first = 0; first < n_rounds; first += step) {
    monitor.checkpoint();
    for (int64_t at = first; at < std::min(first + step, n_rounds); ++at) round(at);
    monitor.advance(step);
  }
}

}  // namespace

int64_t replay(Policy& policy, const Log& log, int64_t* matched, Monitor& monitor) {
  int64_t n_matched = 0;
  run_rounds(policy, log.size, monitor, [&](int64_t row) {
    const Context context = log.contexts[row];
    const int32_t arm = policy.choose(context).arm;
    if (arm != log.arms[row]) return;
    policy.update(arm, log.rewards[row], context.of(arm));
    matched[n_matched++] = row;
  });
  return n_matched;
}

void simulate(Policy& policy, const Simulation& world, int32_t* arms, double* rewards,
              double* regrets, Monitor& monitor) {
  double best = 0;
  run_rounds(policy, world.n_rounds, monitor, [&](int64_t round) {
    const Context context = world.contexts[round];
    const double* means = world.means[round].values;
    if (round == 0 || world.means.step) best = *std::max_element(means, means + policy.n_arms());
    const int32_t arm = arms[round] = policy.choose(context).arm;
    const double draw = world.draws[round];
    rewards[round] = world.is_bernoulli ? double(draw < means[arm]) : means[arm] + draw;
    require(policy.accepts(rewards[round]), "noise gave a reward outside the policy's range");
    policy.update(arm, rewards[round], context.of(arm));
    regrets[round] = best - means[arm];
  });
}

}  // namespace pyminer::bandits

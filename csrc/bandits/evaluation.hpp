// The loops that try a policy out. Each round depends on the last, so they use one thread.
#pragma once

#include "bandits/policy.hpp"

namespace pyminer::bandits {

// The replay method of Li, Chu, Langford and Wang (2011): the policy learns from the rows where it
// chooses the logged arm, and the others leave no trace. Lists those rows, and returns their count.
int64_t replay(Policy& policy, const Log& log, int64_t* matched, Monitor& monitor);

struct Simulation {
  int64_t n_rounds = 0;
  Contexts contexts;
  Contexts means;  // of the arms' rewards: a "context" of one number each
  // One for each round. The reward is draw < mean if `is_bernoulli`, and mean + draw otherwise.
  const double* draws = nullptr;
  bool is_bernoulli = true;
};

// Writes the arm, the reward and the expected regret of each round.
void simulate(Policy& policy, const Simulation& world, int32_t* arms, double* rewards,
              double* regrets, Monitor& monitor);

}  // namespace pyminer::bandits

// Greedy maximisation of a monotone submodular function, under a count and a budget.
//
// Each step adds the affordable candidate of highest gain, a tie going to the lowest position.
//   naive       evaluates every candidate at every step.
//   lazy        keeps old gains in a priority queue, as upper bounds, and renews the top until it
//               is current. It chooses what naive does (Minoux 1978).
//   stochastic  does so within a sample of n / k * ln(1 / epsilon) (Mirzasoleiman et al. 2015).
// With costs, the result is the better of a run by gain and one by gain per cost (CELF, Leskovec
// et al. 2007). If a gain is seen to grow, the work starts again without laziness.
//
// The optimum is at most the value of any set plus the best gains over it that fit the limits.
// upper_bound is the least such sum that the run meets.
#pragma once

#include "submodular/objective.hpp"

namespace pyminer::submodular {

enum class Optimizer { kNaive, kLazy, kStochastic };

struct GreedyOptions {
  int64_t k = 0;  // 0 leaves only the budget, and then nothing is bought for no gain
  double budget = kInfinity;
  span<const double> costs;  // empty without a budget
  Optimizer optimizer = Optimizer::kLazy;
  double epsilon = 0.01;
  uint64_t seed = 0;
  int64_t bound_interval = 0;  // steps between further bounds, which take evaluations; 0 for none
};

struct Selection {
  Vector<int32_t> chosen;
  Vector<double> gains;
  double value = 0;
  double upper_bound = kInfinity;  // infinite after either of the last two
  int64_t n_evaluations = 0;
  bool gain_grew = false;  // so the function is not submodular
  bool saw_loss = false;   // so it is not monotone
};

Selection greedy(Objective& objective, const GreedyOptions& options, Monitor& monitor);

// The value of a set of distinct candidates.
double evaluate(Objective& objective, Candidates members, Monitor& monitor);

}  // namespace pyminer::submodular

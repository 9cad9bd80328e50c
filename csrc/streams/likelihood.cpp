#include "streams/likelihood.hpp"

#include <cmath>

namespace pyminer::streams {
namespace {

// Solves sum(n * hit / expm1(load * hit)) = missed for the items per cell. The left side is convex
// and falls, so Newton's method rises to the root from any point below it.
double solve_load(const std::vector<Outcome>& outcomes, double missed, double n_hit, double hit) {
  double load = n_hit / (missed + hit / 2);  // below, as 1 / expm1(x) > 1 / x - 1 / 2
  for (int step = 0; step < 200; ++step) {
    double excess = -missed, slope = 0;
    for (const Outcome& outcome : outcomes) {
      if (outcome.hit == 0 || outcome.n_cells == 0) continue;
      const double odds = 1 / std::expm1(load * outcome.hit);
      excess += outcome.n_cells * outcome.hit * odds;
      slope += outcome.n_cells * outcome.hit * outcome.hit * odds * (1 + odds);
    }
    if (!(excess > 1e-12 * load * slope)) break;
    load += excess / slope;
  }
  return load;
}

}  // namespace

Distinct most_likely(const std::vector<Outcome>& outcomes, int64_t n_cells) {
  double missed = 0, hit = 0;
  int64_t n_hit = 0;
  for (const Outcome& outcome : outcomes) {
    missed += outcome.n_cells * outcome.missed;
    hit += outcome.n_cells * outcome.hit;
    n_hit += outcome.hit > 0 ? outcome.n_cells : 0;
  }
  if (n_hit == 0) return {0, 0, 0};
  if (missed == 0) return {0x1p64, 0x1p64, n_hit};  // every hash has been seen
  const double load = solve_load(outcomes, missed, n_hit, hit);

  // With p the chance of an outcome: the information is sum(p'^2 / p), and the bias follows from
  // sum(p' p'' / p).
  double information = 0, skew = 0;
  for (const auto& [share_missed, share_hit, _] : outcomes) {
    const double odds = share_hit > 0 ? 1 / std::expm1(load * share_hit) : 0;
    const double chance = std::exp(-load * share_missed) / (1 + odds);
    const double score = share_hit * odds - share_missed;
    const double curvature = score * score - share_hit * share_hit * odds * (1 + odds);
    information += chance * score * score;
    skew += chance * score * curvature;
  }
  const double relative_bias = -skew / (2 * n_cells * information * information * load);
  // The stream has a fixed number of items, so the Poisson variance of that number comes off.
  const double variance = std::max(n_cells / information - n_cells * load, 0.0);
  const double shrink = 1 / (1 + relative_bias);
  return {std::max<double>(n_cells * load * shrink, n_hit), std::sqrt(variance) * shrink, n_hit};
}

}  // namespace pyminer::streams

// Online greedy (Streeter and Golovin 2008): one adversarial bandit for each slot of a list.
//
// Each is Tsallis-INF (Zimmert and Seldin 2019), which matches Exp3 against an adversary and
// settles much sooner on steady rewards. A slot draws among the items that earlier slots left, and
// the others count as a known gain of 0. A loss is the shortfall from the slot's highest reward so
// far, in units of that reward, so the scale need not be known. A round costs O(k * n_items).
#pragma once

#include "common/vector.hpp"

namespace pyminer::submodular {

struct Learners {
  span<double> losses;   // k by n_items: the estimated totals
  span<double> chances;  // k by n_items: those of the last draw
  span<double> rounds;   // of each slot; those before a higher reward count less
  span<double> highest;  // reward of each slot
  span<double> mean;     // reward of each slot
  span<int32_t> shown;   // the last list
};

// Draws `shown`, and writes `chances`.
void select(Learners learners, uint64_t seed, uint64_t round);
// Learns from the marginal rewards of `shown`. It changes nothing if one is not a number >= 0.
void update(Learners learners, span<const double> rewards);

}  // namespace pyminer::submodular

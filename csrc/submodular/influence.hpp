// The spread of seeds, sampled forwards and backwards. Each sample has a world of its own number,
// and all results are counts, so none depends on the threads.
#pragma once

#include <memory>

#include "submodular/network.hpp"
#include "submodular/objective.hpp"

namespace pyminer::submodular {

struct Spread {
  Vector<double> gains;  // the mean number of nodes that each seed adds to those before it
  double variance;       // of the size of one cascade
};

Spread simulate(const Network& forward, Candidates seeds, int64_t n_worlds, uint64_t seed,
                Monitor& monitor);

// The mean spread over fixed worlds: exactly submodular, with a bit for each node and world.
// It borrows the network.
std::unique_ptr<Objective> spread_in_worlds(const Network& forward, int64_t n_worlds, uint64_t seed,
                                            Monitor& monitor);

// A reverse-reachable set holds the nodes that reach a random root, so the share of such sets that
// seeds meet estimates the share of nodes that they reach (Borgs et al. 2014). Roots go through
// all nodes as often as n_sets allows, and the rest are drawn.
// Returns, for each node, the sets that hold it, in no fixed order.
Sets reverse_reachable(const Network& reversed, int64_t n_sets, uint64_t seed, Monitor& monitor);

// Draws the same sets without keeping them. Returns how many hold a seed, and their total size.
std::pair<int64_t, int64_t> count_met(const Network& reversed, Candidates seeds, int64_t n_sets,
                                      uint64_t seed, Monitor& monitor);

}  // namespace pyminer::submodular

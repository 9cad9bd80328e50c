// Objectives in which each candidate is a row over some elements. A gain costs one pass over a row.
//
//   coverage                the weight of the elements that some chosen row holds
//   probabilistic_coverage  the sum over e of weight[e] * (1 - product of (1 - p[row, e]))
//   best_reward             the sum over e of weight[e] * the highest reward[row, e], or 0
//
// A row holds an element at most once. The objectives borrow their arrays.
#pragma once

#include <memory>

#include "common/sparse.hpp"
#include "submodular/objective.hpp"

namespace pyminer::submodular {

// Without weights, each element counts 1.
std::unique_ptr<Objective> coverage(SetsView rows, int64_t n_elements, span<const double> weights);

std::unique_ptr<Objective> sparse_probabilistic_coverage(SetsView rows,
                                                         span<const double> probabilities,
                                                         span<const double> weights);
// The same from a dense matrix of rows by elements.
std::unique_ptr<Objective> dense_probabilistic_coverage(int64_t n_rows,
                                                        span<const double> probabilities,
                                                        span<const double> weights);

std::unique_ptr<Objective> best_reward(SetsView rows, span<const double> rewards,
                                       span<const double> weights);

}  // namespace pyminer::submodular

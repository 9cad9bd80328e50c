// Factors for implicit feedback. They minimise, over all users and items,
//   sum (1 + weight) * (liked - p.q)^2 + sum ridge * |p|^2 + sum ridge * |q|^2,
// where a pair without an entry has the weight 0, and is liked if its weight is positive.
// A row's ridge is regularization * sqrt((1 + its total weight / the mean of those) / 2). With
// equal ridges, each best-seller would get a factor of its own, which recommends it to nobody.
//
// Users and items take turns. The pairs without an entry enter through one Gram matrix, and each
// row takes three steps of conjugate gradients from its last value. That is 16 flops for an entry
// and a factor, and 10 for a row and a squared factor. The entries are read in sequence. Hu, Koren
// and Volinsky, "Collaborative filtering for implicit feedback datasets", 2008.
#pragma once

#include "recommend/factors.hpp"
#include "recommend/history.hpp"

namespace pyminer::recommend {

// Above 1, so that the ridge bears less on the biases than on the other factors.
inline constexpr float kBiasFactor = 3;

// The users or the items.
struct AlsSide {
  const SparseView& weights;
  DenseView factors;
  span<const int32_t> active;  // the rows to solve, without repeats; the others stay as they are
};

struct AlsOptions {
  int64_t n_sweeps;
  float regularization;
  bool has_biases;  // if so, the first factor of each user is kBiasFactor
  uint64_t seed;
};

std::pair<Vector<float>, Vector<float>> alternate(AlsSide users, AlsSide items, AlsOptions options,
                                                  Monitor& monitor);

}  // namespace pyminer::recommend

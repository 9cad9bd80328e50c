// Matrix factorisation by stochastic gradient descent: target = user bias + item bias + p.q, with
// a ridge for each rating. Each row has its own step, which shrinks with its squared errors so far.
//
// A load of ratings is cut into a grid of blocks. The blocks (b ^ d, b) of a diagonal d share no
// user and no item, so threads work on them at once, and the order of the diagonals depends on the
// seed alone. An epoch reads each block once, in sequence, and costs about 10 flops for a rating
// and a factor. Gemulla and others, "Large-scale matrix factorization with distributed stochastic
// gradient descent", 2011.
#pragma once

#include "recommend/factors.hpp"
#include "recommend/history.hpp"

namespace pyminer::recommend {

// Three words for each rating: its user, its item and the bits of its target. Row (d * side + b) of
// a load is block b of the diagonal d.
using Blocks = Ragged<int32_t>;

// `users` gives the user of each row of `targets`.
Blocks arrange(const SparseView& targets, span<const int32_t> users, int64_t side, uint64_t seed,
               Monitor& monitor);

// The users or the items, as training finds them.
struct Side {
  DenseView factors;
  span<const float> biases;
  span<const float> paces;  // scales the steps of each row; 0 keeps it as it is
};

struct Learned {
  Vector<float> factors, biases;
};

struct SgdOptions {
  int64_t side;  // of the grid of each load
  int64_t n_epochs;
  // These two hold for ratings that were divided by `spread`, their standard deviation.
  float learning_rate, regularization;
  float spread;
  bool learns_biases;
  uint64_t seed;
};

// `blocks` are those of all loads, one after the other.
std::pair<Learned, Learned> descend(RaggedView<int32_t> blocks, Side users, Side items,
                                    SgdOptions options, Monitor& monitor);

}  // namespace pyminer::recommend

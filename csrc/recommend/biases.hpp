// The baseline: rating = mean + user bias + item bias, by least squares with a ridge on the biases.
// Each sweep solves the users and then the items exactly, in one sequential pass over the ratings.
// What converges slowest is a constant that moves between the two sides, so that is solved too.
#pragma once

#include "recommend/history.hpp"

namespace pyminer::recommend {

struct BiasOptions {
  double user_ridge, item_ridge;
  int64_t n_sweeps;
};

struct Biases {
  double mean = 0, spread = 0, lowest = 0, highest = 0;  // of the ratings
  Vector<float> users, items;
};

Biases fit_biases(const SparseView& ratings, BiasOptions options, Monitor& monitor);

// Each rating less the numbers of its row and its column.
Vector<float> subtract(const SparseView& ratings, span<const float> of_rows,
                       span<const float> of_columns, Monitor& monitor);

}  // namespace pyminer::recommend

// The exact k items with the highest bias + p.q for each user, with no matrix of scores.
//
// Items are cut into panels by descending promise, each packed when first needed. A few users meet
// a panel in registers, and only scores above a user's k-th best leave them. A user stops once no
// later item can reach that score by the Cauchy-Schwarz inequality. At worst, 2 flops for each
// user, item and factor.
#pragma once

#include <atomic>

#include "recommend/factors.hpp"
#include "recommend/ranking.hpp"

namespace pyminer::recommend {

class Catalog {
 public:
  // `eligible` lists the items to offer. Of equal ones, the earlier wins. `factors` must outlive
  // it.
  Catalog(DenseView factors, span<const float> biases, span<const int32_t> eligible,
          Monitor& monitor);

  // For each of the `rows` of `users`, leaving out the columns in that row of `seen`, if given.
  Sparse best(DenseView users, span<const int32_t> rows, const SparseView* seen, int64_t k,
              Monitor& monitor) const;

 private:
  class Search;
  struct Reach {
    float bias, length;
  };

  enum class State : uint8_t { kEmpty, kClaimed, kPacked };

  // While another thread packs this panel, the caller packs its own copy in `spare` and need not
  // wait.
  const float* panel(int64_t number, Vector<float>& spare) const;

  DenseView factors_;
  int64_t depth_;
  Vector<int32_t> items_, positions_;
  Vector<float> biases_;          // by position
  mutable Vector<float> panels_;  // each holds its items' biases, and then a row for each factor
  mutable std::vector<std::atomic<State>> states_;
  Vector<Reach> reaches_;  // the highest bias and length from each panel on
};

}  // namespace pyminer::recommend

// Lets a node find its split on sparse rows, at a cost that follows their entries and not their
// width. Every cut is tried, and all the zeros of a feature count as one group.
//
// A large node reads its candidate columns, and keeps the entries of its own rows. A small one
// reads its rows, and sorts their entries by feature.
#pragma once

#include <functional>

#include "tree/splitter.hpp"

namespace pyminer::tree {

// The entries that are not zero, by row and by column.
struct SparseRows {
  struct Entry {
    uint32_t other;  // the column within a row, and the row within a column
    double value;
  };
  SparseRows(const MatrixView& matrix, Monitor& monitor);

  Ragged<Entry> rows, columns;
};

// One thread's view of one node at a time.
class SparseNode {
 public:
  // Takes a feature's values, among which one 0 stands for all if `has_zeros`. Returns whether the
  // node has a split by now.
  using Offer = std::function<bool(int32_t feature, span<Valued> values, bool has_zeros)>;

  // Offers about `n_wanted` random features, and then others until there is a split.
  void offer_features(const SparseRows& matrix, span<const Sample> samples, int64_t n_wanted,
                      uint64_t seed, const Offer& offer);

  // A feature's value for each row. Only those of the samples are set.
  const double* values_of(const SparseRows& matrix, span<const Sample> samples, int32_t feature);

 private:
  struct Keyed {
    uint64_t key;  // a random rank, and then the feature in 24 bits
    Valued valued;
  };

  Vector<uint32_t> places_;  // of each row among the samples, if it is one of them
  Vector<Keyed> keyed_;
  Vector<Valued> valued_;
  Vector<double> values_;
  FeatureOrder order_;
};

}  // namespace pyminer::tree

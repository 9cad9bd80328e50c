// Sends rows down the trees of a forest.
//
// One path is a chain of dependent loads with a branch that cannot be predicted. So a block of rows
// takes each step together and without a branch, and rows that have arrived drop out every few
// steps.
#pragma once

#include "tree/bins.hpp"

namespace pyminer::tree {

class Predictor {
 public:
  // Checks the trees and copies them.
  Predictor(TreesView trees, span<const int64_t> starts, int64_t n_features);

  // The mean prediction of the trees: n_values for each row.
  Vector<double> predict(const MatrixView& rows, Monitor& monitor) const;
  // The leaf that each row reaches in each of the trees [begin, end), row after row.
  Vector<int32_t> apply(const MatrixView& rows, int64_t begin, int64_t end, Monitor& monitor) const;

  // For a single row, which is not worth a monitor. Its values must not be infinite.
  template <class T>
  void predict_one(const T* row, double* prediction) const;

  const int64_t n_features, n_values;

 private:
  // A row goes right if its value is above the threshold, or its bin as a category is in a subset.
  // The first two subsets are empty and just the gaps. A leaf leads to itself.
  struct Node {
    double threshold;  // or a NaN whose low bits number the node's subset, or the leaf's values
    uint32_t left;
    uint32_t feature : 24, has_subset : 1, gaps_go_right : 1;
  };

  const double* values_of(uint32_t leaf) const;
  static uint32_t step(const Node& node, double value, const Subset* subsets, uint32_t bin);
  // `bins` may be null if there are neither gaps nor subsets.
  template <class T>
  void descend(int64_t tree, const DenseView<T>& rows, const uint8_t* bins, uint32_t* leaves) const;
  // One row down a few trees, which go in step.
  template <class T>
  void descend_together(const T* row, int64_t first_tree, span<uint32_t> reached) const;
  template <class Visit>
  void for_each_sparse_row(const MatrixView& rows, int64_t first_tree, int64_t end_tree,
                           Monitor& monitor, Visit visit) const;
  template <class Visit>
  void for_each_block(const MatrixView& rows, int64_t first_tree, int64_t end_tree,
                      Monitor& monitor, Visit visit) const;

  Vector<Node> nodes_;
  Vector<Subset> subsets_;
  Vector<double> values_;
  Vector<uint32_t> roots_;
  Vector<uint8_t> usual_depths_;  // of the training rows: how far to go before the first check
};

}  // namespace pyminer::tree

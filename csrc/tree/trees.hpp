// Binary trees as three flat arrays, which Python holds and saves as they are.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <variant>

#include "common/matrix.hpp"

namespace pyminer::tree {

// Features in rows. NaN is a gap, and a category is its rank by frequency.
using Features = std::variant<DenseView<double>, DenseView<float>>;

inline std::optional<Features> as_dense(const MatrixView& matrix) {
  if (const auto* rows = std::get_if<DenseView<float>>(&matrix)) return *rows;
  if (const auto* rows = std::get_if<DenseView<double>>(&matrix)) return *rows;
  return std::nullopt;
}

inline constexpr int kBins = 256, kMissingBin = kBins - 1, kRareBin = kBins - 2;

// A bit for each bin of categories that goes right.
using Subset = std::array<uint64_t, kBins / 64>;

inline bool has_bit(const uint64_t* words, int bin) { return words[bin >> 6] >> (bin & 63) & 1; }

inline int bin_of_category(double code) {
  // Negative values are no categories, but the numbers of other features pass through here too.
  const double capped = code < kRareBin ? code : kRareBin;
  return static_cast<int>(capped > 0 ? capped : 0) + (code != code);
}

// Where a row goes at a node. Without a subset, it goes left if its value is at most the threshold.
struct Link {
  int32_t feature = -1;  // -1 at a leaf
  int32_t left = -1;     // after the node itself; the right child is the next
  int32_t subset = -1;
  int32_t gaps_go_right = 0;
};

// The columns of a node's numbers. Its prediction follows: a mean, or a share for each class.
enum Number { kThreshold, kGain, kWeight, kRows, kValues };

struct TreesView {
  span<const Link> links;
  span<const double> numbers;
  span<const Subset> subsets;
  int64_t n_values;

  const double* numbers_of(int64_t node) const { return &numbers[node * (kValues + n_values)]; }

  // The leaf that a row reaches from a node.
  template <class T>
  int32_t descend(int32_t node, const T* row) const {
    for (Link link; (link = links[node]).feature >= 0;) {
      const double value = row[link.feature];
      node = link.left + (link.subset >= 0
                              ? has_bit(subsets[link.subset].data(), bin_of_category(value))
                          : value != value ? link.gaps_go_right
                                           : value > numbers_of(node)[kThreshold]);
    }
    return node;
  }

  // Throws unless each path ends, and reads nothing out of range.
  void check(int64_t n_features) const;
};

struct Trees {
  explicit Trees(int64_t n_values = 1) : n_values(n_values) {}
  explicit Trees(TreesView view);

  int64_t size() const { return links.size(); }
  double* numbers_of(int64_t node) { return &numbers[node * (kValues + n_values)]; }
  TreesView view() const { return {links, numbers, subsets, n_values}; }

  int32_t add_leaves(int64_t n);
  // Replaces a leaf by the tree at `root`, as far as `is_kept` marks its splits, if given.
  void graft(int32_t leaf, TreesView from, int32_t root, span<const uint8_t> is_kept = {});

  Vector<Link> links;
  Vector<double> numbers;
  Vector<Subset> subsets;
  int64_t n_values;
};

struct Pruning {
  int64_t max_leaves;  // keeps the splits that best-first growth would have made
  double alpha;        // minimal cost-complexity pruning (Breiman and others, 1984)
};

// Each tree's nodes are together and in breadth-first order, whatever order they were grown in.
struct Forest {
  Trees trees;
  Vector<int64_t> starts;  // of each tree, and then the end
};

// Takes trees from any thread, prunes them, and puts them in order as soon as it can. So a forest
// is never held twice.
class ForestBuilder {
 public:
  ForestBuilder(int64_t n_trees, int64_t n_values, Pruning pruning, Monitor& monitor);

  void add(int64_t number, TreesView trees, int32_t root);
  Forest finish() { return std::move(forest_); }

 private:
  void append_pruned(TreesView trees, int32_t root);

  const Pruning pruning_;
  Monitor& monitor_;
  std::mutex mutex_;
  Forest forest_;
  std::vector<Trees> waiting_;
};

}  // namespace pyminer::tree

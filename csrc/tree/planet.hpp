// PLANET (Panda, Herbach, Basu and Bayardo, 2009): trees over rows that no one machine holds.
//
// In one pass, each partition sends its rows down the trees so far, and adds them to the histograms
// of the open leaves. The sums decide the next level. A leaf with few rows is finished by grow.hpp.
#pragma once

#include "tree/problem.hpp"

namespace pyminer::tree {

enum Stage : int64_t { kCandidates, kAllFeatures, kInMemory };

// The root of tree t is node t.
struct OpenLeaf {
  int64_t node, tree, depth;
  uint64_t seed;
  Stage stage;  // what it needs next
};

// For each open leaf, in turn: a histogram of its candidates, or of all features.
int64_t histogram_size(const Problem& problem, int64_t n_features, Stage stage);

// Adds to the histograms, and lowers extremes[2 * leaf] and [2 * leaf + 1] to the leaf's lowest
// target and to its highest, negated.
void count_level(const Features& rows, Targets targets, Bins bins, const Problem& problem,
                 TreesView trees, span<const OpenLeaf> leaves, span<double> histograms,
                 span<double> extremes, Monitor& monitor);

// Splits the leaves, and returns those that are open then.
Vector<OpenLeaf> split_level(Trees& trees, span<const OpenLeaf> leaves,
                             span<const double> histograms, span<const double> extremes, Bins bins,
                             const Problem& problem, Monitor& monitor);

// Row l of the result lists the rows that reach leaf l and are in its tree's bag.
Sets rows_of_leaves(const Features& rows, Targets targets, const Problem& problem, TreesView trees,
                    span<const OpenLeaf> leaves, Monitor& monitor);

// Subtrees that were finished in memory: the one at roots[i] replaces leaves[i].
struct Branches {
  span<const int64_t> leaves;
  TreesView trees;
  span<const int64_t> roots;
};

Forest assemble(TreesView tops, int64_t n_trees, span<const Branches> finished, Pruning pruning,
                Monitor& monitor);

}  // namespace pyminer::tree

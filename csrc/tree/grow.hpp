// Grows trees on rows in memory, depth-first and without recursion.
//
// A node costs one histogram update for each row and candidate feature. Where most features are
// candidates, only the smaller child is counted, and the larger is the difference. Many trees take
// a thread each. A few share the threads at their top, and then take one for each subtree.
#pragma once

#include "tree/problem.hpp"

namespace pyminer::tree {

// Where a subtree starts: at a root, or at a node that PLANET leaves to one machine.
struct Start {
  int64_t tree, depth;
  uint64_t seed;
  double root_weight;  // 0 at a root
  int64_t begin, end;  // the rows that reach it
};

// Returns one tree for each start. Sparse rows use no bins.
Forest grow(const MatrixView& matrix, Targets targets, Bins bins, const Problem& problem,
            span<const Start> starts, Pruning pruning, Monitor& monitor);

}  // namespace pyminer::tree

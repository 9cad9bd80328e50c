// Approximate personalised PageRank by pushes, and a sweep over it (Andersen, Chung and Lang,
// 2006).
//
// A push on the lazy walk leaves part of a node's residual with it. Here that push is repeated to
// its limit in one step: 1 - d of the residual settles, and d moves to the neighbours. Nodes are
// pushed first in, first out, until each residual is below eps * degree. Then each estimate is too
// low by at most eps * degree, and the pushes have read at most 1 / (eps (1 - d)) edges besides the
// seeds'. Degrees are measured in edges of average weight.
//
// The arrays over all nodes are made once and reused, so a query costs only what it touches.
#pragma once

#include <mutex>

#include "graph/sweep.hpp"

namespace pyminer::graph {

struct Swept {
  Vector<int32_t> nodes;  // the seeds, and then the other touched nodes by falling score
  Vector<double> scores;  // estimate over degree
  Vector<double> conductances;
};

class LocalSearch {
 public:
  // The lists must be undirected and without loops, and outlive this object.
  LocalSearch(AdjacencyView lists, double damping, double eps, Monitor& monitor);

  // The seeds must be distinct. Several threads may query at once.
  Swept query(span<const int32_t> seeds, int64_t max_size, Monitor& monitor);

 private:
  struct Cell {
    double residual;  // -0.0 until the node is touched
    double limit;
  };
  struct Workspace {
    Vector<Cell> cells;
    Vector<double> settled;
    Vector<uint8_t> is_inside;
  };

  Workspace borrow_workspace();
  template <bool kWeighted>
  Vector<int32_t> push(span<const int32_t> seeds, Workspace& workspace, Monitor& monitor) const;

  const double damping_, eps_;
  Vector<double> degrees_;
  CutGraph graph_;
  std::mutex mutex_;
  std::vector<Workspace> idle_;  // a query that is interrupted does not return its own
};

}  // namespace pyminer::graph

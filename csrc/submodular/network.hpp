// A graph whose edges are live or not in each of many worlds (Kempe, Kleinberg and Tardos 2003).
// Influence is then reachability over live edges.
//
// Under independent cascade each edge is live by itself. Under linear threshold each node has at
// most one live in-edge: the one whose share of [0, 1) holds the node's draw. A world is a 64-bit
// key, and its draws are hashes, so it takes no memory and gives the same answer when asked again.
// Probabilities are rounded to multiples of 2^-31.
#pragma once

#include "common/sparse.hpp"

namespace pyminer::submodular {

struct Diffusion {
  SetsView in_edges;                 // the sources of the edges into each node
  span<const double> probabilities;  // of those edges; or empty, and then
  double probability;                // of every edge; or negative, for 1 / in-degree
  bool is_threshold;
};

// The edges out of each node, or, to find who reaches it, those into it.
struct Network {
  static constexpr int kBlock = 16;  // edges drawn at once; the arrays have this many to spare
  static constexpr double kCertain = 0x1p31;

  struct Row {
    uint32_t begin;
    uint32_t highest;  // of its chances, under independent cascade
  };

  Network(const Diffusion& diffusion, bool is_reversed);
  int64_t n_nodes() const { return std::ssize(rows) - 1; }

  bool is_threshold, is_reversed;
  Vector<Row> rows;
  Vector<int32_t> ends;
  Vector<uint32_t> chances;  // out of kCertain; empty where each edge has its row's highest
  Vector<uint32_t> starts;   // under linear threshold, where each edge's share starts
};

}  // namespace pyminer::submodular

// node2vec: skip-gram on biased random walks, which are drawn as they are needed and never stored.
//
// Training goes in rounds of a few walks. Each walk copies the rows of its nodes and trains on its
// copies, in parallel with the others, and notes how its negative samples should move. Then the
// changes are added in the order of the walks, so the result does not depend on the thread count. A
// row that many walks of a round have changed takes only part of each change, since they all
// started from the same value.
#pragma once

#include "graph/walks.hpp"

namespace pyminer::graph {

struct EmbeddingOptions {
  int64_t n_components, window, epochs;
  double learning_rate;  // at the start; it falls in a line to almost zero
};

// Returns n_components values for each node: the mean of its rows as an input and as a target.
Vector<float> embed_nodes(AdjacencyView outgoing, const WalkOptions& walking,
                          const EmbeddingOptions& options, Monitor& monitor);

}  // namespace pyminer::graph

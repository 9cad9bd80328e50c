// The other side of complete bipartite subgraphs.
#pragma once

#include "graph/adjacency.hpp"

namespace pyminer::graph {

// Row i of the result lists, in ascending order, the neighbours that all nodes of groups[i] share.
// A group costs its shortest list, times a search in each of the others.
Sets common_neighbors(AdjacencyView lists, SetsView groups, Monitor& monitor);

}  // namespace pyminer::graph

// Triangles, in all or for each edge.
//
// Nodes are renumbered by falling degree, and each keeps its neighbours with lower numbers, of
// which it has at most sqrt(2m). A triangle is then found once, from its last node, by marking that
// node's list and looking through its neighbours' lists (Chiba and Nishizeki, 1985). Among the hubs
// those lists are dense, and counting holds them as bit sets. Time O(m^1.5), memory O(m).
#pragma once

#include "graph/adjacency.hpp"

namespace pyminer::graph {

// `both_ways` lists each edge from both ends. Loops and weights are ignored.
int64_t count_triangles(AdjacencyView both_ways, Monitor& monitor);

// Weighs each edge by the wanted triangles that hold it, and drops the edges that are in none.
//
// A weight of `both_ways` says where its edge points: 1 away from the list's node, 2 towards it,
// and 3 or no weight both ways. For a triangle u, v, w, bit (uv | uw << 2 | vw << 4) of `wanted`
// says whether it counts, which must not depend on the order of the three.
Adjacency weigh_by_triangles(AdjacencyView both_ways, uint64_t wanted, Monitor& monitor);

}  // namespace pyminer::graph

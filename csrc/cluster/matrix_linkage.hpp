// Any linkage, from the distances of a space.
//
// Single linkage is Prim's spanning tree, which keeps no distances. The others
// keep the lower triangle: 4 n^2 bytes. Each row knows its least entry and a bound on the rest, so
// it is searched again only if that entry has grown past the bound and might be the least of all.
// A merge rewrites one row and one column by the formulas of Lance and Williams. Time is about n^2.
//
// A clustroid is the member with the least sum of distances to the others, or the first such.
#pragma once

#include "cluster/dendrogram.hpp"
#include "cluster/spaces.hpp"

namespace pyminer::hierarchy {

// The linkage matrix, and for clustroid linkage the clustroid after each merge.
std::pair<Vector<double>, Vector<int64_t>> link_space(Space& space, Linkage linkage,
                                                      Monitor& monitor);

}  // namespace pyminer::hierarchy

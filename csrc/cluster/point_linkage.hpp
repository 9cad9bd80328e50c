// Single, Ward and centroid linkage of points, in linear memory. Equal points merge first.
//
// Single linkage is Boruvka's spanning tree: in each round, every component takes its shortest edge
// out. For the other two, each cluster watches its nearest older cluster, so a new one disturbs no
// other, and a heap yields the closest pair. That holds for centroids too, whose merges can bring
// clusters closer. Time is about n log n in few dimensions, and n^2 times the width in many.
#pragma once

#include "cluster/dendrogram.hpp"
#include "common/matrix.hpp"

namespace pyminer::hierarchy {

// Returns the linkage matrix. Cosine distances serve single linkage alone.
Vector<double> link_points(const MatrixView& matrix, Linkage linkage, bool by_cosine,
                           Monitor& monitor);

}  // namespace pyminer::hierarchy

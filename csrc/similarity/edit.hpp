// An index of strings, held as code points, under the Levenshtein distance. It misses nothing.
//
// Each string is cut into more pieces than the radius, and band i holds piece i with the string's
// length. An edit spoils at most one piece, so a match has an intact piece in any radius + 1 bands,
// at nearly the same place. A query looks those up, in the bands where they are rarest.
// Candidates pass a test on their characters, and then the diagonal method: O(radius * length).
#pragma once

#include "similarity/index.hpp"

namespace pyminer::similarity {

// With no pieces, the index is scanned.
std::unique_ptr<Index> edit_index(Items strings, double radius, int n_pieces, Monitor& monitor);

}  // namespace pyminer::similarity

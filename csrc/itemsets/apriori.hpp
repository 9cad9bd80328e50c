// The two steps of a pass of A-Priori (Agrawal and Srikant, 1994): propose sets, and count them.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// The sets of up to max_len items whose subsets with one item fewer are all among `sets`. These
// must be sorted by length and then by items, as the result is. A hash that collides can let in a
// spare candidate, but lose none.
Sets next_candidates(SetsView sets, int64_t max_len, Monitor& monitor);

// Adds to counts[c] the number of ranked baskets that hold candidate c.
//
// Candidates with the same first item share its projection, as one bit set for each item, so one
// instruction tests hundreds of baskets. Neighbours that start alike share those intersections.
void count_candidates(SetsView baskets, int64_t n_items, SetsView candidates, span<int64_t> counts,
                      Monitor& monitor);

// Row b of the result lists the candidates that basket b holds.
Sets match_candidates(SetsView baskets, int64_t n_items, SetsView candidates, Monitor& monitor);

}  // namespace pyminer::itemsets

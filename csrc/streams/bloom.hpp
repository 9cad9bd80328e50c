// A blocked Bloom filter. Each row of the grid is one cache line of eight words. A probe picks a
// row and sets one bit in each of its words, which is a single vector operation. One probe serves
// error rates down to about 0.1%. Below that, uneven loads make a single row wasteful, so an item
// takes several probes, and their error rates multiply.
#pragma once

#include "streams/grid.hpp"

namespace pyminer::streams {

extern const Method kBloom;

// Returns whether the item was certainly new.
bool bloom_add(const Grid& grid, uint64_t hash);
bool bloom_contains(const Grid& grid, uint64_t hash);

struct BloomLoad {
  double probe_error;  // the chance that a random probe finds all its bits set
  double share_set;    // of all bits
};
BloomLoad bloom_load(const Grid& grid);

}  // namespace pyminer::streams

// An index of bit strings, held as 64-bit words, under the Hamming distance. Each band's key is a
// hash of the bits under that band's mask.
#pragma once

#include "similarity/index.hpp"

namespace pyminer::similarity {

// `masks` is bands x width, and `width` counts words.
std::unique_ptr<Index> hamming_index(Items codes, int64_t width, double radius,
                                     span<const uint64_t> masks, Monitor& monitor);

}  // namespace pyminer::similarity

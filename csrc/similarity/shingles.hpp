// The shingles of texts: a 64-bit hash for each window of k units, in order and with repeats.
// A text with fewer than k units is one shingle, and a text without any has none.
// One pass counts and a second one writes, so the result is never copied.
#pragma once

#include "similarity/text.hpp"

namespace pyminer::similarity {

Ragged<int64_t> shingle(StringsView texts, int64_t k, const TextOptions& options, Monitor& monitor);

// The hash of each whole string.
Vector<int64_t> hash_strings(StringsView strings, Monitor& monitor);

}  // namespace pyminer::similarity

// Labels to dense numbers. The numbers follow the sorted order of the labels, so they depend
// neither on the order of the rows nor on the thread count. Linear time.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::data {

template <class Distinct>
struct Encoded {
  Vector<int32_t> codes;
  Distinct labels;  // ascending; the label of value i is labels[codes[i]]
};

Encoded<Vector<int64_t>> encode(span<const int64_t> values, Monitor& monitor);
Encoded<Vector<int64_t>> encode(span<const int32_t> values, Monitor& monitor);
// Sorted by bytes, which for UTF-8 is Python's order of str.
Encoded<Strings> encode(StringsView values, Monitor& monitor);

// Mixes the hash of each value into hashes[i].
void hash_into(span<const int64_t> values, span<uint64_t> hashes);
void hash_into(StringsView values, span<uint64_t> hashes);

}  // namespace pyminer::data

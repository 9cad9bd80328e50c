#include "similarity/bands.hpp"

#include <numeric>

#include "common/sparse.hpp"

namespace pyminer::similarity {

Band::Band(span<const uint32_t> keys, span<const int32_t> rows, int64_t n_rows) {
  require(keys.size() < UINT32_MAX, "a band has more than 2**32 entries");
  row_bits_ = std::bit_width(uint64_t(n_rows));
  // Small bands can afford emptier buckets, which are quicker to read.
  const int bucket_bits = std::bit_width(keys.size() / (keys.size() < 1 << 16 ? 1 : 8));
  bucket_shift_ = 32 - bucket_bits;
  // Shifted by one, the starts serve as write positions and end up in their place.
  starts_.assign((size_t{1} << bucket_bits) + 2, 0);
  for (const uint32_t key : keys) ++starts_[bucket_of(key) + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(keys.size());
  uint32_t* __restrict next = starts_.data() + 1, * __restrict entries = entries_.data();
  const int shift = bucket_shift_, row_bits = row_bits_;
  for (size_t at = 0; at < keys.size(); ++at) {
    if (at + 16 < keys.size()) simd::prefetch(entries + next[uint64_t{keys[at + 16]} >> shift]);
    const uint32_t row = rows.empty() ? at : rows[at];
    entries[next[uint64_t{keys[at]} >> shift]++] = keys[at] << row_bits | row;
  }
}

}  // namespace pyminer::similarity

// One band of an index: the rows that have each 32-bit key, in about five bytes per entry.
//
// A counting sort puts entries into buckets by the high bits of their key. An entry holds its row,
// and in its remaining bits the low bits of the key. So a look-up costs two cache misses, finds
// every row with that key, and about one in 2^30 of the others.
#pragma once

#include <bit>

#include "common/simd.hpp"

namespace pyminer::similarity {

class Band {
 public:
  Band() = default;
  // Entry e is for rows[e], which ascend, or for row e if there are none.
  Band(span<const uint32_t> keys, span<const int32_t> rows, int64_t n_rows);

  void prefetch(uint32_t key) const { simd::prefetch(&starts_[bucket_of(key)]); }
  span<const uint32_t> bucket(uint32_t key) const {
    const uint32_t* start = &starts_[bucket_of(key)];
    return {entries_.data() + start[0], start[1] - start[0]};
  }

  int32_t row_of(uint32_t entry) const { return entry & row_mask(); }

  // Calls visit(row) for the rows above `after` that have the key, until it returns false.
  template <class Visit>
  void each(uint32_t key, int32_t after, Visit visit) const {
    const span<const uint32_t> entries = bucket(key);
    const uint32_t mask = row_mask(), tag = key << row_bits_;
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      const int32_t row = *entry & mask;
      if (row <= after || ((*entry & ~mask) == tag && !visit(row))) return;
    }
  }

  // Like `each`, but first drops the bucket's rows that are gone. Only `sweep` may follow it.
  template <class Visit>
  void sweep(uint32_t key, span<const uint8_t> is_open, Visit visit) {
    const uint32_t mask = row_mask(), tag = key << row_bits_;
    const uint32_t begin = starts_[bucket_of(key)], end = starts_[bucket_of(key) + 1];
    uint32_t kept = begin;
    for (uint32_t at = begin; at < end && entries_[at] != kEnd; ++at) {
      const uint32_t entry = entries_[at];
      if (!is_open[entry & mask]) continue;
      entries_[kept++] = entry;
      if ((entry & ~mask) == tag) visit(int32_t(entry & mask));
    }
    if (kept < end) entries_[kept] = kEnd;
  }

 private:
  static constexpr uint32_t kEnd = UINT32_MAX;  // no row has all its bits set

  uint32_t row_mask() const { return (uint32_t{1} << row_bits_) - 1; }
  size_t bucket_of(uint32_t key) const { return uint64_t{key} >> bucket_shift_; }

  int row_bits_ = 0, bucket_shift_ = 32;
  Vector<uint32_t> starts_, entries_;
};

}  // namespace pyminer::similarity

// Counters for a bounded set of hashes, kept in the order of their arrival.
#pragma once

#include "common/hash.hpp"

namespace pyminer::streams {

template <class Entry>
class Tally {
 public:
  // At most a quarter of the slots fill, so nearly every search ends at its first.
  explicit Tally(size_t capacity) : slots_(std::bit_ceil(4 * capacity), 0), capacity_(capacity) {
    entries.reserve(capacity);
  }

  // The slot of a hash: one more than the position of its entry, or 0 where it would go.
  uint32_t& slot_of(uint64_t hash) {
    const size_t mask = slots_.size() - 1;
    size_t at = hash & mask;
    while (slots_[at] != 0 && entries[slots_[at] - 1].hash != hash) at = (at + 1) & mask;
    return slots_[at];
  }

  void insert(uint32_t& slot, const Entry& entry) {
    entries.push_back(entry);
    slot = static_cast<uint32_t>(entries.size());
  }

  // Call this after removing entries.
  void reindex() {
    std::fill(slots_.begin(), slots_.end(), 0);
    for (uint32_t at = 0; at < entries.size(); ++at) slot_of(entries[at].hash) = at + 1;
  }

  int64_t nbytes() const { return slots_.size() * 4 + capacity_ * sizeof(Entry); }

  Vector<Entry> entries;

 private:
  Vector<uint32_t> slots_;
  size_t capacity_;
};

}  // namespace pyminer::streams

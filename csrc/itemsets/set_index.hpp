// Finds an itemset's row in a table of distinct ones.
//
// A set's hash is the sum of its items' hashes, so a subset's hash is a subtraction away. No two
// sets of the table share a hash, so a set that is known to be there needs no comparison.
#pragma once

#include "common/hash.hpp"
#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

class SetIndex {
 public:
  // The sets must outlive the index.
  SetIndex(SetsView sets, Monitor& monitor);

  uint64_t hash_of(int32_t item) const { return hash_integer(item, seed_); }
  uint64_t hash_of(span<const int32_t> set) const {
    uint64_t sum = 0;
    for (const int32_t item : set) sum += hash_of(item);
    return sum;
  }

  // The row with this hash, or -1.
  int64_t row_of(uint64_t hash) const { return slots_[slot_of(hash)].row; }
  // The same for a subset of a set in the table, which must be there too.
  int64_t row_of_subset(uint64_t hash) const {
    const int64_t row = row_of(hash);
    require(row >= 0, "a subset of a frequent itemset is missing");
    return row;
  }

  // The row of each ascending set, or -1.
  Vector<int64_t> find(SetsView queries, Monitor& monitor) const;

 private:
  struct Slot {
    uint64_t hash;
    int64_t row;
  };

  size_t slot_of(uint64_t hash) const {
    size_t at = scale_to(hash, slots_.size());
    while (slots_[at].row >= 0 && slots_[at].hash != hash) at = at + 1 < slots_.size() ? at + 1 : 0;
    return at;
  }

  bool try_to_fill(Monitor& monitor);

  SetsView sets_;
  uint64_t seed_ = 0;
  Vector<Slot> slots_;
};

// For all frequent itemsets: 1 for each that is closed, or maximal.
Vector<uint8_t> mark_kind(SetsView sets, span<const int64_t> counts, Kind kind, Monitor& monitor);

}  // namespace pyminer::itemsets

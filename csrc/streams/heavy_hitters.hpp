// The most frequent items, by Space-Saving with evictions in bulk.
//
// `floor` bounds the count of every item that has no counter. A new item starts from it, and keeps
// it as its error, so that count - error <= truth <= count. When the counters run out, the floor
// rises to their median and the lower half goes. Each rise is paid for by half of the counters,
// so floor <= 2 * total / capacity, also after merges. The cost is constant per item, amortised.
#pragma once

#include "streams/items.hpp"
#include "streams/tally.hpp"

namespace pyminer::streams {

struct Hitter {
  uint64_t hash;
  int64_t count, error;
  int64_t origin;  // where the caller finds the item itself; ascending
};

class HeavyHitters {
 public:
  HeavyHitters(int64_t capacity, int64_t floor, const Hitter* hitters, int64_t n_hitters);

  // Returns whether the item got a new counter.
  bool add(uint64_t hash, int64_t count, int64_t origin);
  // Row r has the origin first_origin + r. Missing rows are skipped.
  void add_all(const uint64_t* hashes, const int64_t* counts, int64_t n, int64_t first_origin);
  // Its counter c has the origin first_origin + c.
  void merge(HeavyHitters& other, int64_t first_origin);

  Hitter* hitters() { return tally_.entries.data(); }
  int64_t size() const { return std::ssize(tally_.entries); }
  int64_t nbytes() const { return tally_.nbytes(); }

  const int64_t capacity;
  int64_t floor;

 private:
  void evict();
  int64_t find_new_floor() const;

  Tally<Hitter> tally_;
};

}  // namespace pyminer::streams

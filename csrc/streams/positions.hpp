// The AMS estimator of any moment, on a stream of unknown length.
//
// A reservoir holds a uniform sample of the stream's positions. For each it knows c, how often the
// item there has occurred from that position on. Then n * (c^k - (c - 1)^k) is an unbiased estimate
// of the k-th moment. Samples of one item share a counter, so an item costs one look-up.
#pragma once

#include "streams/items.hpp"
#include "streams/tally.hpp"

namespace pyminer::streams {

class SampledPositions {
 public:
  // Resumes after `n_seen` items, from what `read` wrote.
  SampledPositions(int64_t capacity, uint64_t seed, int64_t n_seen, const uint64_t* hashes,
                   const int64_t* counts, int64_t n_samples);

  void add(uint64_t hash);
  void add_all(const uint64_t* hashes, int64_t n);  // skips missing rows
  // Writes the hash and c of each sample.
  void read(uint64_t* hashes, int64_t* counts);

  int64_t size() const { return std::ssize(samples_); }
  int64_t nbytes() const { return tally_.nbytes() + capacity * sizeof(Sample); }

  const int64_t capacity;

 private:
  struct Running {
    uint64_t hash;
    int64_t count;
  };
  struct Sample {
    uint64_t hash;
    int64_t before;  // the item's running count just before this position
  };

  Running& running(uint64_t hash);
  void forget_unsampled();

  const uint64_t seed_;
  int64_t n_seen_;
  Tally<Running> tally_;
  Vector<Sample> samples_;
};

}  // namespace pyminer::streams

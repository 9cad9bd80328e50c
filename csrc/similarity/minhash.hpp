// MinHash signatures: slot j holds the least value that any token of the set has for that slot.
//
// Each token ranks the k slots by one of a few random permutations, with both its slots and its
// ranks rotated at random, and random low bits break ties. In any one slot the values of the tokens
// are independent and alike, so two sets agree there with probability J. Across slots, each token
// takes each rank once, which spreads the wins evenly: for sets of up to about k tokens the
// variance is half that of independent hashes.
//
// A small set costs a vector load, add, xor and min per 16 slots and token. In a large set only the
// lowest ranks can win, so visiting those gives the same signature in O(n + k log k).
#pragma once

#include "similarity/items.hpp"

namespace pyminer::similarity {

class MinHasher {
 public:
  struct Scratch {
    Vector<uint32_t> starts, turns, lows;  // of each token
    Vector<uint32_t> firsts, best, signature;
  };

  MinHasher(int64_t n_hashes, uint64_t seed);

  // Tokens may repeat. All slots of an empty set hold 2^32 - 1.
  span<const uint32_t> sign(span<const int64_t> tokens, Scratch& scratch) const;
  uint32_t band_key(span<const uint32_t> signature, int band, int rows) const;

 private:
  bool sign_by_ranks(int64_t n, Scratch& scratch) const;
  template <int kVectors>
  void sign_slots(int64_t first, int64_t n, Scratch& scratch) const;

  struct Ranked {
    uint32_t position, value;
  };

  int64_t n_hashes_, n_padded_, stride_;
  uint32_t step_, low_mask_;  // rank r has a value from r * step on
  uint64_t salt_;
  Vector<uint32_t> values_;  // each permutation twice over
  Vector<Ranked> ranked_;    // where its ranks are in there, also twice over
  Vector<uint64_t> factors_;
};

// n_sets x n_hashes
Vector<uint32_t> signatures(Items sets, int64_t n_hashes, uint64_t seed, Monitor& monitor);
// bands x n_sets
Vector<uint32_t> band_keys(Items sets, int bands, int rows, uint64_t seed, Monitor& monitor);

}  // namespace pyminer::similarity

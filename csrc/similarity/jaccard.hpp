// Indexes of sets of 64-bit tokens, under the exact Jaccard measure. An empty set matches nothing.
//
// Candidates come from bands of MinHash signatures, or from prefix filtering, which misses nothing:
// with all tokens in one order, rare ones first, two sets that share c tokens share one among the
// first size - c + 1 of each.
#pragma once

#include "similarity/index.hpp"

namespace pyminer::similarity {

// Which pairs match. Each ratio is one division, so a decimal limit is met exactly.
struct JaccardLimit {
  double radius;
  bool by_similarity;  // the "distance" is then minus the similarity

  double distance(int64_t common, int64_t either) const {
    return double(by_similarity ? -common : either - common) / double(either);
  }
  // The fewest tokens that a set of this size shares with any match.
  int64_t fewest_common(int64_t size) const;
};

// `keys` are the sets' band_keys if they are known, and must then outlive the index.
std::unique_ptr<Index> minhash_index(Items sets, JaccardLimit limit, int bands, int rows,
                                     uint64_t seed, span<const uint32_t> keys, Monitor& monitor);
std::unique_ptr<Index> prefix_index(Items sets, JaccardLimit limit, Monitor& monitor);

// Sets that share a template crowd the same keys without matching. If prefixes avoid that and fit
// in memory, this returns an index of them that finds the same matches. It needs the known keys.
std::unique_ptr<Index> relieved(const Index& index, Monitor& monitor);

// Each row without its repeats, in order of first appearance.
Ragged<int64_t> distinct_tokens(Items sets, Monitor& monitor);

}  // namespace pyminer::similarity

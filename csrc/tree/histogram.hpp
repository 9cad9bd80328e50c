// The inner loop of tree growth: the stats of each bin of some features.
#pragma once

#include "common/simd.hpp"
#include "tree/problem.hpp"

namespace pyminer::tree {

// Adds the samples to one histogram of kBins stats for each of `features`, or for all if it is
// empty.
template <bool kPair>
inline void add_to_histograms(Layout<kPair> layout, span<const Sample> samples, const uint8_t* bins,
                              int64_t n_features, span<const int32_t> features,
                              double* histograms) {
  constexpr size_t kAhead = 12;
  const int64_t width = layout.size(), stride = kBins * width, n_chosen = features.size();
  for (size_t at = 0; at < samples.size(); ++at) {
    const uint8_t* ahead =
        bins + samples[std::min(at + kAhead, samples.size() - 1)].row * n_features;
    simd::prefetch(ahead);
    simd::prefetch(ahead + n_features - 1);
    const Sample sample = samples[at];
    const uint8_t* __restrict row = bins + sample.row * n_features;
    if (n_chosen == 0) {
#pragma GCC unroll 4
      for (int64_t feature = 0; feature < n_features; ++feature) {
        layout.add(histograms + feature * stride + row[feature] * width, sample);
      }
    } else {
      for (int64_t slot = 0; slot < n_chosen; ++slot) {
        layout.add(histograms + slot * stride + row[features[slot]] * width, sample);
      }
    }
  }
}

}  // namespace pyminer::tree

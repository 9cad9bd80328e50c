// The search at the heart of an auction, without a branch on any score.
#pragma once

#include "common/simd/lanes.hpp"

namespace pyminer::ads {

inline constexpr int kAbreast = 8;

// Combines the lanes by halves.
template <class Lanes, class Combine>
[[gnu::always_inline]] inline double fold(Lanes lanes, Combine combine) {
  constexpr int kHalf = sizeof lanes / sizeof(double) / 2;
  if constexpr (kHalf == 1) {
    return combine(lanes[0], lanes[1]);
  } else if constexpr (kHalf == 2) {
    return fold(combine(__builtin_shufflevector(lanes, lanes, 0, 1),
                        __builtin_shufflevector(lanes, lanes, 2, 3)),
                combine);
  } else {
    return fold(combine(__builtin_shufflevector(lanes, lanes, 0, 1, 2, 3),
                        __builtin_shufflevector(lanes, lanes, 4, 5, 6, 7)),
                combine);
  }
}

// The first i in [begin, end) with the highest values[i] * weights[owners[i]], or -1 if none is
// positive. It reads up to kAbreast values and owners past the end, which must be valid.
[[gnu::always_inline]] inline int32_t best_product(const double* values, const int32_t* owners,
                                                   const double* weights, int32_t begin,
                                                   int32_t end) {
  using Doubles = simd::Register<double>;
  constexpr int kLanes = simd::kLanes<double>;
  static constexpr double kSteps[] = {0, 1, 2, 3, 4, 5, 6, 7};
  Doubles tops = {}, places = tops - 1, here = load_unaligned<Doubles>(kSteps) + double(begin);
  int64_t first = begin;
  do {
#pragma GCC unroll 4
    for (int part = 0; part < kAbreast / kLanes; ++part, first += kLanes, here += kLanes) {
      const Doubles gathered = [&]<size_t... k>(std::index_sequence<k...>) {
        return Doubles{weights[uint32_t(owners[first + k])]...};
      }(std::make_index_sequence<kLanes>{});
      const Doubles own = here < double(end) ? load_unaligned<Doubles>(values + first) : Doubles{};
      const Doubles scores = own * gathered;
      places = scores > tops ? here : places;
      tops = scores > tops ? scores : tops;
    }
  } while (first < end);
  const double top = fold(tops, [](auto a, auto b) { return a > b ? a : b; });
  places = tops == top ? places : Doubles{} + 0x1p40;
  return int32_t(fold(places, [](auto a, auto b) { return a < b ? a : b; }));
}

}  // namespace pyminer::ads

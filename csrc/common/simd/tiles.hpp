// Square tiles of registers, and products of 16-bit numbers.
#pragma once

#include <cstring>

#include "common/simd/lanes.hpp"

namespace pyminer::simd {

template <class V, class T>
[[gnu::always_inline]] inline V load_as(const T* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V, class T>
[[gnu::always_inline]] inline void store_at(T* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

// Each lane holds two signed 16-bit numbers. Multiplies them pairwise, and adds the two products.
inline Register<int32_t> multiply_pairs(Register<int32_t> a, Register<int32_t> b) {
#if defined(__AVX512BW__)
  return Register<int32_t>(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Register<int32_t>(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
  return Register<int32_t>(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  return (a >> 16) * (b >> 16) + (a << 16 >> 16) * (b << 16 >> 16);
#endif
}

// Swaps the corners of each block of 2 * kStep lanes, then does the same for smaller blocks.
template <size_t kStep, class V, size_t... kLane>
[[gnu::always_inline]] inline void swap_corners(V* rows, std::index_sequence<kLane...> lanes) {
  constexpr size_t kSize = sizeof...(kLane);
#pragma GCC unroll 16
  for (size_t row = 0; row < kSize; ++row) {
    if (row & kStep) continue;
    const V a = rows[row], b = rows[row + kStep];
    rows[row] = __builtin_shufflevector(a, b, (kLane & kStep ? kSize + kLane - kStep : kLane)...);
    rows[row + kStep] =
        __builtin_shufflevector(a, b, (kLane & kStep ? kSize + kLane : kLane + kStep)...);
  }
  if constexpr (kStep > 1) swap_corners<kStep / 2>(rows, lanes);
}

template <class V, size_t kSize>
[[gnu::always_inline]] inline void transpose(V (&rows)[kSize]) {
  swap_corners<kSize / 2>(rows, std::make_index_sequence<kSize>{});
}

}  // namespace pyminer::simd

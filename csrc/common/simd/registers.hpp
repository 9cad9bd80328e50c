// Whole registers of any number type. Only multiply_add and sum_lanes differ between instruction
// sets, within rounding.
#pragma once

#include "common/simd/lanes.hpp"

namespace pyminer::simd::registers {

template <class T>
inline Register<T> load(const T* from) {
  Register<T> values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

template <class V>
inline void store(void* to, V values) {
  std::memcpy(to, &values, sizeof values);
}

template <class T>
inline Register<T> repeat(T value) {
  return value - Register<T>{};
}

inline Register<double> load_doubles(const double* from) { return load(from); }
inline Register<double> load_doubles(const float* from) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(from));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return Register<double>{from[0], from[1]};
#endif
}

template <class V>
inline V multiply_add(V a, V b, V c) {
  [[maybe_unused]] constexpr bool kSingle = sizeof a[0] == 4;
#if defined(__AVX512F__)
  if constexpr (sizeof a == 64 && kSingle) return _mm512_fmadd_ps(a, b, c);
  if constexpr (sizeof a == 64 && !kSingle) return _mm512_fmadd_pd(a, b, c);
#endif
#if defined(__AVX2__)
  if constexpr (sizeof a == 32 && kSingle) return _mm256_fmadd_ps(a, b, c);
  if constexpr (sizeof a == 32 && !kSingle) return _mm256_fmadd_pd(a, b, c);
#endif
  return a * b + c;
}

inline double sum_lanes(Register<double> v) {
#if defined(__AVX512F__)
  const auto four =
      __builtin_shufflevector(v, v, 0, 1, 2, 3) + __builtin_shufflevector(v, v, 4, 5, 6, 7);
#elif defined(__AVX2__)
  const auto four = v;
#endif
#if defined(__AVX2__)
  const auto two =
      __builtin_shufflevector(four, four, 0, 1) + __builtin_shufflevector(four, four, 2, 3);
#else
  const auto two = v;
#endif
  return two[0] + two[1];
}

template <class V>
inline V smaller(V a, V b) {
  return a < b ? a : b;
}

// It is b where a is NaN.
template <class V>
inline V larger(V a, V b) {
  return a > b ? a : b;
}

}  // namespace pyminer::simd::registers

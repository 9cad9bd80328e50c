// Registers of floats for latent factors. Sums and fused products differ between instruction sets
// within rounding.
#pragma once

#include "common/simd/lanes.hpp"

namespace pyminer::simd::factors {

using Floats = Register<float>;
using Two [[gnu::vector_size(8)]] = float;
using Four [[gnu::vector_size(16)]] = float;
inline constexpr int kWidth = kLanes<float>;

inline Floats load(const float* from) { return load_unaligned<Floats>(from); }
inline void store(float* to, Floats values) { std::memcpy(to, &values, sizeof values); }
inline Floats repeat(float value) { return value - Floats{}; }

inline Floats multiply_add(Floats a, Floats b, Floats c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#else
  return a * b + c;
#endif
}

inline Four fold(Floats v) {
#if defined(__AVX512F__)
  const auto eight = __builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                     __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15);
#elif defined(__AVX2__)
  const Floats eight = v;
#else
  return v;
#endif
#if defined(__AVX2__)
  return __builtin_shufflevector(eight, eight, 0, 1, 2, 3) +
         __builtin_shufflevector(eight, eight, 4, 5, 6, 7);
#endif
}

// The sums of neighbouring lanes of a, then of b.
inline Four add_pairs(Four a, Four b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

inline float sum(Floats values) {
  const Four four = fold(values);
  const Four two = four + __builtin_shufflevector(four, four, 2, 3, 2, 3);
  return two[0] + two[1];
}

inline Four sums(Floats a, Floats b, Floats c, Floats d) {
  return add_pairs(add_pairs(fold(a), fold(b)), add_pairs(fold(c), fold(d)));
}

// Bit i is set where a[i] > b[i].
inline uint32_t bits_above(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(a > b));
#elif defined(__x86_64__)
  return _mm_movemask_ps(__m128(a > b));
#else
  uint32_t bits = 0;
  for (int lane = 0; lane < kWidth; ++lane) bits |= uint32_t{a[lane] > b[lane]} << lane;
  return bits;
#endif
}

// While it lives, this thread rounds subnormal results to zero. Factors that decay would otherwise
// take a hundred cycles an operation on some processors.
class [[maybe_unused]] NoSubnormals {
#if defined(__x86_64__)
 public:
  NoSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~NoSubnormals() { _mm_setcsr(saved_); }

 private:
  const unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace pyminer::simd::factors

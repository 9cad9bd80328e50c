// Vectors as wide as the registers of this instruction set, and masks of their lanes.
#pragma once

#include "common/hash.hpp"
#include "common/simd.hpp"
#include "common/simd/width.hpp"

namespace pyminer::simd {

template <class T>
using Register [[gnu::vector_size(kRegisterBytes)]] = T;

// Bit i is set where a[i] < b[i].
inline uint32_t bits_below(Register<uint32_t> a, Register<uint32_t> b) {
#if defined(__AVX512F__)
  return _mm512_cmplt_epu32_mask(__m512i(a), __m512i(b));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(a < b));
#elif defined(__x86_64__)
  return _mm_movemask_ps(__m128(a < b));
#else
  uint32_t bits = 0;
  for (int lane = 0; lane < kLanes<uint32_t>; ++lane) bits |= uint32_t{a[lane] < b[lane]} << lane;
  return bits;
#endif
}

// Writes first + i for each bit i of 16 that is set, and counts them. It may write all 16 places.
inline int list_bits(uint32_t bits, uint32_t first, uint32_t* out) {
#if defined(__AVX512F__)
  const Register<uint32_t> steps = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(bits, __m512i(steps + first)));
  return std::popcount(bits);
#else
  int count = 0;
  for (; bits != 0; bits &= bits - 1) out[count++] = first + std::countr_zero(bits);
  return count;
#endif
}

using NumbersOfDoubles [[gnu::vector_size(kRegisterBytes / 2)]] = int32_t;

// Writes the values and the numbers of the lanes where `test` is positive, and counts them. It may
// write as many places as there are lanes.
inline int keep_positive(Register<double> test, Register<double> values, NumbersOfDoubles numbers,
                         double* kept_values, int32_t* kept_numbers) {
#if defined(__AVX512F__)
  const __mmask8 bits = _mm512_cmp_pd_mask(test, _mm512_setzero_pd(), _CMP_GT_OQ);
  _mm512_storeu_pd(kept_values, _mm512_maskz_compress_pd(bits, values));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(kept_numbers),
                      _mm256_maskz_compress_epi32(bits, __m256i(numbers)));
  return std::popcount(bits);
#else
  int count = 0;
  for (int lane = 0; lane < kLanes<double>; ++lane) {
    kept_values[count] = values[lane];
    kept_numbers[count] = numbers[lane];
    count += test[lane] > 0;
  }
  return count;
#endif
}

}  // namespace pyminer::simd

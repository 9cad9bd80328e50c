// Intrinsics live here and in common/simd/ alone.
// Each function gives the same result on every instruction set.
#pragma once

#if defined(__x86_64__)
#include <emmintrin.h>
#endif
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include <bit>

#include "common/vector.hpp"

namespace pyminer::simd {

// Tells the processor that this thread is waiting for another.
inline void pause() {
#if defined(__x86_64__)
  _mm_pause();
#endif
}

inline void prefetch(const void* address) { __builtin_prefetch(address); }

// Bit i is set where low <= bytes[i] <= high, for 64 bytes.
inline uint64_t bytes_between(const char* bytes, uint8_t low, uint8_t high) {
  const char width = static_cast<char>(high - low);
  uint64_t bits = 0;
#if defined(__AVX512BW__)
  const __m512i above = _mm512_sub_epi8(_mm512_loadu_si512(bytes), _mm512_set1_epi8(low));
  bits = _mm512_cmple_epu8_mask(above, _mm512_set1_epi8(width));
#elif defined(__AVX2__)
  for (int at = 0; at < 64; at += 32) {
    const __m256i above = _mm256_sub_epi8(
        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + at)), _mm256_set1_epi8(low));
    const __m256i inside =
        _mm256_cmpeq_epi8(_mm256_min_epu8(above, _mm256_set1_epi8(width)), above);
    bits |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(inside))} << at;
  }
#elif defined(__x86_64__)
  for (int at = 0; at < 64; at += 16) {
    const __m128i above = _mm_sub_epi8(
        _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at)), _mm_set1_epi8(low));
    const __m128i inside = _mm_cmpeq_epi8(_mm_min_epu8(above, _mm_set1_epi8(width)), above);
    bits |= uint64_t{static_cast<uint32_t>(_mm_movemask_epi8(inside))} << at;
  }
#else
  for (int at = 0; at < 64; ++at) {
    bits |= uint64_t{uint8_t(bytes[at] - low) <= uint8_t(width)} << at;
  }
#endif
  return bits;
}

inline uint64_t bytes_equal(const char* bytes, uint8_t value) {
  return bytes_between(bytes, value, value);
}

// Bit i is set where values[i] > bound, for 16 values.
inline uint16_t lanes_above(const int32_t* values, int32_t bound) {
  uint16_t bits = 0;
#if defined(__AVX512F__)
  bits = _mm512_cmpgt_epi32_mask(_mm512_loadu_si512(values), _mm512_set1_epi32(bound));
#elif defined(__x86_64__)
  const auto above = [&](int at) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(values + at));
    return _mm_cmpgt_epi32(some, _mm_set1_epi32(bound));
  };
  bits = _mm_movemask_epi8(
      _mm_packs_epi16(_mm_packs_epi32(above(0), above(4)), _mm_packs_epi32(above(8), above(12))));
#else
  for (int at = 0; at < 16; ++at) bits |= (values[at] > bound) << at;
#endif
  return bits;
}

// Bit sets are padded to a multiple of this many words.
inline constexpr int64_t kBlockWords = 8;
// About how many cycles count_common takes for a block, for choices between methods.
#if defined(__AVX512VPOPCNTDQ__)
inline constexpr double kBlockCycles = 1.5;
#elif defined(__AVX2__)
inline constexpr double kBlockCycles = 5;
#else
inline constexpr double kBlockCycles = 25;
#endif

// Writes a & b to `out`, and counts its bits. Those of word w count 2^shifts[w] each, if given.
template <bool kShifted>
inline int64_t count_common(const uint64_t* a, const uint64_t* b, uint64_t* out, int64_t n_words,
                            const uint64_t* shifts) {
#if defined(__AVX512VPOPCNTDQ__)
  __m512i sum = _mm512_setzero_si512();
  for (int64_t at = 0; at < n_words; at += 8) {
    const __m512i both = _mm512_loadu_si512(a + at) & _mm512_loadu_si512(b + at);
    _mm512_storeu_si512(out + at, both);
    const __m512i counts = _mm512_popcnt_epi64(both);
    sum += kShifted ? counts << _mm512_loadu_si512(shifts + at) : counts;
  }
  const auto four =
      __builtin_shufflevector(sum, sum, 0, 1, 2, 3) + __builtin_shufflevector(sum, sum, 4, 5, 6, 7);
  const auto two =
      __builtin_shufflevector(four, four, 0, 1) + __builtin_shufflevector(four, four, 2, 3);
  return two[0] + two[1];
#elif defined(__AVX2__)
  const auto load = [](const uint64_t* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  };
  const __m256i nibble = _mm256_set1_epi8(15);
  const __m256i bits_in =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  __m256i sum = _mm256_setzero_si256();
  for (int64_t at = 0; at < n_words; at += 4) {
    const __m256i both = load(a + at) & load(b + at);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + at), both);
    const __m256i per_byte =
        _mm256_add_epi8(_mm256_shuffle_epi8(bits_in, both & nibble),
                        _mm256_shuffle_epi8(bits_in, _mm256_srli_epi16(both, 4) & nibble));
    const __m256i counts = _mm256_sad_epu8(per_byte, _mm256_setzero_si256());
    sum += kShifted ? _mm256_sllv_epi64(counts, load(shifts + at)) : counts;
  }
  return sum[0] + sum[1] + sum[2] + sum[3];
#else
  int64_t sum = 0;
  for (int64_t at = 0; at < n_words; ++at) {
    out[at] = a[at] & b[at];
    sum += int64_t{std::popcount(out[at])} << (kShifted ? shifts[at] : 0);
  }
  return sum;
#endif
}

}  // namespace pyminer::simd

// A cache line of eight words, with one bit picked in each: the unit of a blocked Bloom filter.
// Word w's bit is given by bits 16 + 6w to 21 + 6w of `picks`. Blocks are 64-byte aligned.
#pragma once

#include "common/simd.hpp"

namespace pyminer::simd {

class ScalarBitBlock {
 public:
  explicit ScalarBitBlock(uint64_t picks) : picks_(picks) {}
  void set_in(uint64_t* block) const {
    for (int word = 0; word < 8; ++word) block[word] |= uint64_t{1} << place(word);
  }
  bool is_in(const uint64_t* block) const {
    const auto bit = [&](int word) { return block[word] >> place(word); };
    return ((bit(0) & bit(1)) & (bit(2) & bit(3))) & ((bit(4) & bit(5)) & (bit(6) & bit(7))) & 1;
  }

 private:
  int place(int word) const { return std::rotr(picks_, 16 + 6 * word) & 63; }
  uint64_t picks_;
};

#if defined(__AVX2__)
// For single calls, which would leave the widest vector units cold.
class NarrowBitBlock {
 public:
  explicit NarrowBitBlock(uint64_t picks) {
    using Words = uint64_t __attribute__((vector_size(32)));
    low_ = __m256i((Words{} + 1) << ((Words{} + picks) >> Words{16, 22, 28, 34} & 63));
    high_ = __m256i((Words{} + 1) << ((Words{} + picks) >> Words{40, 46, 52, 58} & 63));
  }
  void set_in(uint64_t* block) const {
    auto* halves = reinterpret_cast<__m256i*>(block);
    halves[0] |= low_;
    halves[1] |= high_;
  }
  bool is_in(const uint64_t* block) const {
    const auto* halves = reinterpret_cast<const __m256i*>(block);
    const __m256i unset = (~halves[0] & low_) | (~halves[1] & high_);
    return _mm256_testz_si256(unset, unset);
  }

 private:
  __m256i low_, high_;
};
#else
using NarrowBitBlock = ScalarBitBlock;
#endif

#if defined(__AVX512F__)
class BitBlock {
 public:
  explicit BitBlock(uint64_t picks) {
    using Words = uint64_t __attribute__((vector_size(64)));
    const Words places = (Words{} + picks) >> Words{16, 22, 28, 34, 40, 46, 52, 58};
    bits_ = __m512i((Words{} + 1) << (places & 63));
  }
  void set_in(uint64_t* block) const {
    _mm512_store_si512(block, _mm512_load_si512(block) | bits_);
  }
  bool is_in(const uint64_t* block) const {
    return _mm512_testn_epi64_mask(_mm512_load_si512(block), bits_) == 0;
  }

 private:
  __m512i bits_;
};
#else
using BitBlock = NarrowBitBlock;
#endif

}  // namespace pyminer::simd

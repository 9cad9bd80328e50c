// A cache line of eight words, with one bit picked in each: the unit of a blocked Bloom filter.
#pragma once

#include "common/simd.hpp"

namespace pyminer::simd {

// Word w's bit is given by bits 16 + 6w to 21 + 6w of `picks`. Blocks are 64-byte aligned.
class BitBlock {
 public:
#if defined(__AVX512F__)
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
#elif defined(__AVX2__)
  explicit BitBlock(uint64_t picks) {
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
    return _mm256_testc_si256(halves[0], low_) & _mm256_testc_si256(halves[1], high_);
  }

 private:
  __m256i low_, high_;
#else
  explicit BitBlock(uint64_t picks) : picks_(picks) {}
  void set_in(uint64_t* block) const {
    for (int word = 0; word < 8; ++word) block[word] |= uint64_t{1} << place(word);
  }
  bool is_in(const uint64_t* block) const {
    uint64_t all = 1;
    for (int word = 0; word < 8; ++word) all &= block[word] >> place(word);
    return all;
  }

 private:
  int place(int word) const { return picks_ >> (16 + 6 * word) & 63; }
  uint64_t picks_;
#endif
};

}  // namespace pyminer::simd

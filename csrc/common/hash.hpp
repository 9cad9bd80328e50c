// The one hash. Its values are the same on every machine and are stored in saved models, so a
// change here needs a new HASH_SCHEME in pyminer/_persistence.py. It is not cryptographic.
#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "common/vector.hpp"

namespace pyminer {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;

// A bijection in which each input bit affects each output bit (Stafford's 13th mixer). It needs
// only 64-bit operations, so it serves vectors of uint64_t as well.
template <class Word>
inline Word mix(Word x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Both halves of the 128-bit product, folded into one word.
inline uint64_t fold_product(uint64_t a, uint64_t b) {
  const auto product = static_cast<unsigned __int128>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// Maps a hash evenly onto [0, n), by its high bits.
inline uint64_t scale_to(uint64_t hash, uint64_t n) {
  return static_cast<uint64_t>(static_cast<unsigned __int128>(hash) * n >> 64);
}

template <class T>
inline T load_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Pass a seed that is itself well mixed, such as Random(seed).next().
inline uint64_t hash_integer(uint64_t value, uint64_t seed = 0) {
  return mix((value ^ seed) + kGolden);
}

inline uint64_t hash_bytes(std::string_view text, uint64_t seed = 0) {
  const char* at = text.data();
  size_t left = text.size();
  uint64_t state = (seed ^ 0x243f6a8885a308d3) + left * kGolden;
  const auto absorb = [&](uint64_t first, uint64_t second) {
    // The sum keeps the input when a factor happens to be zero.
    state = fold_product(first ^ 0xa4093822299f31d1, second ^ state) + std::rotl(first, 23) +
            (second ^ std::rotl(state, 41));
  };
  for (; left > 16; at += 16, left -= 16) {
    absorb(load_unaligned<uint64_t>(at), load_unaligned<uint64_t>(at + 8));
  }
  if (left >= 8) {
    absorb(load_unaligned<uint64_t>(at), load_unaligned<uint64_t>(at + left - 8));
  } else if (left >= 4) {
    absorb(load_unaligned<uint32_t>(at), load_unaligned<uint32_t>(at + left - 4));
  } else if (left > 0) {
    absorb(uint8_t(at[0]) | uint8_t(at[left / 2]) << 8 | uint8_t(at[left - 1]) << 16, 0);
  }
  return mix(state);
}

}  // namespace pyminer

// The sketches' hash of strings.
//
// Ids, words and addresses vary in length, and a mispredicted branch on it costs more than all the
// arithmetic. So a string of up to 32 bytes is hashed without a branch, as the 32 bytes that end
// where it ends, with those before its start masked out. Longer ones go to hash_bytes.
#pragma once

#include "common/simd/product.hpp"

namespace pyminer::streams {

// So many bytes before a string's end must be readable, though they may precede its start.
inline constexpr size_t kWindow = 32;

class TextHash {
 public:
  TextHash() = default;
  explicit TextHash(uint64_t seed) {
    for (uint64_t& key : keys_) key = mix(seed += kGolden);
    blank_head_ = simd::fold_product(keys_[0], keys_[1]);
  }

  // For at most kLongest bytes, 16 or 32. Both give the same hashes.
  template <size_t kLongest>
  [[gnu::always_inline]] uint64_t of_short(const char* text, size_t size) const {
    const auto word = [&](int at) {
      const char* mask = reinterpret_cast<const char*>(kMasks) + size;
      return (load_unaligned<uint64_t>(text + size - kWindow + 8 * at) &
              load_unaligned<uint64_t>(mask + 8 * at)) ^
             keys_[at];
    };
    const uint64_t head = kLongest > 16 ? simd::fold_product(word(0), word(1)) : blank_head_;
    return simd::fold_product(head ^ simd::fold_product(word(2), word(3)), kGolden + 2 * size);
  }

  [[gnu::always_inline]] uint64_t operator()(std::string_view text) const {
    if (text.size() > kWindow) [[unlikely]]
      return of_long(text, keys_[0]);
    return of_short<kWindow>(text.data(), text.size());
  }

  // For a string with nothing readable before it.
  uint64_t of_copy(std::string_view text) const {
    if (text.size() >= kWindow) return (*this)(text);
    char room[2 * kWindow] = {};
    std::copy(text.begin(), text.end(), room + kWindow);
    return of_short<kWindow>(room + kWindow, text.size());
  }

 private:
  [[gnu::noinline]] static uint64_t of_long(std::string_view text, uint64_t seed) {
    return hash_bytes(text, seed);
  }

  alignas(64) static constexpr uint64_t kMasks[8] = {0, 0, 0, 0, ~0ull, ~0ull, ~0ull, ~0ull};
  uint64_t keys_[4], blank_head_;
};

}  // namespace pyminer::streams

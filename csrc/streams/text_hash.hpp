// The sketches' hash of strings.
//
// Ids, words and addresses vary in length, and a mispredicted branch on it costs more than all the
// arithmetic. So a string of up to 32 bytes is hashed without a branch, as the 32 bytes that end
// where it ends, with those before its start masked out. Longer ones take 32 bytes a step.
#pragma once

#include <string>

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
    return text.size() > kWindow ? of_long(text) : of_short<kWindow>(text.data(), text.size());
  }

  // For a string with nothing readable before it.
  uint64_t of_copy(std::string_view text) const {
    if (text.size() >= kWindow) return (*this)(text);
    char room[2 * kWindow] = {};
    std::copy(text.begin(), text.end(), room + kWindow);
    return of_short<kWindow>(room + kWindow, text.size());
  }

  // The hash of these characters' UTF-8. Lone surrogates are encoded like any others.
  template <class Character>
  uint64_t of_characters(const Character* characters, size_t n) const {
    char small[kWindow + 1024];
    std::fill_n(small, kWindow, 0);
    std::string large(4 * n > 1024 ? kWindow + 4 * n : 0, '\0');
    char* const start = (large.empty() ? small : large.data()) + kWindow;
    char* out = start;
    for (const uint32_t code : span(characters, n)) {
      if (code < 0x80) [[likely]] {
        *out++ = static_cast<char>(code);
        continue;
      }
      int n_more = 1 + (code >= 0x800) + (code >= 0x10000);
      *out++ = static_cast<char>(0xff80 >> n_more | code >> 6 * n_more);
      while (n_more-- > 0) *out++ = static_cast<char>(0x80 | (code >> 6 * n_more & 0x3f));
    }
    return (*this)({start, static_cast<size_t>(out - start)});
  }

 private:
  [[gnu::always_inline]] uint64_t of_long(std::string_view text) const {
    uint64_t state = 0;
    const auto absorb = [&](const char* words) {
      const auto word = [&](int at) {
        return load_unaligned<uint64_t>(words + 8 * at) ^ keys_[at];
      };
      state = simd::fold_product(word(0), word(1) ^ state) ^
              simd::fold_product(word(2), word(3) + state);
    };
    const char* const last = text.data() + text.size() - kWindow;
    for (const char* words = text.data(); words < last; words += kWindow) absorb(words);
    absorb(last);
    return simd::fold_product(state, kGolden + 2 * text.size());
  }

  alignas(64) static constexpr uint64_t kMasks[8] = {0, 0, 0, 0, ~0ull, ~0ull, ~0ull, ~0ull};
  uint64_t keys_[4], blank_head_;
};

}  // namespace pyminer::streams

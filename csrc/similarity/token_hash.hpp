// The number that stands for a string in a set. Up to 32 bytes, no branch depends on its length.
#pragma once

#include "common/hash.hpp"

namespace pyminer::similarity {

inline constexpr size_t kTokenWindow = 32;

// The kTokenWindow bytes before the end of the text must be readable.
inline uint64_t hash_token_in_place(std::string_view text) {
  if (text.size() > kTokenWindow) return hash_bytes(text);
  static constexpr uint64_t kOnes[8] = {0, 0, 0, 0, ~0ull, ~0ull, ~0ull, ~0ull};
  const char* window = text.data() + text.size() - kTokenWindow;
  const char* mask = reinterpret_cast<const char*>(kOnes) + text.size();
  const auto word = [&](int at) {
    return load_unaligned<uint64_t>(window + 8 * at) & load_unaligned<uint64_t>(mask + 8 * at);
  };
  const uint64_t front = fold_product(word(0) ^ 0xa4093822299f31d1, word(1) ^ 0xc0ac29b7c97c50dd);
  const uint64_t back = fold_product(word(2) ^ 0xbe5466cf34e90c6c, word(3) ^ kGolden);
  return front + back + text.size() * kGolden;
}

inline uint64_t hash_token(std::string_view text) {
  if (text.size() >= kTokenWindow) return hash_token_in_place(text);
  char window[kTokenWindow] = {};
  char* start = window + kTokenWindow - text.size();
  std::copy(text.begin(), text.end(), start);
  return hash_token_in_place({start, text.size()});
}

}  // namespace pyminer::similarity

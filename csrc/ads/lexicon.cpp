#include "ads/lexicon.hpp"

#include "common/parallel.hpp"
#include "common/simd/product.hpp"

namespace pyminer::ads {

[[gnu::always_inline]] inline Lexicon::Key Lexicon::key_of(const Texts& texts, int64_t row) {
  static constexpr auto kMasks = [] {
    std::array<uint64_t, 9> masks{};
    for (size_t n = 1; n < masks.size(); ++n) masks[n] = masks[n - 1] << 8 | 255;
    return masks;
  }();
  const int64_t begin = texts.offsets[row], length = texts.offsets[row + 1] - begin;
  const uint8_t* text = texts.bytes + begin;
  if (begin + 8 > texts.n_bytes) [[unlikely]] {
    uint64_t word = 0;
    for (int64_t at = 0; at < length; ++at) word |= uint64_t{text[at]} << 8 * at;
    return {{word, word, word, word}, length};
  }
  const int64_t head = std::min<int64_t>(length, 8), last = length - head;
  const int64_t second = std::min<int64_t>(last, 8);
  const auto word = [&](int64_t at) { return load_unaligned<uint64_t>(text + at) & kMasks[head]; };
  return {{word(0), word(second), word(last - second), word(last)}, length};
}

[[gnu::always_inline]] inline uint64_t Lexicon::first_slot(const Key& key,
                                                           const uint8_t* text) const {
  const auto& [a, b, c, d] = key.words;
  uint64_t hash = simd::fold_product(a ^ 0xa4093822299f31d1, d ^ 0x243f6a8885a308d3) +
                  simd::fold_product(b ^ 0x452821e638d01377, c ^ 0xbe5466cf34e90c6c) + key.length;
  if (key.length > 32) [[unlikely]]
    hash = hash_bytes(as_text({text, size_t(key.length)}));
  return hash & (slots_.size() - 1);
}

Lexicon::Lexicon(Texts keywords) {
  require(keywords.size < INT32_MAX, "too many keywords");
  keywords_.offsets.assign(keywords.offsets, keywords.offsets + keywords.size + 1);
  keywords_.values.assign(keywords.bytes, keywords.bytes + keywords.n_bytes);
  check_offsets(keywords_.offsets, keywords.n_bytes);
  slots_.assign(std::bit_ceil(std::max<uint64_t>(4 * keywords.size, 1 << 12)), -1);
  for (int32_t number = 0; number < keywords.size; ++number) {
    keys_.push_back(key_of(keywords, number));
    uint64_t slot = first_slot(keys_.back(), keywords.bytes + keywords.offsets[number]);
    while (slots_[slot] >= 0) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = number;
  }
}

void Lexicon::find(const std::vector<Texts>& chunks, int32_t* numbers, Monitor& monitor) const {
  constexpr int64_t kGrain = 1 << 15;
  std::vector<std::pair<Texts, int32_t*>> pieces;
  for (const Texts& chunk : chunks) {
    for (int64_t first = 0; first < chunk.size; first += kGrain) {
      const int64_t size = std::min(kGrain, chunk.size - first);
      pieces.push_back({{chunk.offsets + first, size, chunk.bytes, chunk.n_bytes}, numbers});
      numbers += size;
    }
  }
  parallel_for(monitor, std::ssize(pieces), 1, [&](int64_t piece, int64_t, int) {
    const auto [texts, found] = pieces[piece];
    check_offsets({texts.offsets, size_t(texts.size + 1)}, texts.n_bytes);
    for (int64_t row = 0; row < texts.size; ++row) {
      const Key key = key_of(texts, row);
      const uint8_t* text = texts.bytes + texts.offsets[row];
      uint64_t slot = first_slot(key, text);
      for (; slots_[slot] >= 0; slot = (slot + 1) & (slots_.size() - 1)) {
        const Key& other = keys_[slots_[slot]];
        const uint64_t differs = (key.words[0] ^ other.words[0]) | (key.words[1] ^ other.words[1]) |
                                 (key.words[2] ^ other.words[2]) | (key.words[3] ^ other.words[3]) |
                                 uint64_t(key.length ^ other.length);
        if (differs != 0) [[unlikely]]
          continue;
        if (key.length <= 32 || !std::memcmp(text, keywords_[slots_[slot]].data(), key.length))
          break;
      }
      found[row] = slots_[slot];
    }
  });
}

}  // namespace pyminer::ads

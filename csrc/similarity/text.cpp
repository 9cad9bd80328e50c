#include "similarity/text.hpp"

#include "common/hash.hpp"
#include "common/parallel.hpp"
#include "common/simd.hpp"

namespace pyminer::similarity {
namespace {

enum Kind : uint32_t { kLetter, kMark, kLone, kSymbol, kSpace };
constexpr int64_t kPadding = 128;
// Never part of UTF-8. Among characters, it ties the mark after it to the character before.
constexpr uint8_t kTie = 0xFF;

uint32_t point_of(uint32_t form) { return form & 0x1FFFFF; }
uint32_t class_of(uint32_t form) { return form >> 21 & 0xFF; }

uint64_t between(const uint8_t* bytes, uint8_t low, uint8_t high) {
  return simd::bytes_between(reinterpret_cast<const char*>(bytes), low, high);
}

bool is_word_byte(uint8_t byte) {
  return byte >= 0x80 || uint8_t(byte - '0') < 10 || uint8_t((byte | 32) - 'a') < 26;
}

// Reads a character outside ASCII. Broken UTF-8 gives a wrong character, but no wild read.
uint32_t decode(const uint8_t*& at, const uint8_t* end) {
  const int length = std::countl_one(*at);
  uint32_t point = *at++ & (0x7F >> std::min(length, 7));
  for (int n = 1; n < length && at < end && (*at & 0xC0) == 0x80; ++n) {
    point = point << 6 | (*at++ & 0x3F);
  }
  return point < 0x110000 ? point : 0xFFFD;
}

uint8_t* encode(uint32_t point, uint8_t* out) {
  if (point < 0x80) {
    *out = point;
    return out + 1;
  }
  const int length = 2 + (point >= 0x800) + (point >= 0x10000);
  for (int at = length - 1; at > 0; --at, point >>= 6) out[at] = 0x80 | (point & 0x3F);
  out[0] = uint8_t(0xFF00 >> length) | point;
  return out + length;
}

template <class T>
T* with_room(Vector<T>& buffer, int64_t size) {
  if (std::ssize(buffer) < size) buffer.resize(size + size / 2);
  return buffer.data();
}

// Nearly all units fit in 16 bytes, and those take no branch that depends on their length.
uint64_t hash_unit(const uint8_t* at, uint32_t length) {
  if (length > 16) [[unlikely]]
    return hash_bytes(as_text({at, length}));
  static constexpr uint64_t kOnes[4] = {~uint64_t{0}, ~uint64_t{0}, 0, 0};
  const char* mask = reinterpret_cast<const char*>(kOnes) + 16 - length;
  const uint64_t low = load_unaligned<uint64_t>(at) & load_unaligned<uint64_t>(mask);
  const uint64_t high = load_unaligned<uint64_t>(at + 8) & load_unaligned<uint64_t>(mask + 8);
  return fold_product(low ^ 0xa4093822299f31d1, high ^ kGolden);
}

}  // namespace

void Alphabet::check() const {
  require(first_rows.size() == kPages, "the alphabet has the wrong number of pages");
  for (const int64_t row : first_rows) {
    require(row < 0 || row + kPageSize <= forms.size(), "a page is outside the alphabet");
  }
}

Vector<uint8_t> find_pages(StringsView texts, Monitor& monitor) {
  std::vector<Vector<uint8_t>> seen(monitor.n_threads(), Vector<uint8_t>(kPages, 0));
  parallel_for(monitor, texts.size(), 4096, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t row = begin; row < end; ++row) {
      const span<const uint8_t> text = texts[row];
      uint8_t any = 0;
      for (const uint8_t byte : text) any |= byte;
      if (any < 0x80) continue;
      for (const uint8_t *at = text.data(), *stop = at + text.size(); at < stop;) {
        if (*at >= 0x80) {
          seen[worker][decode(at, stop) / kPageSize] = 1;
        } else {
          at += stop - at < 64 ? 1 : std::countr_zero(between(at, 0x80, 0xFF));
        }
      }
    }
  });
  for (const auto& more : seen) {
    for (int page = 0; page < kPages; ++page) seen[0][page] |= more[page];
  }
  return std::move(seen[0]);
}

int64_t Tokenizer::read(span<const uint8_t> text) {
  fold_ascii(text);
  if (!is_ascii_) fold_others();
  require(size_ < int64_t{1} << 31, "a text is longer than 2 GB");
  if (!options_.words) {
    collapse_spaces();
    if (is_ascii_) return n_units_ = size_;
    find_edges();
    return n_units_;
  }
  const int64_t n_blocks = size_ / 64 + 1;
  uint64_t* bits = with_room(word_bits_, n_blocks);
  uint64_t carry = 0;
  int64_t n_edges = 0;
  for (int64_t block = 0; block < n_blocks; ++block) {
    const uint8_t* at = text_.data() + 64 * block;
    const uint64_t inside = between(at, 'a', 'z') | between(at, 'A', 'Z') | between(at, '0', '9') |
                            between(at, 0x80, 0xFF);
    bits[block] = inside ^ (inside << 1 | carry);
    carry = inside >> 63;
    n_edges += std::popcount(bits[block]);
  }
  return n_units_ = n_edges / 2;
}

void Tokenizer::fold_ascii(span<const uint8_t> text) {
  const int64_t size = text.size();
  uint8_t* __restrict out = with_room(spare_, size + kPadding);
  const uint8_t n_capitals = options_.lowercase ? 26 : 0;
  uint8_t any = 0;
  const auto fold = [&](const uint8_t* __restrict in, uint8_t* __restrict to) {
    for (int at = 0; at < 64; ++at) {
      any |= in[at];
      to[at] = std::max<uint8_t>(uint8_t(in[at] - 'A') < n_capitals ? in[at] + 32 : in[at], ' ');
    }
  };
  if (size >= 64) {
    for (int64_t at = 0; at < size - 64; at += 64) fold(text.data() + at, out + at);
    fold(text.data() + size - 64, out + size - 64);
  } else {
    uint8_t padded[64] = {};
    std::copy(text.begin(), text.end(), padded);
    fold(padded, out);
  }
  is_ascii_ = any < 0x80;
  adopt_spare(size);
}

// Among words, this leaves only letters outside ASCII, and puts spaces around lone characters.
void Tokenizer::fold_others() {
  const Alphabet& alphabet = options_.alphabet;
  uint8_t* out = with_room(spare_, size_ + kPadding);
  const auto reserve = [&](int64_t extra) {
    const int64_t used = out - spare_.data();
    out = with_room(spare_, used + extra + kPadding) + used;
  };
  bool after_lone = false;
  const auto finish_character = [&] {
    if (!marks_.empty()) out = put_marks(out, after_lone);
    after_lone = false;
  };
  for (const uint8_t *at = text_.data(), *end = at + size_; at < end;) {
    if (*at < 0x80) {
      reserve(5 * marks_.size() + 64);
      finish_character();
      const int64_t run = std::min<int64_t>(std::countr_zero(between(at, 0x80, 0xFF)), end - at);
      std::memcpy(out, at, 64);
      at += run, out += run;
      continue;
    }
    const uint32_t point = decode(at, end);
    const int32_t first_row = alphabet.first_rows[point / kPageSize];
    require(first_row >= 0, "a character is outside the alphabet");
    const span<const uint32_t> forms = alphabet.forms[first_row + point % kPageSize];
    reserve(6 * (marks_.size() + forms.size()));
    for (const uint32_t form : forms) {
      const uint32_t kind = form >> 29;
      if (kind == kMark) {
        marks_.push_back(form);
        continue;
      }
      finish_character();
      after_lone = options_.words && kind == kLone;
      const bool is_gap = kind == kSpace || (options_.words && kind == kSymbol);
      if (is_gap || after_lone) *out++ = ' ';
      if (!is_gap) out = encode(point_of(form), out);
      if (after_lone) *out++ = ' ';
    }
  }
  reserve(5 * marks_.size());
  finish_character();
  adopt_spare(out - spare_.data());
}

// Writes the marks of a character in their canonical order.
uint8_t* Tokenizer::put_marks(uint8_t* out, bool after_lone) {
  const auto by_class = [](uint32_t a, uint32_t b) { return class_of(a) < class_of(b); };
  for (auto first = marks_.begin(); first != marks_.end();) {
    const auto last =
        std::find_if(first + 1, marks_.end(), [](uint32_t form) { return class_of(form) == 0; });
    if (!std::is_sorted(first, last, by_class)) std::stable_sort(first, last, by_class);
    first = last;
  }
  out -= after_lone;
  for (const uint32_t mark : marks_) {
    const uint8_t before = out == spare_.data() ? ' ' : out[-1];
    if (options_.words && !is_word_byte(before)) break;
    if (!options_.words && before != ' ') *out++ = kTie;
    out = encode(point_of(mark), out);
  }
  if (after_lone) *out++ = ' ';
  marks_.clear();
  return out;
}

void Tokenizer::collapse_spaces() {
  uint8_t* const start = with_room(spare_, size_ + 2 * kPadding);
  uint8_t* out = start;
  uint64_t carry = 1;
  for (const uint8_t *at = text_.data(), *end = at + size_; at < end; at += 64) {
    const uint64_t spaces = between(at, ' ', ' ');
    uint64_t kept = ~(spaces & (spaces << 1 | carry));
    carry = spaces >> 63;
    while (kept != 0) {
      const int first = std::countr_zero(kept);
      std::memcpy(out, at + first, 64);
      out += std::countr_one(kept >> first);
      kept &= kept + (kept & -kept);
    }
  }
  adopt_spare(out - start - (out > start && out[-1] == ' '));
}

void Tokenizer::adopt_spare(int64_t size) {
  text_.swap(spare_);
  size_ = size;
  std::memset(text_.data() + size, ' ', kPadding);
}

void Tokenizer::find_edges() {
  uint32_t* out = with_room(edges_, 2 * (options_.words ? n_units_ : size_) + 72);
  if (options_.words) {
    for (uint32_t block = 0; block <= size_ / 64; ++block) {
      uint64_t bits = word_bits_[block];
      uint32_t* const next = out + std::popcount(bits);
      // Writing too many is cheaper than a loop whose end cannot be predicted.
      const auto write = [&]<int kCount>() {
#pragma GCC unroll 28
        for (int at = 0; at < kCount; ++at, bits &= bits - 1) {
          *out++ = 64 * block + std::countr_zero(bits);
          asm("" : "+r"(out));  // keeps the stores scalar: packing a vector is slower
        }
      };
      write.operator()<28>();
      while (out < next) write.operator()<4>();
      out = next;
    }
    return;
  }
  int64_t n = 0;
  for (int64_t at = 0; at < size_; ++at) {
    const uint8_t byte = text_[at];
    out[2 * n] = at;
    n += at == 0 || ((byte & 0xC0) != 0x80 && byte != kTie && text_[at - 1] != kTie);
    out[2 * n - 1] = at + 1;
  }
  n_units_ = n;
}

const uint64_t* Tokenizer::hashes() {
  if (options_.words) find_edges();
  uint64_t* out = with_room(hashes_, n_units_ + 1);
  const uint8_t* text = text_.data();
  const uint32_t* edges = edges_.data();
  const uint32_t length_of_byte = options_.words ? 0 : 1;
  for (int64_t unit = 0, n = n_units_; unit < n; ++unit) {
    const uint32_t begin = edges[2 * unit], length = edges[2 * unit + 1] - begin;
    out[unit] = length == length_of_byte ? text[begin] : hash_unit(text + begin, length);
  }
  return out;
}

Strings Tokenizer::spell() {
  find_edges();
  Strings units;
  for (int64_t unit = 0; unit < n_units_; ++unit) {
    for (uint32_t at = edges_[2 * unit]; at < edges_[2 * unit + 1]; ++at) {
      if (text_[at] != kTie) units.values.push_back(text_[at]);
    }
    units.end_row();
  }
  return units;
}

}  // namespace pyminer::similarity

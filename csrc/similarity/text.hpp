// Cuts a text into units: words or characters, case-folded and in Unicode's form NFKD.
//
// A word is a run of letters and digits, or one character of a script without spaces. A character
// includes its combining marks, and a run of white space is one character. Text is classified 64
// bytes at a time. Only bytes outside ASCII go through the Alphabet, one character at a time.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::similarity {

inline constexpr int kPageSize = 256, kPages = 0x110000 / kPageSize;

// What each character becomes, for the pages of Unicode in use. See similarity/_alphabet.py.
struct Alphabet {
  span<const int32_t> first_rows;  // the row of each page's first character, or -1
  RaggedView<uint32_t> forms;      // code point | combining class << 21 | kind << 29

  void check() const;
};

// Marks the pages that hold a character of the texts outside ASCII.
Vector<uint8_t> find_pages(StringsView texts, Monitor& monitor);

struct TextOptions {
  bool words, lowercase;
  Alphabet alphabet;
};

class Tokenizer {
 public:
  explicit Tokenizer(const TextOptions& options) : options_(options) {}

  // Takes a text, and returns the number of its units.
  int64_t read(span<const uint8_t> text);

  // Characters that are all ASCII are their own hashes: then `bytes` holds the units.
  bool units_are_bytes() const { return !options_.words && is_ascii_; }
  const uint8_t* bytes() const { return text_.data(); }
  const uint64_t* hashes();
  Strings spell();

 private:
  void fold_ascii(span<const uint8_t> text);
  void fold_others();
  uint8_t* put_marks(uint8_t* out, bool after_lone);
  void collapse_spaces();
  void adopt_spare(int64_t size);
  void find_edges();

  const TextOptions& options_;
  Vector<uint8_t> text_, spare_;  // spaces follow the text, so that vectors may read past its end
  int64_t size_ = 0, n_units_ = 0;
  bool is_ascii_ = true;
  Vector<uint32_t> marks_, edges_;  // unit u is text_[edges_[2u] : edges_[2u + 1]]
  Vector<uint64_t> word_bits_, hashes_;
};

}  // namespace pyminer::similarity

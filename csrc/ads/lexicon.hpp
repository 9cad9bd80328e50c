// Finds strings among fixed keywords. Four overlapping words cover a string of up to 32 bytes, so
// hashing and comparing it takes no branch on its length, which would often be mispredicted.
#pragma once

#include <array>

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::ads {

// An Arrow array of strings.
struct Texts {
  const int64_t* offsets;
  int64_t size;
  const uint8_t* bytes;
  int64_t n_bytes;
};

class Lexicon {
 public:
  explicit Lexicon(Texts keywords);

  // Writes each query's position among the keywords, or -1. The chunks follow one another.
  void find(const std::vector<Texts>& chunks, int32_t* numbers, Monitor& monitor) const;

 private:
  struct Key {
    std::array<uint64_t, 4> words;
    int64_t length;
  };

  static Key key_of(const Texts& texts, int64_t row);
  uint64_t first_slot(const Key& key, const uint8_t* text) const;

  Strings keywords_;
  Vector<Key> keys_;
  Vector<int32_t> slots_;  // by open addressing, and mostly -1
};

}  // namespace pyminer::ads

// What an index holds: rows of numbers, whose meaning depends on the metric.
#pragma once

#include "common/parallel.hpp"
#include "common/simd/width.hpp"
#include "common/sparse.hpp"

namespace pyminer::similarity {

struct Item {
  const void* values;
  int64_t length;
  int value_size;  // in bytes

  template <class T>
  span<const T> as() const {
    return {static_cast<const T*>(values), static_cast<size_t>(length)};
  }
};

struct Items {
  span<const int64_t> offsets;
  const char* values;
  int value_size;
  span<const int32_t> places;  // if given, item i is stored in row places[i]

  int64_t size() const { return places.empty() ? std::ssize(offsets) - 1 : std::ssize(places); }
  Item operator[](int64_t item) const {
    const int64_t* at = &offsets[places.empty() ? item : places[item]];
    return {values + at[0] * value_size, at[1] - at[0], value_size};
  }
  // Whether item i is simply values[i * width : (i + 1) * width].
  bool is_matrix(int64_t width) const {
    int64_t n_wrong = width < 1 || !places.empty();
    for (int64_t row = 0; row < std::ssize(offsets); ++row) {
      n_wrong += uint64_t(offsets[row]) != uint64_t(row) * width;
    }
    return n_wrong == 0;
  }
};

// How many rows of average length hold about this many values.
inline int64_t rows_per_chunk(span<const int64_t> offsets, int64_t n_values) {
  const int64_t length = (offsets.back() - offsets.front()) / std::ssize(offsets);
  return n_values / (length + 16) + 1;
}

}  // namespace pyminer::similarity

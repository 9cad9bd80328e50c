// Sorting by integer keys in linear time.
#pragma once

#include <array>
#include <bit>

#include "common/vector.hpp"

namespace pyminer {

// A stable radix sort by key(value), an unsigned 64-bit number. Bits on which all keys agree
// cost no pass.
template <class T, class Key>
void radix_sort(span<T> values, Key key) {
  if (values.size() <= 48) {
    for (size_t next = 1; next < values.size(); ++next) {
      const T value = values[next];
      size_t at = next;
      for (; at > 0 && key(value) < key(values[at - 1]); --at) values[at] = values[at - 1];
      values[at] = value;
    }
    return;
  }
  uint64_t varying = 0;
  for (const T& value : values) varying |= key(value) ^ key(values[0]);
  const int digit_bits = values.size() < 4096 ? 8 : 11;
  const uint64_t mask = (uint64_t{1} << digit_bits) - 1;
  Vector<T> spare(values.size());
  span<T> from = values, to = spare;
  std::array<size_t, 2048> next;
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    varying &= ~(mask << shift);
    std::fill_n(next.begin(), mask + 1, 0);
    for (const T& value : from) ++next[key(value) >> shift & mask];
    for (size_t digit = 0, start = 0; digit <= mask; ++digit) {
      start += std::exchange(next[digit], start);
    }
    for (const T& value : from) to[next[key(value) >> shift & mask]++] = value;
    std::swap(from, to);
  }
  if (from.data() != values.data()) std::copy(from.begin(), from.end(), values.begin());
}

}  // namespace pyminer

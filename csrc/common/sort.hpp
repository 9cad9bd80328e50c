// Sorting by integer keys in linear time.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "common/simd/width.hpp"
#include "common/vector.hpp"

namespace pyminer {
namespace sort_detail {

// Narrow vectors cannot compare 64-bit numbers quickly.
inline constexpr size_t kMostByRank = simd::kRegisterBytes >= 32 ? 2 * simd::kRegisterBytes : 0;
inline constexpr size_t kMostByInsertion = kMostByRank > 0 ? 6 : 32;

template <class T, class Key>
void by_insertion(span<T> values, Key key) {
  for (size_t next = 1; next < values.size(); ++next) {
    const T value = values[next];
    size_t at = next;
    for (; at > 0 && key(value) < key(values[at - 1]); --at) values[at] = values[at - 1];
    values[at] = value;
  }
}

// A value's place is the number of smaller keys, which vectors count with no branch to mispredict.
template <class T, class Key>
void by_rank(span<T> values, Key key) {
  constexpr size_t kLanes = simd::kLanes<int64_t>;
  typedef int64_t Lanes __attribute__((vector_size(8 * kLanes)));
  int64_t keys[kMostByRank + 2 * kLanes], ranks[kMostByRank + 2 * kLanes];
  alignas(T) std::byte originals[(kMostByRank + 1) * sizeof(T)];
  uint8_t n_equal[kMostByRank + 1] = {};
  const size_t n = values.size();
  for (size_t at = 0; at < n; ++at) keys[at] = uint64_t(key(values[at])) ^ uint64_t { 1 } << 63;
  std::fill_n(keys + n, 2 * kLanes, 0);
  for (size_t first = 0; first < n; first += 2 * kLanes) {
    Lanes low, high, low_ranks = {}, high_ranks = {};
    std::memcpy(&low, keys + first, sizeof low);
    std::memcpy(&high, keys + first + kLanes, sizeof high);
    for (size_t at = 0; at < n; ++at) {
      low_ranks = keys[at] < low ? low_ranks + 1 : low_ranks;
      high_ranks = keys[at] < high ? high_ranks + 1 : high_ranks;
    }
    std::memcpy(ranks + first, &low_ranks, sizeof low);
    std::memcpy(ranks + first + kLanes, &high_ranks, sizeof high);
  }
  const T* const copy =
      std::uninitialized_copy_n(values.data(), n, reinterpret_cast<T*>(originals)) - n;
  for (size_t at = 0; at < n; ++at) values[ranks[at] + n_equal[ranks[at]]++] = copy[at];
}

// One stable pass on a digit. Afterwards ends[d] is where the values with the digit d end.
template <class T, class Key>
void distribute(span<const T> from, T* to, Key key, int shift, span<size_t> ends) {
  const uint64_t mask = ends.size() - 1;
  std::ranges::fill(ends, 0);
  for (const T& value : from) ++ends[uint64_t(key(value)) >> shift & mask];
  for (size_t start = 0; size_t& end : ends) start += std::exchange(end, start);
  for (const T& value : from) to[ends[uint64_t(key(value)) >> shift & mask]++] = value;
}

template <class T, class Key>
void sort(span<T> values, Vector<T>& spare, Key key) {
  if (values.size() <= kMostByInsertion) return by_insertion(values, key);
  if (values.size() <= kMostByRank) return by_rank(values, key);
  uint64_t varying = 0;
  for (const T& value : values) varying |= key(value) ^ key(values[0]);
  if (varying == 0) return;
  if (spare.size() < values.size()) spare.resize(values.size());
  const int digit_bits = values.size() < 8192 ? 8 : 11;
  const uint64_t mask = (uint64_t{1} << digit_bits) - 1;
  std::array<size_t, 2048> table;
  const span<size_t> ends(table.data(), mask + 1);
  int n_passes = 0;
  for (uint64_t left = varying; left != 0; ++n_passes) left &= ~(mask << std::countr_zero(left));

  if (n_passes > 3) {  // from the highest digit, after which most parts are small
    distribute<T>(values, spare.data(), key, std::bit_width(varying) - digit_bits, ends);
    std::copy_n(spare.begin(), values.size(), values.begin());
    size_t start = 0, previous = 0;
    for (const size_t end : ends) {
      if (end - start > kMostByRank / 4 + 8) {  // tiny neighbours are cheaper to sort together
        sort(values.subspan(start, previous - start), spare, key);
        start = previous;
      }
      previous = end;
    }
    return sort(values.subspan(start), spare, key);
  }
  span<T> from = values, to(spare.data(), values.size());
  for (; varying != 0; std::swap(from, to)) {
    distribute<T>(from, to.data(), key, std::countr_zero(varying), ends);
    varying &= ~(mask << std::countr_zero(varying));
  }
  if (from.data() != values.data()) std::ranges::copy(from, values.begin());
}

}  // namespace sort_detail

// A stable radix sort by key(value), an unsigned 64-bit number. Bits on which all keys agree cost
// no pass.
template <class T, class Key>
void radix_sort(span<T> values, Key key) {
  Vector<T> spare;
  sort_detail::sort(values, spare, key);
}

}  // namespace pyminer

// Items to 64-bit hashes, which is all that a sketch sees of them.
//
// An item hashes by its value: equal numbers agree whatever their type, and so do equal moments
// whatever their unit. Other kinds of value are kept apart by a tag in the seed. Distinct int64
// values have distinct hashes, but for the two that are moved off the reserved values.
#pragma once

#include <memory>

#include "common/parallel.hpp"
#include "common/sparse.hpp"
#include "streams/text_hash.hpp"

namespace pyminer::streams {

// Reserved: no item has these hashes.
inline constexpr uint64_t kMissing = 0, kUnread = 1;

// Saved sketches depend on these numbers, and pyminer/streams/_values.py repeats some.
enum Tag : int { kText, kBytes, kMoment, kDuration, kOther, kUnsigned, kReal, kTuple };

inline uint64_t tagged(uint64_t seed, Tag tag) { return seed + 0xa0761d6478bd642f * uint64_t(tag); }
inline uint64_t unreserved(uint64_t hash) { return std::max(hash, kUnread + 1); }

inline uint64_t hash_item(int64_t value, uint64_t seed) {
  return unreserved(hash_integer(value, seed));
}

inline uint64_t hash_item(uint64_t value, uint64_t seed) {
  return unreserved(hash_integer(value, value >> 63 ? mix(tagged(seed, kUnsigned)) : seed));
}

inline uint64_t hash_item(double value, uint64_t seed) {
  if (value != value) return kMissing;
  if (value >= -0x1p63 && value < 0x1p63) {
    const auto whole = static_cast<int64_t>(value);
    if (static_cast<double>(whole) == value) return hash_item(whole, seed);
  } else if (value > 0 && value < 0x1p64) {
    return hash_item(static_cast<uint64_t>(value), seed);
  }
  return unreserved(hash_integer(std::bit_cast<uint64_t>(value), mix(tagged(seed, kReal))));
}

// Nanoseconds, as the halves of a 128-bit number.
inline uint64_t hash_time(uint64_t low, uint64_t high, Tag tag, uint64_t seed) {
  return unreserved(hash_integer(low, hash_integer(high, tagged(seed, tag))));
}

// A tuple's hash is `unreserved` of these, over its parts' hashes. A part may be missing.
inline uint64_t start_tuple(uint64_t seed) { return tagged(seed, kTuple); }
inline uint64_t extend_tuple(uint64_t hash, uint64_t part) { return hash_integer(part, hash); }

using Hashes = span<const uint64_t>;

// A batch of items that can be hashed piece by piece.
class Items {
 public:
  explicit Items(int64_t size) : size(size) {}
  virtual ~Items() = default;

  // Hashes the rows from `begin` on, on any thread. False leaves them to `hash`.
  virtual bool try_hash(int64_t begin, span<uint64_t> out) const = 0;
  // The same on the calling thread, while no other runs. It throws for an unsupported item.
  virtual void hash(int64_t begin, span<uint64_t> out) const { try_hash(begin, out); }

  const int64_t size;
  const bool* missing = nullptr;    // marks rows to skip, if given
  const int64_t* counts = nullptr;  // how often each row occurs, if not once
};

// `format` is one of "iqQd", as in Python's struct module.
Items* new_numbers(const void* values, int64_t size, char format, uint64_t seed);
// A value stands for that many times `nanoseconds`.
Items* new_times(const int64_t* values, int64_t size, int64_t nanoseconds, Tag tag, uint64_t seed);
Items* new_strings(const int64_t* offsets, int64_t size, const uint8_t* bytes, int64_t n_bytes,
                   Tag tag, uint64_t seed);
// NumPy's strings: `width` characters each, padded with zeros.
Items* new_padded(const uint32_t* characters, int64_t size, int64_t width, uint64_t seed);
Items* new_hashed(const uint64_t* hashes, int64_t size);
// Part p of tuple t has the hash hashes[p * size + t].
Items* new_tuples(const uint64_t* hashes, int64_t size, int64_t n_parts, uint64_t seed);

// Replaces each int64 by its hash.
void hash_integers(span<uint64_t> values, uint64_t seed);
// For hashes made elsewhere. Here it is one vector operation for several.
void unreserve(span<uint64_t> hashes);

// Few enough hashes to stay in the first cache between being made and being used.
inline constexpr int64_t kBlockRows = 512;

// Calls use(first row, hashes, worker) on each block of rows, in no promised order. It never polls
// Python, which could change a list under the other threads, so callers keep batches short.
using BlockUser = std::function<void(int64_t, span<uint64_t>, int)>;
void for_each_block(const Items& items, int n_threads, const BlockUser& use);

void hash_all(const Items& items, int n_threads, uint64_t* out);

}  // namespace pyminer::streams

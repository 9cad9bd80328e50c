// A hash set of tokens that counts what other rows share with it. Rows may repeat tokens and need
// no order, so the many rows that are never compared are never sorted.
#pragma once

#include "common/hash.hpp"

namespace pyminer::similarity {

class TokenSet {
 public:
  // Holds these tokens, and returns them without their repeats, in order.
  span<const int64_t> assign(span<const int64_t> tokens) {
    // Few collisions mean few mispredicted branches, but a large set must mind the cache.
    const size_t wanted = tokens.size() * (tokens.size() < 4096 ? 6 : 2) + 8;
    shift_ = std::countl_zero(wanted);
    const size_t capacity = size_t{1} << (64 - shift_);
    if (tokens_.size() < capacity) tokens_.resize(capacity, 0);
    stamps_.assign(capacity, kEmpty);
    stamp_ = kEmpty + 1;
    distinct_.resize(tokens.size());
    size_t n = 0;
    for (const int64_t token : tokens) {
      const size_t slot = slot_of(token);
      distinct_[n] = tokens_[slot] = token;
      n += stamps_[slot] == kEmpty;
      stamps_[slot] = kEmpty + 1;
    }
    return span(distinct_).first(n);
  }

  // Counts the distinct tokens of `row` that the set holds, and lists the others with repeats.
  // Returns -1 as soon as the count cannot reach `needed`.
  int64_t count_common(span<const int64_t> row, int64_t needed, Vector<int64_t>& others) {
    if (++stamp_ == kEmpty) {
      for (Stamp& stamp : stamps_) stamp = stamp != kEmpty;
      stamp_ = kEmpty + 2;
    }
    const Stamp now = stamp_;
    const int64_t n = row.size();
    others.resize(n);
    int64_t* other = others.data();
    int64_t common = 0;
    for (int64_t at = 0; at < n;) {
      const int64_t slack = common + (n - at) - needed;
      if (slack < 0) return -1;
      for (const int64_t end = std::min(n, at + slack + 8); at < end; ++at) {
        Stamp& stamp = stamps_[slot_of(row[at])];
        const bool is_held = stamp != kEmpty;
        common += is_held & (stamp != now);
        stamp = now & -Stamp{is_held};
        *other = row[at];
        other += !is_held;
      }
    }
    others.resize(other - others.data());
    return common < needed ? -1 : common;
  }

 private:
  using Stamp = uint16_t;  // of the last row that had the slot's token
  static constexpr Stamp kEmpty = 0;

  size_t slot_of(int64_t token) const {
    size_t slot = fold_product(token, kGolden) * kGolden >> shift_;
    // As a product, the test is one branch that is rarely taken.
    while (uint64_t(tokens_[slot] ^ token) * (stamps_[slot] != kEmpty) != 0) [[unlikely]] {
      slot = (slot + 1) & (stamps_.size() - 1);
    }
    return slot;
  }

  int shift_ = 0;
  Stamp stamp_ = 0;
  Vector<int64_t> tokens_, distinct_;
  Vector<Stamp> stamps_;
};

}  // namespace pyminer::similarity

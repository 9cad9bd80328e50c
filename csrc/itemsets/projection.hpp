// The inner loops over one item's projection.
#pragma once

#include "common/simd.hpp"
#include "common/sort.hpp"
#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// Row i of the result lists the baskets that hold item i, if it is wanted, in ascending order.
Sets holders_of(SetsView baskets, span<const uint8_t> is_wanted, Monitor& monitor);

// Calls visit(position in `rows`, basket). The baskets lie far apart, so they are fetched ahead.
template <class Visit>
inline void for_each_holder(SetsView baskets, span<const int32_t> rows, Monitor& monitor,
                            Visit visit) {
  const int64_t n = rows.size();
  for (int64_t at = 0; at < n; ++at) {
    if (at % 8192 == 8191) monitor.checkpoint();
    if (at + 16 < n) {
      simd::prefetch(&baskets.offsets[rows[at + 16]]);
      simd::prefetch(&baskets.values[baskets.offsets[rows[at + 8] + 1] - 1]);
    }
    visit(at, baskets[rows[at]]);
  }
}

// A counter for each item, which clears and lists in time proportional to those in use.
class Tally {
 public:
  void restart(int64_t n_items) {
    for (int64_t at = 0; at < n_touched_; ++at) counts_[touched_[at]] = 0;
    n_touched_ = 0;
    if (std::ssize(counts_) < n_items) {
      counts_.resize(n_items, 0);
      touched_.resize(n_items + 1);
    }
  }

  // Counts the items of a ranked basket after `item`, which it holds.
  void add_after(span<const int32_t> basket, int32_t item, int32_t weight) {
    Adder adder{*this, weight};
    for_each_after(basket, item, std::ref(adder));
  }

  void add_all(span<const int32_t> basket, int32_t weight) {
    Adder adder{*this, weight};
    for (const int32_t item : basket) adder(item);
  }

  int32_t operator[](int32_t item) const { return counts_[item]; }

  // The counted items for which keep(item) holds, in ascending order.
  template <class Keep>
  span<const int32_t> sorted_items(Keep keep) {
    kept_.resize(n_touched_ + 1);
    int64_t n = 0;
    for (int64_t at = 0; at < n_touched_; ++at) n += keep(kept_[n] = touched_[at]);
    kept_.resize(n);
    radix_sort(span(kept_), [](int32_t item) { return static_cast<uint64_t>(item); });
    return kept_;
  }

 private:
  // Holds the tally's members in registers while a basket is counted.
  struct Adder {
    Tally& tally;
    int32_t weight;
    int32_t* counts = tally.counts_.data();
    int32_t* next = tally.touched_.data() + tally.n_touched_;

    void operator()(int32_t item) {
      const int32_t before = counts[item];
      *next = item;
      next += before == 0;
      counts[item] = before + weight;
    }
    ~Adder() { tally.n_touched_ = next - tally.touched_.data(); }
  };

  Vector<int32_t> counts_, touched_, kept_;
  int64_t n_touched_ = 0;
};

// How many words hold a bit for each of n baskets: one, or whole blocks.
inline int64_t words_for(int64_t n_bits) {
  constexpr int64_t kBlockBits = 64 * simd::kBlockWords;
  return n_bits <= 64 ? 1 : (n_bits + kBlockBits - 1) / kBlockBits * simd::kBlockWords;
}

// Writes a & b to `out` and counts its bits, as simd::count_common does. `shifts` may be null.
inline int64_t intersect(const uint64_t* a, const uint64_t* b, uint64_t* out, int64_t n_words,
                         const uint64_t* shifts = nullptr) {
  if (n_words == 1) return int64_t{std::popcount(*out = *a & *b)} << (shifts ? *shifts : 0);
  return shifts ? simd::count_common<true>(a, b, out, n_words, shifts)
                : simd::count_common<false>(a, b, out, n_words, shifts);
}

}  // namespace pyminer::itemsets

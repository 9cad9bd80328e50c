// One item's projection as flat arrays. Loops over baskets are short and of uneven length, so they
// mispredict at every end; these arrays are made without such a branch, and read in one long loop.
#pragma once

#include "common/simd.hpp"
#include "common/sort.hpp"
#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// Row i of the result lists the baskets that hold item i, if it is wanted, in ascending order.
Sets holders_of(SetsView baskets, span<const uint8_t> is_wanted, Monitor& monitor);

class Occurrences {
 public:
  // Lists the items after `item` in each of `holders`, or all of their items if it is -1.
  void gather(SetsView baskets, span<const int32_t> holders, int32_t item, Monitor& monitor);

  span<const int32_t> items() const { return span(items_).first(size_); }
  // For each of them, the position of its basket in `holders`.
  span<const int32_t> places() const { return span(places_).first(size_); }

 private:
  Vector<int32_t> items_, places_;
  int64_t size_ = 0;
};

// Calls visit(part) on parts of `holders`, so that their occurrences fit in cache.
template <class Visit>
void in_blocks(span<const int32_t> holders, size_t block, Monitor& monitor, Visit visit) {
  for (size_t first = 0; first < holders.size(); first += block) {
    if (first > 0) monitor.checkpoint();
    visit(holders.subspan(first, std::min(block, holders.size() - first)));
  }
}

// A counter for each item, which clears and lists in time proportional to the occurrences.
class Tally {
 public:
  // Counts items in [begin, end). An occurrence weighs weights[holders[place]], if there are any.
  void count(const Occurrences& occurrences, int32_t begin, int32_t end,
             span<const int32_t> holders = {}, span<const int32_t> weights = {});

  struct Counted {
    int32_t item, count;
  };
  // Ends the count, and returns the items that reach min_count, in ascending order.
  span<const Counted> finish(const Occurrences& occurrences, int64_t min_count);

 private:
  Vector<int32_t> counts_;
  Vector<Counted> found_;
  int32_t begin_ = 0, end_ = 0;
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

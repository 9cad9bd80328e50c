#include "itemsets/projection.hpp"

#include <cstring>

#include "common/parallel.hpp"

namespace pyminer::itemsets {

Sets holders_of(SetsView baskets, span<const uint8_t> is_wanted, Monitor& monitor) {
  require(baskets.size() <= INT32_MAX, "more than 2**31 - 1 baskets in one batch");
  const int64_t n_items = is_wanted.size(), n_values = baskets.values.size();
  const int64_t n_parts =
      std::clamp<int64_t>(n_values / (16 * n_items + 32768), 1, monitor.n_threads());
  const int64_t grain = std::max<int64_t>(count_chunks(baskets.size(), n_parts), 1);
  // Each part counts its baskets for each item, and then writes them after those of earlier parts.
  std::vector<Vector<int64_t>> next(n_parts, Vector<int64_t>(n_items, 0));
  parallel_for(monitor, baskets.size(), grain, [&](int64_t begin, int64_t end, int) {
    int64_t* counts = next[begin / grain].data();
    for (int64_t at = baskets.offsets[begin], stop = baskets.offsets[end]; at < stop; ++at) {
      ++counts[baskets.values[at]];
    }
  });
  Sets holders;
  int64_t size = 0;
  for (int64_t item = 0; item < n_items; ++item) {
    for (auto& part : next) size += is_wanted[item] * std::exchange(part[item], size);
    holders.offsets.push_back(size);
  }
  holders.values.resize(size);
  parallel_for(monitor, baskets.size(), grain, [&, baskets](int64_t begin, int64_t end, int) {
    constexpr int64_t kBlock = 2048;
    int64_t* const places = next[begin / grain].data();
    int32_t* const to = holders.values.data();
    int32_t rows[kBlock + 16];
    uint16_t wanted[kBlock];
    // Flat loops over a block of entries, since a loop for each basket mispredicts at its end.
    for (int64_t first = baskets.offsets[begin], row = begin; first < baskets.offsets[end];
         first += kBlock) {
      if (first / kBlock % 256 == 0) monitor.checkpoint();
      const int64_t n = std::min(kBlock, baskets.offsets[end] - first);
      for (int64_t at = 0;; ++row) {
        const int64_t stop = std::min(baskets.offsets[row + 1] - first, n);
        do std::fill_n(rows + at, 16, row);
        while ((at += 16) < stop);
        if ((at = stop) == n) break;
      }
      const int32_t* items = &baskets.values[first];
      int64_t n_wanted = 0;
      for (int64_t at = 0; at < n; ++at) {
        wanted[n_wanted] = at;
        n_wanted += is_wanted[items[at]];
      }
      for (const uint16_t at : span(wanted, n_wanted)) to[places[items[at]]++] = rows[at];
    }
  });
  return holders;
}

void Occurrences::gather(SetsView baskets, span<const int32_t> holders, int32_t item,
                         Monitor& monitor) {
  constexpr int64_t kLanes = 16;
  const int32_t* const values = baskets.values.data();
  const int64_t n_holders = holders.size(), n_values = baskets.values.size();
  int64_t size = 0, capacity = items_.size();
  int32_t *items = items_.data(), *places = places_.data();
  for (int64_t place = 0; place < n_holders; ++place) {
    if (place % 16384 == 16383) monitor.checkpoint();
    if (place + 16 < n_holders) {
      simd::prefetch(&baskets.offsets[holders[place + 16]]);
      const int32_t* ahead = values + baskets.offsets[holders[place + 8] + 1];
      simd::prefetch(ahead);
      simd::prefetch(ahead - std::min(kLanes, ahead - values));
    }
    const int64_t end = baskets.offsets[holders[place] + 1];
    int64_t begin = item < 0 ? baskets.offsets[holders[place]] : end;
    if (item >= 0) {  // back from the end, until the item itself stops the search
      for (int n_above = kLanes; n_above == kLanes && begin >= kLanes; begin -= n_above) {
        n_above = std::countl_one(simd::lanes_above(values + begin - kLanes, item));
      }
      while (begin < kLanes && values[begin - 1] > item) --begin;
    }
    if (size + end - begin + kLanes > capacity) {
      capacity = 2 * (size + end - begin) + 1024;
      monitor.require_memory(8.0 * capacity, "One item's baskets", "Pass algorithm='son'.");
      items_.resize(capacity);
      places_.resize(capacity);
      items = items_.data();
      places = places_.data();
    }
    int64_t at = 0;
    if (end + kLanes > n_values) {
      for (; begin + at < end; ++at)
        items[size + at] = values[begin + at], places[size + at] = place;
    } else {
      do {
        std::memcpy(items + size + at, values + begin + at, 4 * kLanes);
        std::fill_n(places + size + at, kLanes, place);
      } while (begin + (at += kLanes) < end);
    }
    size += end - begin;
  }
  size_ = size;
}

void Tally::count(const Occurrences& occurrences, int32_t begin, int32_t end,
                  span<const int32_t> holders, span<const int32_t> weights) {
  if (std::ssize(counts_) < end) counts_.resize(end, 0);
  begin_ = begin;
  end_ = end;
  int32_t* const counts = counts_.data();
  const auto items = occurrences.items(), places = occurrences.places();
  if (weights.empty()) {
    for (const int32_t item : items) ++counts[item];
  } else {
    for (size_t at = 0; at < items.size(); ++at) counts[items[at]] += weights[holders[places[at]]];
  }
}

span<const Tally::Counted> Tally::finish(const Occurrences& occurrences, int64_t min_count) {
  const auto items = occurrences.items();
  const size_t most = std::min<size_t>(items.size(), end_ - begin_) + 1;
  if (found_.size() < most) found_.resize(2 * most);
  int32_t* const counts = counts_.data();
  Counted* to = found_.data();
  const auto take = [&](int32_t item) {
    *to = {item, counts[item]};
    to += counts[item] >= min_count;
  };
  if (std::ssize(items) * 8 < end_ - begin_) {
    for (const int32_t item : items) take(item), counts[item] = 0;
    radix_sort(span(found_.data(), to), [](const Counted& found) { return uint64_t(found.item); });
    return {found_.data(), to};
  }
  int32_t first = begin_;
  for (const int32_t below = std::min<int64_t>(min_count - 1, INT32_MAX); first + 16 <= end_;
       first += 16) {
    for (uint32_t lanes = simd::lanes_above(counts + first, below); lanes != 0;
         lanes &= lanes - 1) {
      take(first + std::countr_zero(lanes));
    }
  }
  while (first < end_) take(first++);
  std::fill(counts + begin_, counts + end_, 0);
  return {found_.data(), to};
}

}  // namespace pyminer::itemsets

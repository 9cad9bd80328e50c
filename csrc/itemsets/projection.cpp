#include "itemsets/projection.hpp"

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

}  // namespace pyminer::itemsets

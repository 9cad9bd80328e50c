#include "itemsets/set_index.hpp"

#include "common/parallel.hpp"
#include "common/simd.hpp"

namespace pyminer::itemsets {

SetIndex::SetIndex(SetsView sets, Monitor& monitor) : sets_(sets) {
  monitor.require_memory(2.0 * sizeof(Slot) * sets.size(), "An index of the itemsets", kWaysOut);
  for (int n_tries = 1; !try_to_fill(monitor); ++n_tries) {
    require(n_tries < 8, "an itemset is listed twice");
    seed_ = hash_integer(n_tries);
  }
}

bool SetIndex::try_to_fill(Monitor& monitor) {
  constexpr int64_t kBlock = 64;
  slots_.assign(2 * sets_.size() + 1, {0, -1});
  uint64_t hashes[kBlock];
  for (int64_t first = 0; first < sets_.size(); first += kBlock) {
    if (first % (256 * kBlock) == 0) monitor.checkpoint();
    const int64_t n = std::min(kBlock, sets_.size() - first);
    for (int64_t at = 0; at < n; ++at) {
      hashes[at] = hash_of(sets_[first + at]);
      simd::prefetch(&slots_[scale_to(hashes[at], slots_.size())]);
    }
    for (int64_t at = 0; at < n; ++at) {
      Slot& slot = slots_[slot_of(hashes[at])];
      if (slot.row >= 0) return false;
      slot = {hashes[at], first + at};
    }
  }
  return true;
}

Vector<int64_t> SetIndex::find(SetsView queries, Monitor& monitor) const {
  Vector<int64_t> rows(queries.size());
  parallel_for(monitor, queries.size(), 8192, [&](int64_t begin, int64_t end, int) {
    for (int64_t at = begin; at < end; ++at) {
      const int64_t row = row_of(hash_of(queries[at]));
      rows[at] = row >= 0 && std::ranges::equal(sets_[row], queries[at]) ? row : -1;
    }
  });
  return rows;
}

Vector<uint8_t> mark_kind(SetsView sets, span<const int64_t> counts, Kind kind, Monitor& monitor) {
  require(std::ssize(counts) == sets.size(), "each itemset needs one count");
  const SetIndex index(sets, monitor);
  Vector<uint8_t> marks(sets.size(), 1);
  parallel_for(monitor, sets.size(), 4096, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      if (sets.length(row) < 2) continue;
      const uint64_t hash = index.hash_of(sets[row]);
      for (const int32_t item : sets[row]) {
        const int64_t subset = index.row_of_subset(hash - index.hash_of(item));
        if (kind == Kind::kMaximal || counts[subset] == counts[row]) {
          __atomic_store_n(&marks[subset], 0, __ATOMIC_RELAXED);
        }
      }
    }
  });
  return marks;
}

}  // namespace pyminer::itemsets

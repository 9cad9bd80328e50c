#include "itemsets/order.hpp"

#include "common/parallel.hpp"
#include "common/simd.hpp"
#include "common/sort.hpp"

namespace pyminer::itemsets {
namespace {

void sort_by_key(span<Entry> sets) {
  radix_sort(sets, [](const Entry& set) { return set.key; });
}

// Calls visit(run) on each run of equal keys. It may change them.
template <class Visit>
void for_each_run(span<Entry> sets, Visit visit) {
  for (size_t begin = 0, end = 1; begin < sets.size(); begin = end++) {
    while (end < sets.size() && sets[end].key == sets[begin].key) ++end;
    visit(sets.subspan(begin, end - begin));
  }
}

// Both sort sets of one length, and turn each repeated set into a null.
void sort_masks(span<Entry> sets) {
  radix_sort(sets, [](const Entry& set) { return ~set.mask; });
  for (size_t at = sets.size() - 1; at > 0; --at) {
    if (sets[at].mask == sets[at - 1].mask) sets[at].mask = 0;
  }
}

void sort_items(span<Entry> sets, int item_bits, Monitor& monitor) {
  const uint64_t shared_key = sets[0].key;
  const int64_t length = sets[0].length();
  std::vector<std::pair<span<Entry>, int64_t>> ties;
  span<Entry> tied = sets;
  for (int64_t from = 0;; std::tie(tied, from) = ties.back(), ties.pop_back()) {
    if (tied.size() > 4096) monitor.checkpoint();
    // As many items at a time as fit in a key.
    const int64_t to = std::min<int64_t>(length, from + 64 / item_bits);
    for (size_t at = 0; at < tied.size(); ++at) {
      if (at + 12 < tied.size()) simd::prefetch(tied[at + 12].items + from);
      uint64_t key = 0;
      for (const int32_t item : span(tied[at].items + from, to - from))
        key = key << item_bits | item;
      tied[at].key = key;
    }
    sort_by_key(tied);
    for_each_run(tied, [&](span<Entry> run) {
      if (run.size() > 1 && to < length) return (void)ties.emplace_back(run, to);
      for (Entry& repeat : run.subspan(1)) repeat.items = nullptr;
    });
    if (ties.empty()) break;
  }
  for (Entry& set : sets) set.key = shared_key;
}

// Most counts are just above the lowest. Those get a bucket for each length, so that one pass
// leaves nearly every bucket with a single key. Returns where tasks of whole buckets start.
Vector<int64_t> distribute(span<const span<const Entry>> blocks, Vector<Entry>& sets,
                           Monitor& monitor) {
  constexpr int64_t kLengths = 32;
  int64_t n_sets = 0, lowest = Entry::kHighestCount;
  for (const auto block : blocks) {
    n_sets += block.size();
    for (size_t at = 0; at < block.size(); at += 64) lowest = std::min(lowest, block[at].count());
  }
  const int64_t n_counts = std::min<int64_t>(n_sets / 128, 4096), highest = lowest + n_counts - 1;
  const int64_t n_buckets = n_counts * kLengths + 2;
  const auto bucket_of = [=](const Entry& set) {
    const int64_t bucket =
        1 + (highest - set.count()) * kLengths + std::min(set.length(), kLengths - 1);
    return std::clamp<int64_t>(bucket, 0, n_buckets - 1);
  };
  const int64_t n_parts = std::clamp<int64_t>(n_sets >> 15, 1, monitor.n_threads());
  std::vector<Vector<int64_t>> next(n_parts, Vector<int64_t>(n_buckets, 0));
  const auto for_each_set = [&](auto visit) {
    parallel_for(monitor, n_parts, 1, [&](int64_t part, int64_t, int) {
      for (const auto block : blocks) {
        const size_t begin = block.size() * part / n_parts,
                     end = block.size() * (part + 1) / n_parts;
        int64_t* const places = next[part].data();
        for (const Entry& set : block.subspan(begin, end - begin))
          visit(places[bucket_of(set)], set);
        monitor.checkpoint();
      }
    });
  };
  for_each_set([](int64_t& size, const Entry&) { ++size; });
  Vector<int64_t> starts{0};
  for (int64_t bucket = 0, filled = 0; bucket < n_buckets; ++bucket) {
    for (auto& part : next) filled += std::exchange(part[bucket], filled);
    if (filled - starts.back() > 2048 || bucket + 1 == n_buckets) starts.push_back(filled);
  }
  sets.resize(n_sets);
  for_each_set([to = sets.data()](int64_t& place, const Entry& set) { to[place++] = set; });
  return starts;
}

}  // namespace

Itemsets in_order(span<const span<const Entry>> blocks, int64_t n_items, Monitor& monitor) {
  Vector<Entry> sets;
  const Vector<int64_t> starts = distribute(blocks, sets, monitor);
  const int64_t n_tasks = starts.size() - 1;
  const auto sets_of = [&](int64_t task) {
    return span(sets).subspan(starts[task], starts[task + 1] - starts[task]);
  };
  const bool are_masks = fits_in_masks(n_items);

  Vector<int64_t> first_rows(n_tasks + 1, 0), first_values(n_tasks + 1, 0);
  parallel_for(monitor, n_tasks, 1, [&](int64_t countdown, int64_t, int) {
    const int64_t task = n_tasks - 1 - countdown;  // the large buckets are last, and start first
    const span<Entry> part = sets_of(task);
    if (!std::ranges::is_sorted(part, {}, &Entry::key)) sort_by_key(part);
    for_each_run(part, [&](span<Entry> run) {
      if (run.size() == 1) return;
      are_masks ? sort_masks(run) : sort_items(run, std::bit_width(uint64_t(n_items)), monitor);
    });
    int64_t n_rows = 0, n_values = 0;
    for (const Entry& set : part) {
      n_rows += set.mask != 0;
      n_values += set.mask != 0 ? set.length() : 0;
    }
    first_rows[task + 1] = n_rows;
    first_values[task + 1] = n_values;
  });
  for (int64_t task = 0; task < n_tasks; ++task) {
    first_rows[task + 1] += first_rows[task];
    first_values[task + 1] += first_values[task];
  }

  const int64_t n_rows = first_rows.back();
  Itemsets result{{Vector<int64_t>(n_rows + 1), Vector<int32_t>(first_values.back())},
                  Vector<int64_t>(n_rows)};
  result.sets.offsets[0] = 0;
  parallel_for(monitor, n_tasks, 1, [&](int64_t task, int64_t, int) {
    const span<const Entry> part = sets_of(task);
    int32_t* const values = result.sets.values.data();
    int64_t row = first_rows[task], filled = first_values[task];
    for (size_t at = 0; at < part.size(); ++at) {
      const Entry set = part[at];
      if (set.mask == 0) continue;
      if (are_masks) {
        uint64_t rest = set.mask;
        for (int64_t place = filled + set.length(); rest != 0; rest &= rest - 1) {
          values[--place] = 63 - std::countr_zero(rest);
        }
      } else {
        if (at + 12 < part.size()) simd::prefetch(part[at + 12].items);
        std::copy_n(set.items, set.length(), values + filled);
      }
      result.counts[row] = set.count();
      result.sets.offsets[++row] = filled += set.length();
    }
  });
  return result;
}

Itemsets in_order(SetsView sets, span<const int64_t> counts, Monitor& monitor) {
  require(std::ssize(counts) == sets.size(), "each itemset needs one count");
  int64_t n_items = 0;
  for (const int64_t item : sets.values) n_items = std::max(n_items, item + 1);
  Vector<Entry> entries(sets.size());
  for (int64_t row = 0; row < sets.size(); ++row) {
    require(sets.length(row) > 0 && sets.length(row) < 1 << Entry::kLengthBits &&
                counts[row] >= 0 && counts[row] <= Entry::kHighestCount,
            "an itemset's length or count is out of range");
    entries[row] = {Entry::key_of(counts[row], sets.length(row)), {sets[row].data()}};
    if (!fits_in_masks(n_items)) continue;
    entries[row].mask = 0;
    for (const int32_t item : sets[row]) entries[row].mask |= Entry::bit_of(item);
  }
  const span<const Entry> all = entries;
  return in_order(span(&all, 1), n_items, monitor);
}

}  // namespace pyminer::itemsets

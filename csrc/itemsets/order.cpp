#include "itemsets/order.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "common/simd.hpp"
#include "common/sort.hpp"

namespace pyminer::itemsets {
namespace {

struct Keyed {
  uint64_t key;
  const int32_t* items;
};

// Sets of one count and length, which are neighbours in the result.
struct Run {
  int64_t begin, end, count, length;
  int64_t first_row, first_value;
};

void sort_by_key(span<Keyed> sets) {
  radix_sort(sets, [](const Keyed& set) { return set.key; });
}

// Sorts by as many items at a time as fit in a key, and sets the items of a repeated set to null.
int64_t sort_by_items(span<Keyed> sets, int64_t length, int item_bits, Monitor& monitor) {
  int64_t n_repeats = 0;
  std::vector<std::pair<span<Keyed>, int64_t>> ties;
  span<Keyed> tied = sets;
  for (int64_t from = 0;; std::tie(tied, from) = ties.back(), ties.pop_back()) {
    if (tied.size() > 4096) monitor.checkpoint();
    const int64_t to = std::min<int64_t>(length, from + 64 / item_bits);
    for (size_t at = 0; at < tied.size(); ++at) {
      if (at + 8 < tied.size()) simd::prefetch(tied[at + 8].items + from);
      uint64_t key = 0;
      for (int64_t place = from; place < to; ++place)
        key = key << item_bits | tied[at].items[place];
      tied[at].key = key;
    }
    sort_by_key(tied);
    for (size_t begin = 0, end = 1; begin < tied.size(); begin = end++) {
      while (end < tied.size() && tied[end].key == tied[begin].key) ++end;
      if (end - begin > 1 && to < length) ties.emplace_back(tied.subspan(begin, end - begin), to);
      for (; to == length && ++begin < end; ++n_repeats) tied[begin].items = nullptr;
    }
    if (ties.empty()) return n_repeats;
  }
}

}  // namespace

Itemsets in_order(span<const span<const Entry>> groups, Monitor& monitor) {
  int64_t n_sets = 0, highest_count = 0, longest = 0;
  int32_t highest_item = 1;
  for (const auto group : groups) {
    n_sets += group.size();
    for (const Entry& entry : group) {
      highest_count = std::max(highest_count, entry.count);
      longest = std::max(longest, entry.length);
      highest_item = std::max(highest_item, entry.items[entry.length - 1]);
    }
    monitor.checkpoint();
  }
  const int length_bits = std::bit_width(uint64_t(longest));
  require(std::bit_width(uint64_t(highest_count)) + length_bits <= 64, "a count is too large");
  Vector<Keyed> sets;
  sets.reserve(n_sets);
  for (const auto group : groups) {
    for (const Entry& entry : group) {
      sets.push_back(
          {uint64_t(highest_count - entry.count) << length_bits | entry.length, entry.items});
    }
  }
  sort_by_key(sets);

  std::vector<Run> runs;
  Vector<int64_t> shares{0};  // the first run of each task
  for (int64_t begin = 0, end = 0; begin < n_sets; begin = end) {
    const uint64_t key = sets[begin].key;
    while (end < n_sets && sets[end].key == key) ++end;
    const int64_t length = key & ~(~uint64_t{0} << length_bits);
    runs.push_back({begin, end, highest_count - int64_t(key >> length_bits), length, 0, 0});
    if (end == n_sets || end - runs[shares.back()].begin > 4096) shares.push_back(runs.size());
  }
  const auto for_each_run = [&](auto visit) {
    parallel_for(monitor, shares.size() - 1, 1, [&](int64_t task, int64_t, int) {
      for (int64_t at = shares[task]; at < shares[task + 1]; ++at) {
        visit(runs[at], span(sets).subspan(runs[at].begin, runs[at].end - runs[at].begin));
      }
    });
  };
  const int item_bits = std::bit_width(uint32_t(highest_item));
  for_each_run([&](Run& run, span<Keyed> members) {
    run.first_row = members.size() - sort_by_items(members, run.length, item_bits, monitor);
  });
  int64_t n_rows = 0, n_values = 0;
  for (Run& run : runs) {
    const int64_t n_distinct = std::exchange(run.first_row, n_rows);
    run.first_value = n_values;
    n_rows += n_distinct;
    n_values += n_distinct * run.length;
  }

  Itemsets result{{Vector<int64_t>(n_rows + 1), Vector<int32_t>(n_values)},
                  Vector<int64_t>(n_rows)};
  result.sets.offsets[0] = 0;
  for_each_run([&](const Run run, span<Keyed> members) {
    int64_t row = run.first_row, filled = run.first_value;
    for (size_t at = 0; at < members.size(); ++at) {
      if (at + 8 < members.size()) simd::prefetch(members[at + 8].items);
      if (members[at].items == nullptr) continue;
      std::copy_n(members[at].items, run.length, &result.sets.values[filled]);
      result.counts[row] = run.count;
      result.sets.offsets[++row] = filled += run.length;
    }
  });
  return result;
}

Itemsets in_order(SetsView sets, span<const int64_t> counts, Monitor& monitor) {
  require(std::ssize(counts) == sets.size(), "each itemset needs one count");
  Vector<Entry> entries(sets.size());
  for (int64_t row = 0; row < sets.size(); ++row) {
    require(sets.length(row) > 0 && counts[row] >= 0, "an itemset is empty, or its count negative");
    entries[row] = {sets[row].data(), counts[row], sets.length(row)};
  }
  const span<const Entry> all = entries;
  return in_order(span(&all, 1), monitor);
}

}  // namespace pyminer::itemsets

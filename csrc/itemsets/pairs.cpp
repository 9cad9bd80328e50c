#include "itemsets/pairs.hpp"

#include "common/parallel.hpp"
#include "itemsets/pcy.hpp"
#include "itemsets/projection.hpp"
#include "itemsets/ranking.hpp"

namespace pyminer::itemsets {
namespace {

constexpr int64_t kItemsPerChunk = 2;

void check(PairRange range) {
  require(0 <= range.begin && range.begin <= range.end && range.end <= range.n_items,
          "the range of pairs is not valid");
}

Sets holders_in(PairRange range, SetsView baskets, Monitor& monitor) {
  Vector<uint8_t> is_wanted(range.n_items, 0);
  std::fill(is_wanted.begin() + range.begin, is_wanted.begin() + range.end, 1);
  return holders_of(baskets, is_wanted, monitor);
}

// Runs find(item, triples, worker) for each item of the range, and joins the triples in order.
template <class Find>
Triples gather(PairRange range, Monitor& monitor, Find find) {
  const int64_t n = range.end - range.begin;
  std::vector<Padded<Triples>> parts(count_chunks(n, kItemsPerChunk));
  parallel_for(monitor, n, kItemsPerChunk, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t at = begin; at < end; ++at) {
      find(range.begin + at, parts[begin / kItemsPerChunk], worker);
    }
  });
  Triples all;
  size_t size = 0;
  for (const Triples& part : parts) size += part.pairs.size();
  all.pairs.reserve(size);
  all.counts.reserve(size);
  for (Triples& part : parts) {
    append(all.pairs, std::exchange(part.pairs, {}));
    append(all.counts, std::exchange(part.counts, {}));
  }
  return all;
}

}  // namespace

template <class Count>
void count_triangle(SetsView baskets, PairRange range, span<Count> triangle, Monitor& monitor) {
  check(range);
  check_ranked(baskets, range.n_items);
  require(std::ssize(triangle) == range.size(), "the triangle has the wrong size");
  const Sets holders = holders_in(range, baskets, monitor);
  monitor.expect(range.end - range.begin);
  PerWorker<Occurrences> scratch(monitor.n_threads());
  parallel_for(monitor, range.end - range.begin, kItemsPerChunk,
               [&](int64_t begin, int64_t end, int worker) {
                 for (int64_t item = range.begin + begin; item < range.begin + end; ++item) {
                   const int64_t row = range.row_start(item) - item - 1;
                   in_blocks(holders[item], 256, monitor, [&](span<const int32_t> rows) {
                     scratch[worker].gather(baskets, rows, item, monitor);
                     for (const int32_t other : scratch[worker].items()) ++triangle[row + other];
                   });
                 }
                 monitor.advance(end - begin);
               });
}

template <class Count>
Triples frequent_in_triangle(span<const Count> triangle, PairRange range, int64_t min_count,
                             Monitor& monitor) {
  check(range);
  require(std::ssize(triangle) == range.size(), "the triangle has the wrong size");
  return gather(range, monitor, [&](int64_t item, Triples& found, int) {
    const auto row = triangle.subspan(range.row_start(item), range.n_items - item - 1);
    for (size_t first = 0; first < row.size(); first += 64) {
      const auto block = row.subspan(first, std::min<size_t>(64, row.size() - first));
      Count highest = 0;
      for (const Count count : block) highest = std::max(highest, count);
      for (size_t at = 0; int64_t(highest) >= min_count && at < block.size(); ++at) {
        if (int64_t(block[at]) < min_count) continue;
        found.pairs.push_back(item << 32 | (item + 1 + first + at));
        found.counts.push_back(block[at]);
      }
    }
  });
}

Triples count_triples(SetsView baskets, PairRange range, const PairFilter& filter,
                      Monitor& monitor) {
  check(range);
  check_ranked(baskets, range.n_items);
  filter.check(range.n_items);
  const Sets holders = holders_in(range, baskets, monitor);
  PerWorker<Occurrences> scratch(monitor.n_threads());
  PerWorker<Tally> tallies(monitor.n_threads());
  monitor.expect(range.end - range.begin);
  return gather(range, monitor, [&](int64_t item, Triples& found, int worker) {
    scratch[worker].gather(baskets, holders[item], item, monitor);
    tallies[worker].count(scratch[worker], item + 1, range.n_items);
    for (const auto [other, count] : tallies[worker].finish(scratch[worker], 1)) {
      if (!filter.passes(item, other)) continue;
      found.pairs.push_back(item << 32 | other);
      found.counts.push_back(count);
    }
    monitor.advance(1);
  });
}

Triples merge_triples(span<const int64_t> left_pairs, span<const int64_t> left_counts,
                      span<const int64_t> right_pairs, span<const int64_t> right_counts) {
  require(left_pairs.size() == left_counts.size() && right_pairs.size() == right_counts.size(),
          "each pair needs one count");
  Triples sum;
  sum.pairs.resize(left_pairs.size() + right_pairs.size());
  sum.counts.resize(sum.pairs.size());
  size_t left = 0, right = 0, n = 0;
  for (; left < left_pairs.size() && right < right_pairs.size(); ++n) {
    const int64_t pair = sum.pairs[n] = std::min(left_pairs[left], right_pairs[right]);
    const bool in_left = left_pairs[left] == pair, in_right = right_pairs[right] == pair;
    sum.counts[n] = in_left * left_counts[left] + in_right * right_counts[right];
    left += in_left;
    right += in_right;
  }
  sum.pairs.resize(n);
  sum.counts.resize(n);
  append(sum.pairs,
         left < left_pairs.size() ? left_pairs.subspan(left) : right_pairs.subspan(right));
  append(sum.counts,
         left < left_pairs.size() ? left_counts.subspan(left) : right_counts.subspan(right));
  return sum;
}

template void count_triangle(SetsView, PairRange, span<uint32_t>, Monitor&);
template void count_triangle(SetsView, PairRange, span<uint64_t>, Monitor&);
template Triples frequent_in_triangle(span<const uint32_t>, PairRange, int64_t, Monitor&);
template Triples frequent_in_triangle(span<const uint64_t>, PairRange, int64_t, Monitor&);

}  // namespace pyminer::itemsets

#include "itemsets/apriori.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "data/sets.hpp"
#include "itemsets/projection.hpp"
#include "itemsets/ranking.hpp"
#include "itemsets/set_index.hpp"

namespace pyminer::itemsets {
namespace {

// Some of the baskets that hold a candidate's first item, and a bit for each that holds it all.
struct Matches {
  span<const int32_t> rows;
  const uint64_t* bits;  // null if they all do
  int64_t count;
};

class Matcher {
 public:
  // Calls found(candidate, matches) for each of `family`, the candidates that start with `item`.
  template <class Found>
  void match(SetsView baskets, int64_t n_items, int32_t item, span<const int32_t> holders,
             SetsView candidates, span<const int32_t> family, Monitor& monitor, Found& found) {
    slot_of_.resize(n_items, 0);
    size_t longest = 0;
    for (const int32_t candidate : family) {
      longest = std::max(longest, candidates[candidate].size());
      for (const int32_t other : candidates[candidate].subspan(1)) {
        if (slot_of_[other] > 0) continue;
        others_.push_back(other);
        slot_of_[other] = others_.size();
      }
    }
    // Few enough baskets at a time that their bits stay in cache. Slot 0 takes the other items.
    const size_t n_slots = others_.size() + 1;
    const size_t step = std::max<size_t>((size_t{1} << 21) / (n_slots + longest) / 512, 1) * 512;
    in_blocks(holders, step, monitor, [&](span<const int32_t> rows) {
      const int64_t n_words = words_for(rows.size());
      bits_.assign((n_slots + longest) * n_words, 0);
      in_blocks(rows, 256, monitor, [&](span<const int32_t> some) {
        occurrences_.gather(baskets, some, item, monitor);
        set_bits(&bits_[(some.data() - rows.data()) / 64], n_words);
      });
      walk(rows, n_words, candidates, family, monitor, found);
    });
    for (const int32_t other : others_) slot_of_[other] = 0;
    others_.clear();
  }

 private:
  void set_bits(uint64_t* words, int64_t n_words) {
    const auto items = occurrences_.items(), places = occurrences_.places();
    const int32_t* const slot_of = slot_of_.data();
    for (size_t at = 0; at < items.size(); ++at) {
      words[slot_of[items[at]] * n_words + (places[at] >> 6)] |= uint64_t{1} << (places[at] & 63);
    }
  }

  template <class Found>
  void walk(span<const int32_t> rows, int64_t n_words, SetsView candidates,
            span<const int32_t> family, Monitor& monitor, Found& found) {
    const auto bits_of = [&](int32_t item) { return &bits_[slot_of_[item] * n_words]; };
    // Level d holds the baskets with the first d + 1 items of the previous candidate.
    const auto level = [&](size_t depth) { return &bits_[(others_.size() + 1 + depth) * n_words]; };
    span<const int32_t> previous;
    int64_t n_walked = 0;
    for (const int32_t candidate : family) {
      if (++n_walked % 1024 == 0) monitor.checkpoint();
      const auto items = candidates[candidate];
      Matches matches{rows, nullptr, std::ssize(rows)};
      size_t depth = 1;
      while (depth + 1 < items.size() && depth < previous.size() && items[depth] == previous[depth])
        ++depth;
      for (; depth < items.size(); ++depth) {
        const uint64_t* before = depth > 1 ? level(depth - 1) : bits_of(items[1]);
        matches.count = intersect(before, bits_of(items[depth]), level(depth), n_words);
        matches.bits = level(depth);
      }
      found(candidate, matches);
      previous = items;
    }
  }

  Occurrences occurrences_;
  Vector<int32_t> slot_of_, others_;
  Vector<uint64_t> bits_;
};

// One thread makes all the calls for a candidate, with its baskets in ascending order.
template <class Found>
void for_each_match(SetsView baskets, int64_t n_items, SetsView candidates, Monitor& monitor,
                    Found found) {
  check_ranked(baskets, n_items);
  check_ranked(candidates, n_items);
  require(candidates.size() <= INT32_MAX, "more than 2**31 - 1 candidates");
  Vector<int32_t> firsts(candidates.size()), numbers(candidates.size());
  for (int64_t at = 0; at < candidates.size(); ++at) {
    require(candidates.length(at) > 0, "a candidate is empty");
    firsts[at] = candidates[at][0];
    numbers[at] = at;
  }
  const Sets families = data::group(firsts, numbers, n_items);
  Vector<uint8_t> is_first(n_items, 0);
  for (const int32_t item : firsts) is_first[item] = 1;
  const Sets holders = holders_of(baskets, is_first, monitor);
  PerWorker<Matcher> matchers(monitor.n_threads());
  monitor.expect(candidates.size());
  const int64_t grain =
      baskets.values.size() + candidates.size() < 8192 ? n_items + 1 : 1 + n_items / 256;
  parallel_for(monitor, n_items, grain, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t item = begin; item < end; ++item) {
      if (!is_first[item]) continue;
      matchers[worker].match(baskets, n_items, item, holders[item], candidates, families[item],
                             monitor, found);
      monitor.advance(families[item].size());
    }
  });
}

}  // namespace

Sets next_candidates(SetsView sets, int64_t max_len, Monitor& monitor) {
  constexpr int64_t kGrain = 512;
  const SetIndex index(sets, monitor);
  std::vector<Padded<Sets>> parts(count_chunks(sets.size(), kGrain));
  std::atomic<int64_t> n_bytes{0};
  parallel_for(monitor, sets.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    Sets& part = parts[begin / kGrain];
    for (int64_t row = begin; row < end; ++row) {
      const auto set = sets[row];
      if (set.empty() || std::ssize(set) >= max_len) continue;
      const auto stem = set.first(set.size() - 1);
      const uint64_t hash = index.hash_of(set);
      const int64_t n_before = part.size();
      for (int64_t sibling = row + 1; sibling < sets.size(); ++sibling) {
        const auto other = sets[sibling];
        if (other.size() != set.size() || !std::ranges::equal(stem, other.first(stem.size())))
          break;
        const uint64_t joined = hash + index.hash_of(other.back());
        const auto is_known = [&](int32_t item) {
          return index.row_of(joined - index.hash_of(item)) >= 0;
        };
        if (!std::ranges::all_of(stem, is_known)) continue;
        append(part.values, set);
        part.values.push_back(other.back());
        part.end_row();
      }
      // A candidate is held twice here, and later gets a count and a place in an index.
      const int64_t added = (part.size() - n_before) * (8 * set.size() + 64);
      if (added > 0) monitor.require_memory(n_bytes += added, "The candidate itemsets", kWaysOut);
      if (added > 1 << 16) monitor.checkpoint();
    }
  });
  Sets all;
  for (Sets& part : parts) all.extend(std::exchange(part, {}));
  return all;
}

void count_candidates(SetsView baskets, int64_t n_items, SetsView candidates, span<int64_t> counts,
                      Monitor& monitor) {
  require(std::ssize(counts) == candidates.size(), "each candidate needs one count");
  for_each_match(
      baskets, n_items, candidates, monitor,
      [&](int32_t candidate, const Matches& matches) { counts[candidate] += matches.count; });
}

Sets match_candidates(SetsView baskets, int64_t n_items, SetsView candidates, Monitor& monitor) {
  Vector<int64_t> next(candidates.size() + 1, 0);
  count_candidates(baskets, n_items, candidates, span(next).subspan(1), monitor);
  std::partial_sum(next.begin(), next.end(), next.begin());
  monitor.require_memory(16.0 * next.back(), "The matrix of baskets and itemsets",
                         "Transform fewer baskets at a time, or keep fewer itemsets.");
  Sets holders{next, Vector<int32_t>(next.back())};
  for_each_match(baskets, n_items, candidates, monitor,
                 [&](int32_t candidate, const Matches& matches) {
                   int32_t* to = holders.values.data() + next[candidate];
                   next[candidate] += matches.count;
                   if (matches.bits == nullptr) {
                     std::ranges::copy(matches.rows, to);
                     return;
                   }
                   for (size_t first = 0; first < matches.rows.size(); first += 64) {
                     for (uint64_t word = matches.bits[first / 64]; word != 0; word &= word - 1) {
                       *to++ = matches.rows[first + std::countr_zero(word)];
                     }
                   }
                 });
  return transpose(holders, baskets.size());
}

}  // namespace pyminer::itemsets

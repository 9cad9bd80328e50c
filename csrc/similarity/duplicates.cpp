#include "similarity/duplicates.hpp"

#include <cmath>
#include <numeric>

#include "common/sort.hpp"

namespace pyminer::similarity {
namespace {

Groups singletons(int64_t n) {
  Groups groups{Vector<int32_t>(n), {}, Vector<double>(n, 0)};
  std::iota(groups.leaders.begin(), groups.leaders.end(), 0);
  groups.links = groups.leaders;
  return groups;
}

}  // namespace

// Threads search a block of rows ahead of the decisions, and skip the rows that some earlier search
// has matched. The decisions are then made in order, and search any kept row that was skipped. So
// the race between the threads changes the work, but never the result.
Groups keep_first(const Index& index, span<const uint8_t> open_at_start, Monitor& monitor) {
  constexpr int64_t kBlock = 2048;
  const int64_t n = index.items.size();
  Vector<uint8_t> is_open(open_at_start.begin(), open_at_start.end());
  if (is_open.empty()) is_open.assign(n, 1);
  auto searches = searches_for(index, is_open, monitor);
  Groups groups = singletons(n);
  std::vector<std::atomic<bool>> is_matched(n);
  std::vector<Vector<Match>> found(std::min(n, kBlock));
  Vector<uint8_t> is_searched(kBlock);

  monitor.expect(n);
  for (int64_t first = 0; first < n; first += kBlock) {
    const int64_t size = std::min(kBlock, n - first);
    std::atomic<int64_t> n_waiting = 0;
    parallel_for(monitor, size, 16, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t at = begin; at < end; ++at) {
        const int32_t row = first + at;
        is_searched[at] = is_open[row] && !is_matched[row].load(std::memory_order_relaxed) &&
                          n_waiting.load(std::memory_order_relaxed) <= n;
        if (!is_searched[at]) continue;
        const span<const Match> matches = searches[worker].after(row);
        if (matches.empty() || (n_waiting += matches.size()) > 2 * n) {
          is_searched[at] = matches.empty();
          continue;
        }
        found[at].assign(matches.begin(), matches.end());
        for (const Match& match : matches)
          is_matched[match.row].store(true, std::memory_order_relaxed);
      }
    });
    for (int32_t row = first; row < first + size; ++row) {
      const Vector<Match> ahead = std::move(found[row - first]);
      if (!is_open[row]) continue;
      for (const Match& match : is_searched[row - first] ? span(ahead) : searches[0].after(row)) {
        if (!std::exchange(is_open[match.row], 0)) continue;
        groups.leaders[match.row] = groups.links[match.row] = row;
        groups.distances[match.row] = match.distance;
      }
    }
    monitor.advance(size);
  }
  return groups;
}

Groups connect(Index& index, span<const uint8_t> open_at_start, Monitor& monitor) {
  const int64_t n = index.items.size();
  require(!index.bands.empty(), "the index has no bands");
  struct ClearBands {
    Index& index;
    ~ClearBands() { index.bands.clear(); }
  } const clear_bands{index};
  Search search(index, {}, &monitor);
  Groups groups = singletons(n);
  require(std::ssize(open_at_start) == n, "each item needs a mark");
  Vector<uint8_t> is_open(open_at_start.begin(), open_at_start.end());
  Vector<int32_t> queue, candidates, shortlist;
  Vector<int64_t> seen_in(n, 0);
  Vector<uint64_t> keys;
  int64_t n_sweeps = 0;
  const auto add_keys = [&](int32_t row) {
    for (const auto [band, key] : search.probes(row)) keys.push_back(uint64_t(band) << 32 | key);
  };
  const auto sweep_keys = [&](Vector<int32_t>& found) {
    found.clear();
    ++n_sweeps;
    for (const uint64_t key : keys) {
      index.bands[key >> 32].sweep(uint32_t(key), is_open, [&](int32_t other) {
        if (std::exchange(seen_in[other], n_sweeps) != n_sweeps) found.push_back(other);
      });
    }
    keys.clear();
  };
  const auto make_shortlist = [&](span<const int32_t> rows) {
    for (const int32_t row : rows) {
      monitor.checkpoint();
      if (search.aim(index.items[row])) add_keys(row);
    }
    radix_sort(span(keys), std::identity{});
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    sweep_keys(shortlist);
    index.drop_hopeless(rows, shortlist, monitor);
  };
  const auto share_a_key = [&](int32_t row, int32_t other) {
    for (size_t start = 0; start < index.known_keys.size(); start += n) {
      if (index.known_keys[start + row] == index.known_keys[start + other]) return true;
    }
    return index.known_keys.empty();
  };

  monitor.expect(n);
  for (int32_t leader = 0; leader < n; ++leader) {
    if (!std::exchange(is_open[leader], 0)) continue;
    queue.assign(1, leader);
    size_t n_swept = 0, shortlist_end = 0;
    for (size_t next = 0; next < queue.size(); ++next) {
      const int32_t row = queue[next];
      monitor.checkpoint();
      monitor.advance(1);
      // Beside a group that it almost matches, each row would measure all of that group. So once
      // sweeps have cost more than a shortlist for all waiting rows would, one is made.
      const size_t n_waiting = queue.size() - next;
      if (next >= shortlist_end && n_waiting >= 32 &&
          n_swept > 16 * (n_waiting + candidates.size())) {
        make_shortlist(span(queue).subspan(next));
        shortlist_end = 2 * shortlist.size() < candidates.size() ? queue.size() : 0;
        n_swept = 0;
      }
      if (!search.aim(index.items[row])) continue;
      if (next < shortlist_end) {
        std::erase_if(shortlist, [&](int32_t other) { return !is_open[other]; });
        candidates = shortlist;
        std::erase_if(candidates, [&](int32_t other) { return !share_a_key(row, other); });
      } else {
        add_keys(row);
        sweep_keys(candidates);
        n_swept += candidates.size();
      }
      if (candidates.empty()) continue;
      search.measure(candidates);
      for (const Match& match : search.sorted(INT64_MAX)) {
        if (!std::exchange(is_open[match.row], 0)) continue;
        groups.leaders[match.row] = leader;
        groups.links[match.row] = row;
        groups.distances[match.row] = match.distance;
        queue.push_back(match.row);
      }
    }
  }
  return groups;
}

Vector<double> measure_pairs(const Index& index, span<const int32_t> lefts,
                             span<const int32_t> rights, Monitor& monitor) {
  require(lefts.size() == rights.size(), "each pair needs two rows");
  check_indices(lefts, index.items.size());
  check_indices(rights, index.items.size());
  auto searches = searches_for(index, {}, monitor);
  Vector<double> distances(lefts.size());
  parallel_for(monitor, lefts.size(), 1024, [&](int64_t begin, int64_t end, int worker) {
    Search& search = searches[worker];
    bool can_match = false;
    for (int64_t at = begin; at < end; ++at) {
      if (at == begin || lefts[at] != lefts[at - 1]) can_match = search.aim(index.items[lefts[at]]);
      const size_t before = search.matches().size();
      if (can_match) search.measure(rights.subspan(at, 1));
      distances[at] = search.matches().size() > before ? search.matches().back().distance : NAN;
    }
  });
  return distances;
}

Vector<uint8_t> find_crowded(const Index& index, Monitor& monitor) {
  const int64_t n = index.items.size();
  require(index.known_keys.size() == n * index.bands.size(), "the index does not know its keys");
  Vector<uint8_t> is_crowded(n, 0);
  for (int64_t band = 0; band < std::ssize(index.bands); ++band) {
    parallel_for(monitor, n, 1 << 14, [&](int64_t begin, int64_t end, int) {
      for (int32_t row = begin; row < end; ++row) {
        if (is_crowded[row]) continue;
        index.bands[band].each(index.known_keys[band * n + row], -1,
                               [&](int32_t other) { return !(is_crowded[row] = other != row); });
      }
    });
  }
  return is_crowded;
}

}  // namespace pyminer::similarity

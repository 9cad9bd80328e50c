#include "similarity/join.hpp"

#include "common/random.hpp"

namespace pyminer::similarity {
namespace {

// A scan serves this many queries from each tile of items, while the tile is in the cache.
constexpr int64_t kGroup = 16;

struct Found {
  int32_t query, row;
  double distance;
};
using Searches = std::vector<Search>;
using Find = std::function<void(int64_t begin, int64_t end, Searches&, Vector<Found>&)>;

void add(int64_t query, span<const Match> matches, Vector<Found>& found) {
  for (const Match& match : matches) found.push_back({int32_t(query), match.row, match.distance});
}

Pairs find_all(const Index& index, span<const uint8_t> is_open, int64_t n, Monitor& monitor,
               const Find& find) {
  require(n < INT32_MAX, "there must be fewer than 2**31 - 1 queries");
  const auto require_memory = [&](double n_pairs) {
    monitor.require_memory(64 * n_pairs, "The table of matches",
                           "Look for closer matches, pass k, or remove the duplicates first.");
  };
  PerWorker<Searches> searches(monitor.n_threads());
  const auto searches_of = [&](int worker) -> Searches& {
    while (std::ssize(searches[worker]) < (index.bands.empty() ? std::min(n, kGroup) : 1)) {
      searches[worker].emplace_back(index, is_open, &monitor);
    }
    return searches[worker];
  };
  if (const int64_t n_sampled = std::min<int64_t>(n / 128, 32); n_sampled > 2) {
    double total = 0, most = 0;  // the largest is left out, as it may be the only hub
    for (int64_t at = 0; at < n_sampled; ++at) {
      Vector<Found> found;
      const int64_t query = (2 * at + 1) * n / (2 * n_sampled);
      find(query, query + 1, searches_of(0), found);
      total += found.size();
      most = std::max<double>(most, found.size());
      require_memory((total - most) * n / n_sampled / 2);
    }
  }

  const int64_t grain = kGroup * std::clamp<int64_t>(n / 4096, 1, 32);
  std::vector<Vector<Found>> chunks(count_chunks(n, grain));
  std::atomic<int64_t> n_found = 0;
  monitor.expect(n);
  parallel_for(monitor, n, grain, [&](int64_t begin, int64_t end, int worker) {
    Vector<Found> found;
    for (int64_t first = begin; first < end; first += kGroup) {
      const size_t before = found.size();
      find(first, std::min(end, first + kGroup), searches_of(worker), found);
      if (found.size() > before) require_memory(n_found += found.size() - before);
    }
    chunks[begin / grain] = std::move(found);
    monitor.advance(end - begin);
  });
  Pairs pairs{Vector<int32_t>(n_found), Vector<int32_t>(n_found), Vector<double>(n_found)};
  int64_t at = 0;
  for (Vector<Found>& chunk : chunks) {
    for (const Found& found : std::exchange(chunk, {})) {
      pairs.queries[at] = found.query;
      pairs.rows[at] = found.row;
      pairs.distances[at++] = found.distance;
    }
    monitor.checkpoint();
  }
  return pairs;
}

// Query q is left in searches[q - begin]. In a join, it sees only the rows after q.
void scan_together(const Index& index, Items queries, int64_t begin, int64_t end, bool is_join,
                   int64_t k, Searches& searches) {
  bool can_match[kGroup];
  for (int64_t q = begin; q < end; ++q) can_match[q - begin] = searches[q - begin].aim(queries[q]);
  const int64_t n = index.items.size(), tile = rows_per_chunk(index.items.offsets, 1 << 15);
  for (int64_t first = is_join ? begin : 0; first < n; first += tile) {
    for (int64_t q = begin; q < end; ++q) {
      if (!can_match[q - begin]) continue;
      searches[q - begin].scan(is_join ? std::max(first, q + 1) : first, std::min(n, first + tile),
                               k);
    }
  }
}

}  // namespace

Pairs search(const Index& index, Items queries, span<const uint8_t> is_open, int64_t k,
             Monitor& monitor) {
  require(k >= 1, "k must be at least 1");
  const bool scans = index.bands.empty();
  return find_all(
      index, is_open, queries.size(), monitor,
      [&](int64_t begin, int64_t end, Searches& searches, Vector<Found>& found) {
        if (scans) scan_together(index, queries, begin, end, false, k, searches);
        for (int64_t q = begin; q < end; ++q) {
          add(q, scans ? searches[q - begin].sorted(k) : searches[0].nearest(queries[q], k), found);
        }
      });
}

Pairs join(const Index& index, Monitor& monitor) {
  const bool scans = index.bands.empty();
  return find_all(index, {}, index.items.size(), monitor,
                  [&](int64_t begin, int64_t end, Searches& searches, Vector<Found>& found) {
                    if (scans)
                      scan_together(index, index.items, begin, end, true, INT64_MAX, searches);
                    for (int64_t q = begin; q < end; ++q) {
                      const size_t first = found.size();
                      add(q, scans ? searches[q - begin].matches() : searches[0].after(q), found);
                      std::sort(found.begin() + first, found.end(),
                                [](const Found& a, const Found& b) { return a.row < b.row; });
                    }
                  });
}

double false_candidates(const Index& index, Monitor& monitor) {
  const int64_t n = index.items.size(), n_sampled = std::min<int64_t>(n / 64, 1024);
  Search search(index, {}, &monitor);
  Random random(0);
  double total = 0;
  for (int64_t sampled = 0; sampled < n_sampled; ++sampled) {
    const int32_t row = random.below(n);
    if (!search.aim(index.items[row])) continue;
    for (const auto [band, key] : search.probes(row)) {
      const span<const uint32_t> entries = index.bands[band].bucket(key);
      if (entries.size() < 24) continue;
      const int32_t other = index.bands[band].row_of(entries[random.below(entries.size())]);
      const size_t before = search.matches().size();
      search.measure({&other, 1});
      if (search.matches().size() == before) total += entries.size();
    }
    monitor.checkpoint();
  }
  return total / std::max<int64_t>(n_sampled, 1);
}

std::pair<int64_t, int64_t> workload(const Index& index, Items queries) {
  require(!index.bands.empty(), "the index has no bands");
  Search search(index, {});
  int64_t n_probes = 0, n_rows = 0;
  for (int64_t query = 0; query < queries.size(); ++query) {
    if (!search.aim(queries[query])) continue;
    n_probes += search.probes().size();
    n_rows += search.candidates(-1).size();
  }
  return {n_probes, n_rows};
}

}  // namespace pyminer::similarity

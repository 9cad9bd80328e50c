#include "graph/triangles.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "common/simd.hpp"
#include "common/sort.hpp"

namespace pyminer::graph {
namespace {

constexpr const char* kWaysOut = "Raise memory_limit.";

// The list of node u is earlier[starts[u] : ends[u]], in no order.
struct Oriented {
  Vector<int32_t> original;  // the number that each node had
  Vector<int64_t> starts, ends;
  Vector<int32_t> earlier;
  Vector<uint8_t> directions;

  int64_t size() const { return original.size(); }
  span<const int32_t> operator[](int64_t node) const {
    return {earlier.data() + starts[node], earlier.data() + ends[node]};
  }
};

// Small graphs make one chunk, since a thread takes longer to start than they do.
int64_t grain_of(AdjacencyView graph, int64_t chunk_edges) {
  const int64_t n_edges = graph.values.size();
  return n_edges < 50'000 ? graph.size() + 1 : graph.size() / (n_edges / chunk_edges + 1) + 1;
}

template <bool kDirections>
Oriented orient(AdjacencyView graph, Monitor& monitor) {
  const int64_t n = graph.size();
  Oriented oriented{Vector<int32_t>(n), Vector<int64_t>(n), Vector<int64_t>(n),
                    Vector<int32_t>(graph.values.size()),
                    Vector<uint8_t>(kDirections ? graph.values.size() : 0)};
  std::iota(oriented.original.begin(), oriented.original.end(), 0);
  radix_sort(span(oriented.original), [&](int32_t u) { return ~uint64_t(graph.length(u)); });
  Vector<int32_t> numbers(n);
  for (int32_t number = 0; number < n; ++number) numbers[oriented.original[number]] = number;
  // Each list is packed at the start of its old place, which needs no pass to count.
  parallel_for(monitor, n, grain_of(graph, 1 << 15), [&, graph](int64_t begin, int64_t end, int) {
    int32_t* earlier = oriented.earlier.data();
    const int32_t* number_of = numbers.data();
    for (int64_t node = begin, kept = graph.offsets[begin]; node < end; ++node) {
      const int32_t number = number_of[node];
      oriented.starts[number] = kept;
      for (int64_t at = graph.offsets[node], last = graph.offsets[node + 1]; at < last; ++at) {
        const int32_t neighbor = earlier[kept] = number_of[graph.values[at]];
        if constexpr (kDirections) {
          const double way = graph.is_weighted() ? graph.weights[at] : 3;
          oriented.directions[kept] = way == 1 ? 1 : way == 2 ? 2 : 3;
        }
        kept += neighbor < number;
      }
      oriented.ends[number] = kept;
    }
  });
  return oriented;
}

// Bit sets for the lists where they are quicker to intersect. Row u is empty or has u bits.
Ragged<uint64_t> dense_lists(const Oriented& lists, Monitor& monitor) {
  constexpr int64_t kBlockBits = 64 * simd::kBlockWords;
  constexpr double kNodesPerBlock = std::max(4.0, simd::kBlockCycles);
  Ragged<uint64_t> bits;
  bits.offsets.resize(lists.size() + 1);
  for (int64_t node = 0; node < lists.size(); ++node) {
    const int64_t n_blocks = count_chunks(node, kBlockBits);
    const bool is_dense = n_blocks * kNodesPerBlock <= lists[node].size();
    bits.offsets[node + 1] = bits.offsets[node] + is_dense * n_blocks * simd::kBlockWords;
  }
  bits.values.resize(bits.offsets.back());
  const int64_t grain = bits.values.size() < 1 << 17 ? lists.size() + 1 : 1024;
  parallel_for(monitor, lists.size(), grain, [&](int64_t begin, int64_t end, int) {
    std::fill(bits.values.begin() + bits.offsets[begin], bits.values.begin() + bits.offsets[end],
              0);
    for (int64_t node = begin; node < end; ++node) {
      if (bits[node].empty()) continue;
      uint64_t* row = &bits.values[bits.offsets[node]];
      for (const int32_t other : lists[node]) row[other >> 6] |= uint64_t{1} << (other & 63);
    }
  });
  return bits;
}

struct Marks {
  Vector<uint8_t> bytes;
  Vector<uint64_t> bits, common;
  int64_t n_triangles = 0;
};

[[gnu::noinline]] int64_t count_from(span<const int32_t> own, const Oriented& lists,
                                     RaggedView<uint64_t> dense, Marks& marks) {
  uint8_t* is_marked = marks.bytes.data();
  uint64_t* bits = marks.bits.data();
  for (const int32_t node : own) {
    is_marked[node] = 1;
    bits[node >> 6] |= uint64_t{1} << (node & 63);
  }
  int64_t count = 0;
  for (const int32_t node : own) {
    if (const auto row = dense[node]; !row.empty()) {
      count +=
          simd::count_common<false>(row.data(), bits, marks.common.data(), row.size(), nullptr);
      continue;
    }
    for (const int32_t third : lists[node]) count += is_marked[third];
  }
  for (const int32_t node : own) is_marked[node] = 0, bits[node >> 6] = 0;
  return count;
}

}  // namespace

int64_t count_triangles(AdjacencyView both_ways, Monitor& monitor) {
  const int64_t n = both_ways.size();
  monitor.require_memory(12.0 * both_ways.values.size() + (36.0 + 1.25 * monitor.n_threads()) * n,
                         "Counting triangles", kWaysOut);
  const Oriented lists = orient<false>(both_ways, monitor);
  const Ragged<uint64_t> dense = dense_lists(lists, monitor);
  PerWorker<Marks> all_marks(monitor.n_threads());
  monitor.expect(n);
  const int64_t grain = std::min<int64_t>(grain_of(both_ways, 1 << 12), n < 50'000 ? n + 1 : 256);
  parallel_for(monitor, n, grain, [&](int64_t begin, int64_t end, int worker) {
    Marks& marks = all_marks[worker];
    marks.bytes.resize(n, 0);
    marks.bits.resize(n / 64 + simd::kBlockWords, 0);
    marks.common.resize(marks.bits.size());
    for (int64_t node = begin; node < end; ++node) {
      if (lists[node].size() > 1) marks.n_triangles += count_from(lists[node], lists, dense, marks);
    }
    monitor.advance(end - begin);
  });
  int64_t total = 0;
  for (const Marks& marks : all_marks) total += marks.n_triangles;
  return total;
}

Adjacency weigh_by_triangles(AdjacencyView both_ways, uint64_t wanted, Monitor& monitor) {
  const int64_t n = both_ways.size();
  monitor.require_memory(17.0 * both_ways.values.size() + (28.0 + 4 * monitor.n_threads()) * n,
                         "The motif weights", kWaysOut);
  const Oriented lists = orient<true>(both_ways, monitor);
  Vector<uint32_t> counts(lists.earlier.size(), 0);
  const auto add = [&](int64_t edge, uint32_t count) {
    if (count > 0) __atomic_fetch_add(&counts[edge], count, __ATOMIC_RELAXED);
  };
  struct Scratch {
    Vector<int32_t> places;  // of each node in the marked list, or -1
    Vector<uint32_t> counts;
    Vector<int64_t> closing;
  };
  PerWorker<Scratch> scratches(monitor.n_threads());
  monitor.expect(n);
  parallel_for(
      monitor, n, grain_of(both_ways, 1 << 10), [&](int64_t begin, int64_t end, int worker) {
        auto& [places, own_counts, closing] = static_cast<Scratch&>(scratches[worker]);
        places.resize(n, -1);
        for (int64_t u = begin; u < end; ++u) {
          const auto own = lists[u];
          const uint8_t* ways = lists.directions.data() + lists.starts[u];
          own_counts.assign(own.size(), 0);
          closing.resize(own.size() + 1);
          for (size_t i = 0; i < own.size(); ++i) places[own[i]] = static_cast<int32_t>(i);
          for (size_t i = 0; i < own.size(); ++i) {
            size_t n_closing = 0;
            for (int64_t at = lists.starts[own[i]], last = lists.ends[own[i]]; at < last; ++at) {
              closing[n_closing] = at;
              n_closing = std::min(n_closing + (places[lists.earlier[at]] >= 0), own.size());
            }
            for (const int64_t at : span(closing).first(n_closing)) {
              const int32_t j = places[lists.earlier[at]];
              const uint32_t counts_it =
                  wanted >> (ways[i] | ways[j] << 2 | lists.directions[at] << 4) & 1;
              own_counts[i] += counts_it, own_counts[j] += counts_it;
              add(at, counts_it);
            }
          }
          for (size_t i = 0; i < own.size(); ++i) {
            places[own[i]] = -1;
            add(lists.starts[u] + i, own_counts[i]);
          }
        }
        monitor.advance(end - begin);
      });
  Vector<int32_t> rows, columns;
  Vector<double> weights;
  for (int64_t u = 0; u < n; ++u) {
    for (int64_t at = lists.starts[u]; at < lists.ends[u]; ++at) {
      if (counts[at] == 0) continue;
      rows.push_back(lists.original[u]);
      columns.push_back(lists.original[lists.earlier[at]]);
      weights.push_back(counts[at]);
    }
  }
  return build_adjacency({rows, columns, weights}, n, {.mirror = true}, monitor).adjacency;
}

}  // namespace pyminer::graph

#include "graph/adjacency.hpp"

#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "common/sort.hpp"

namespace pyminer::graph {
namespace {

constexpr int64_t kBucketEdges = 8192, kMostBuckets = 2048;

struct Plain {
  uint64_t key;  // the row, above the bits of the column
};
struct Weighted : Plain {
  double weight;
};

template <class Entry>
class Builder {
  static constexpr bool kWeighted = std::is_same_v<Entry, Weighted>;

 public:
  Builder(const Edges& edges, int64_t n_nodes, BuildOptions options, Monitor& monitor)
      : edges_(edges), n_nodes_(n_nodes), options_(options), monitor_(monitor) {
    const int64_t wanted = std::clamp<int64_t>(most_entries() / kBucketEdges, 1, kMostBuckets);
    while (n_nodes >> row_shift_ >= 2 * wanted) ++row_shift_;
    n_buckets_ = count_chunks(n_nodes, int64_t{1} << row_shift_);
  }

  Built build() {
    monitor_.require_memory(
        1.5 * sizeof(Entry) * most_entries() + 8.0 * n_nodes_, "The graph",
        "Raise memory_limit. PageRank can also read a graph from files, block by block.");
    deal();
    Built built;
    Adjacency& adjacency = built.adjacency;
    adjacency.offsets.assign(n_nodes_ + 1, 0);
    Vector<int64_t> kept(n_buckets_ + 1, 0), unequal(n_buckets_, -1);
    each_bucket([&](int64_t bucket) {
      sort(entries_of(bucket));
      kept[bucket + 1] = merge_repeats(entries_of(bucket), unequal[bucket]);
    });
    std::partial_sum(kept.begin(), kept.end(), kept.begin());
    adjacency.values.resize(kept.back());
    adjacency.weights.resize(kWeighted ? kept.back() : 0);
    each_bucket([&](int64_t bucket) {
      write(entries_of(bucket).first(kept[bucket + 1] - kept[bucket]), kept[bucket], adjacency);
    });
    // An empty row ends where the one before it does.
    std::partial_sum(adjacency.offsets.begin(), adjacency.offsets.end(), adjacency.offsets.begin(),
                     [](int64_t a, int64_t b) { return std::max(a, b); });
    const auto key = std::ranges::find_if(unequal, [](int64_t key) { return key >= 0; });
    if (key != unequal.end()) built.unequal.emplace(*key >> column_bits_, *key & column_mask_);
    return built;
  }

 private:
  int64_t most_entries() const { return edges_.size() * (options_.mirror ? 2 : 1); }

  span<Entry> entries_of(int64_t bucket) {
    return {entries_.data() + starts_[bucket], entries_.data() + starts_[bucket + 1]};
  }

  template <class Body>
  void each_bucket(Body body) {
    parallel_for(monitor_, n_buckets_, 4, [&](int64_t begin, int64_t end, int) {
      for (int64_t bucket = begin; bucket < end; ++bucket) body(bucket);
    });
  }

  template <class Visit>
  void each_entry(int64_t begin, int64_t end, Visit visit) const {
    const Edges edges = edges_;
    const bool mirror = options_.mirror;
    for (int64_t edge = begin; edge < end; ++edge) {
      const uint64_t row = edges.rows[edge * edges.step], column = edges.columns[edge * edges.step];
      visit(row, column, edge);
      if (mirror && row != column) visit(column, row, edge);
    }
  }

  void deal() {
    const int64_t n = edges_.size(), grain = std::clamp<int64_t>(n / 64, 1 << 15, 1 << 22);
    const int64_t n_chunks = count_chunks(n, grain);
    const int shift = row_shift_, bits = column_bits_;
    Vector<int64_t> places(n_chunks * n_buckets_, 0);
    // Each chunk counts in a copy, or neighbouring chunks would share cache lines.
    const auto each_chunk = [&](auto visit) {
      parallel_for(monitor_, n, grain, [&](int64_t begin, int64_t end, int) {
        const auto own = places.begin() + begin / grain * n_buckets_;
        Vector<int64_t> next(own, own + n_buckets_);
        each_entry(begin, end,
                   [=, next = next.data()](uint64_t row, uint64_t column, int64_t edge) {
                     visit(next[row >> shift]++, row << bits | column, edge);
                   });
        std::copy(next.begin(), next.end(), own);
      });
    };
    each_chunk([](int64_t, uint64_t, int64_t) {});
    int64_t total = 0;
    for (int64_t bucket = 0; bucket < n_buckets_; ++bucket) {
      for (int64_t chunk = 0; chunk < n_chunks; ++chunk) {
        total += std::exchange(places[chunk * n_buckets_ + bucket], total);
      }
      starts_.push_back(total);
    }
    entries_.resize(total);
    [[maybe_unused]] const auto weights = edges_.weights;
    each_chunk([=, to = entries_.data()](int64_t at, uint64_t key, [[maybe_unused]] int64_t edge) {
      to[at].key = key;
      if constexpr (kWeighted) to[at].weight = weights[edge];
    });
  }

  void sort(span<Entry> entries) const {
    // Most files list their edges in order, which leaves only the rows to sort.
    const bool columns_ascend = std::ranges::is_sorted(
        entries, {}, [&](const Entry& entry) { return entry.key & column_mask_; });
    const uint64_t mask = columns_ascend ? ~column_mask_ : ~uint64_t{0};
    radix_sort(entries, [mask](const Entry& entry) { return entry.key & mask; });
  }

  int64_t merge_repeats(span<Entry> entries, [[maybe_unused]] int64_t& unequal) const {
    int64_t n_kept = 0;
    uint64_t previous = ~uint64_t{0};
    for (const Entry entry : entries) {
      const bool is_new = entry.key != std::exchange(previous, entry.key);
      entries[n_kept] = entry;
      n_kept += is_new;
      if constexpr (kWeighted) {
        if (is_new) continue;
        double& weight = entries[n_kept - 1].weight;
        if (!options_.sum && unequal < 0 && std::abs(weight - entry.weight) > 1e-9 * weight) {
          unequal = entry.key;
        }
        weight = options_.sum ? weight + entry.weight : std::max(weight, entry.weight);
      }
    }
    return n_kept;
  }

  void write(span<const Entry> entries, int64_t at, Adjacency& adjacency) const {
    const int bits = column_bits_;
    const uint64_t mask = column_mask_;
    for (const Entry& entry : entries) {
      adjacency.values[at] = static_cast<int32_t>(entry.key & mask);
      if constexpr (kWeighted) adjacency.weights[at] = entry.weight;
      adjacency.offsets[(entry.key >> bits) + 1] = ++at;
    }
  }

  const Edges edges_;
  const int64_t n_nodes_;
  const BuildOptions options_;
  Monitor& monitor_;
  const int column_bits_ =
      std::bit_width(static_cast<uint64_t>(std::max<int64_t>(n_nodes_, 1) - 1));
  const uint64_t column_mask_ = (uint64_t{1} << column_bits_) - 1;
  int row_shift_ = 0;
  int64_t n_buckets_;
  Vector<int64_t> starts_{0};
  Vector<Entry> entries_;
};

void check_nodes(span<const int32_t> nodes, int64_t n_nodes, Monitor& monitor) {
  parallel_for(monitor, nodes.size(), 1 << 20, [&](int64_t begin, int64_t end, int) {
    check_indices(nodes.subspan(begin, end - begin), n_nodes);
  });
}

}  // namespace

void check_adjacency(AdjacencyView rows, int64_t n_nodes, Monitor& monitor) {
  require(!rows.is_weighted() || rows.weights.size() == rows.values.size(),
          "each edge needs a weight if any has one");
  check_nodes(rows.values, n_nodes, monitor);
}

std::pair<Vector<double>, Vector<double>> sum_out_weights(AdjacencyView incoming,
                                                          Monitor& monitor) {
  const int64_t n = incoming.size(), last = incoming.offsets[n];
  Vector<double> totals(n, 0.0), loops(n);
  // Chunk 0 does all the sums, which keeps their order. The others look for loops meanwhile.
  constexpr int64_t kGrain = 1 << 14;
  const int64_t n_chunks = count_chunks(n, kGrain) + 1;
  parallel_for(monitor, n_chunks, n < kGrain ? n_chunks : 1, [&](int64_t chunk, int64_t end, int) {
    for (int64_t at = incoming.offsets[0]; chunk == 0 && at < last; ++at) {
      totals[incoming.values[at]] += incoming.weight(at);
      if (at % (1 << 20) == 0) monitor.checkpoint();
    }
    for (int64_t node = std::max<int64_t>(chunk - 1, 0) * kGrain;
         node < std::min(n, (end - 1) * kGrain); ++node) {
      const int64_t loop = incoming.find(node, static_cast<int32_t>(node));
      loops[node] = loop < 0 ? 0 : incoming.weight(loop);
    }
  });
  return {std::move(totals), std::move(loops)};
}

double AdjacencyView::total_weight(int64_t node) const {
  if (!is_weighted()) return static_cast<double>(length(node));
  return std::accumulate(weights.begin() + offsets[node], weights.begin() + offsets[node + 1], 0.0);
}

Built build_adjacency(const Edges& edges, int64_t n_nodes, BuildOptions options, Monitor& monitor) {
  require(n_nodes >= 0 && n_nodes < int64_t{1} << 31, "more than 2**31 - 1 nodes");
  require(edges.step > 0 && count_chunks(edges.columns.size(), edges.step) == edges.size() &&
              (edges.weights.empty() || std::ssize(edges.weights) == edges.size()),
          "each edge needs two ends, and a weight if any has one");
  check_nodes(edges.rows, n_nodes, monitor);
  check_nodes(edges.columns, n_nodes, monitor);
  if (edges.weights.empty()) return Builder<Plain>(edges, n_nodes, options, monitor).build();
  return Builder<Weighted>(edges, n_nodes, options, monitor).build();
}

}  // namespace pyminer::graph

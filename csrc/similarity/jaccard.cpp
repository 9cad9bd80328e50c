#include "similarity/jaccard.hpp"

#include <numeric>

#include "similarity/minhash.hpp"
#include "similarity/token_set.hpp"

namespace pyminer::similarity {
namespace {

using Tokens = span<const int64_t>;

class JaccardMatcher : public Matcher {
 public:
  // `sizes` counts the distinct tokens of each set, if that is known.
  JaccardMatcher(Items sets, JaccardLimit limit, span<const int64_t> sizes = {})
      : sets_(sets), limit_(limit), sizes_(sizes) {}

  bool aim(Item query) override {
    require(query.value_size == 8, "tokens must be 64-bit numbers");
    query_ = query.as<int64_t>();
    distinct_ = {};
    return !query_.empty();
  }

  void add_matches(span<const int32_t> rows, Vector<Match>& matches) override {
    for (size_t at = 0; at < rows.size(); ++at) {
      if (at + 1 < rows.size()) simd::prefetch(sets_[rows[at + 1]].values);
      const int32_t row = rows[at];
      const Tokens tokens = sets_[row].as<int64_t>();
      if (tokens.empty()) continue;
      if (std::ranges::equal(tokens, query_)) {
        matches.push_back({limit_.distance(1, 1), row});
        continue;
      }
      const int64_t size = distinct().size();
      int64_t needed = fewest_common_;
      if (!sizes_.empty()) {
        if (sizes_[row] < needed) continue;
        needed = std::max(needed, limit_.fewest_common(sizes_[row]));
        if (size < needed) continue;
      }
      const int64_t common = set_.count_common(tokens, needed, others_);
      if (common < 0) continue;
      const int64_t n_others =
          sizes_.empty() ? spare_.assign(others_).size() : sizes_[row] - common;
      const double distance = limit_.distance(common, size + n_others);
      if (distance <= limit_.radius) matches.push_back({distance, row});
    }
  }

 protected:
  // Most queries have no candidates, so the set is built on demand.
  Tokens distinct() {
    if (distinct_.empty()) {
      distinct_ = set_.assign(query_);
      fewest_common_ = limit_.fewest_common(distinct_.size());
    }
    return distinct_;
  }

  Tokens query_;
  int64_t fewest_common_ = 0;

 private:
  const Items sets_;
  const JaccardLimit limit_;
  const span<const int64_t> sizes_;
  TokenSet set_, spare_;
  Tokens distinct_;
  Vector<int64_t> others_;
};

struct MinHashIndex : Index {
  MinHashIndex(Items sets, JaccardLimit limit, int n_bands, int rows, uint64_t seed)
      : Index(sets),
        limit(limit),
        rows(rows),
        hasher(n_bands ? int64_t{n_bands} * rows : 1, seed) {}

  struct Signer : JaccardMatcher {
    explicit Signer(const MinHashIndex& index)
        : JaccardMatcher(index.items, index.limit), index(index) {}

    void add_probes(Vector<Probe>& probes) override {
      const auto signature = index.hasher.sign(query_, scratch);
      for (int band = 0; band < std::ssize(index.bands); ++band) {
        probes.push_back({band, index.hasher.band_key(signature, band, index.rows)});
      }
    }

    const MinHashIndex& index;
    MinHasher::Scratch scratch;
  };

  std::unique_ptr<Matcher> matcher() const override { return std::make_unique<Signer>(*this); }

  const JaccardLimit limit;
  const int rows;
  const MinHasher hasher;
};

struct PrefixIndex : Index {
  PrefixIndex(Items sets, JaccardLimit limit) : Index(sets), limit(limit) {}

  struct Prefixer : JaccardMatcher {
    explicit Prefixer(const PrefixIndex& index)
        : JaccardMatcher(index.items, index.limit, index.sizes), index(index) {}

    void add_probes(Vector<Probe>& probes) override {
      ranked.clear();
      for (const int64_t token : distinct()) {
        const uint64_t hash = mix<uint64_t>(token);
        ranked.push_back(uint64_t{index.counts[index.counter_of(hash)]} << 32 | uint32_t(hash));
      }
      // Tokens with equal ranks have equal keys, so it does not matter which of them is taken.
      const size_t length = std::min(ranked.size() - fewest_common_ + 1, ranked.size());
      std::nth_element(ranked.begin(), ranked.begin() + length - 1, ranked.end());
      for (const uint64_t rank : span(ranked).first(length)) probes.push_back({0, uint32_t(rank)});
    }

    const PrefixIndex& index;
    Vector<uint64_t> ranked;
  };

  std::unique_ptr<Matcher> matcher() const override { return std::make_unique<Prefixer>(*this); }
  size_t counter_of(uint64_t hash) const { return scale_to(hash, counts.size()); }

  const JaccardLimit limit;
  Vector<uint16_t> counts;  // tokens share counters: any order is right, and a rough one is fast
  Vector<int64_t> sizes;
};

}  // namespace

int64_t JaccardLimit::fewest_common(int64_t size) const {
  const double similarity = std::clamp(by_similarity ? -radius : 1 - radius, 0.0, 1.0);
  int64_t common = std::max<int64_t>(similarity * size - 1, 0);
  while (common < size && distance(common, size) > radius) ++common;
  return common;
}

std::unique_ptr<Index> minhash_index(Items sets, JaccardLimit limit, int bands, int rows,
                                     uint64_t seed, span<const uint32_t> keys, Monitor& monitor) {
  require(sets.value_size == 8, "tokens must be 64-bit numbers");
  auto index = std::make_unique<MinHashIndex>(sets, limit, bands, rows, seed);
  index->require_memory(bands, monitor);
  index->known_keys = keys;
  if (!keys.empty()) {
    index->build(keys, bands, monitor);
  } else if (bands > 0) {
    index->build(band_keys(sets, bands, rows, seed, monitor), bands, monitor);
  }
  return index;
}

std::unique_ptr<Index> prefix_index(Items sets, JaccardLimit limit, Monitor& monitor) {
  require(sets.value_size == 8, "tokens must be 64-bit numbers");
  auto index = std::make_unique<PrefixIndex>(sets, limit);
  const int64_t n = sets.size();
  int64_t n_tokens = 0;
  for (int64_t row = 0; row < n; ++row) n_tokens += sets[row].length;
  monitor.require_memory(17.0 * (n_tokens - limit.fewest_common(n_tokens + 1) + 2 * n),
                         "The prefixes of an exact join",
                         "Use a recall below 1, look for closer matches, or raise memory_limit.");
  index->counts.assign(std::min<int64_t>(n_tokens / 2 + 1, 1 << 24), 0);
  for (int64_t row = 0; row < n; ++row) {
    if (row % 64 == 0) monitor.checkpoint();
    for (const int64_t token : sets[row].as<int64_t>()) {
      uint16_t& count = index->counts[index->counter_of(mix<uint64_t>(token))];
      count += count < UINT16_MAX;
    }
  }

  index->sizes.assign(n, 0);
  const int64_t grain = rows_per_chunk(sets.offsets, 1 << 16);
  std::vector<Vector<Probe>> chunks(count_chunks(n, grain));
  parallel_for(monitor, n, grain, [&](int64_t begin, int64_t end, int) {
    PrefixIndex::Prefixer prefixer(*index);
    Vector<Probe> entries;  // with the row in place of the band
    for (int64_t row = begin; row < end; ++row) {
      if (!prefixer.aim(sets[row])) continue;
      const size_t first = entries.size();
      prefixer.add_probes(entries);
      for (Probe& entry : span(entries).subspan(first)) entry.band = row;
      index->sizes[row] = prefixer.ranked.size();
    }
    chunks[begin / grain] = std::move(entries);
  });
  Vector<uint32_t> keys;
  Vector<int32_t> rows;
  for (Vector<Probe>& chunk : chunks) {
    for (const auto [row, key] : std::exchange(chunk, {})) keys.push_back(key), rows.push_back(row);
    monitor.checkpoint();
  }
  index->bands.emplace_back(keys, rows, n);
  return index;
}

Ragged<int64_t> distinct_tokens(Items sets, Monitor& monitor) {
  require(sets.value_size == 8, "tokens must be 64-bit numbers");
  const int64_t grain = rows_per_chunk(sets.offsets, 1 << 15);
  std::vector<Vector<int64_t>> chunks(count_chunks(sets.size(), grain));
  PerWorker<TokenSet> scratch(monitor.n_threads());
  Ragged<int64_t> all;
  all.offsets.resize(sets.size() + 1);
  parallel_for(monitor, sets.size(), grain, [&](int64_t begin, int64_t end, int worker) {
    Vector<int64_t> chunk;
    for (int64_t row = begin; row < end; ++row) {
      const Tokens distinct = scratch[worker].assign(sets[row].as<int64_t>());
      append(chunk, distinct);
      all.offsets[row + 1] = distinct.size();
    }
    chunks[begin / grain] = std::move(chunk);
  });
  std::partial_sum(all.offsets.begin(), all.offsets.end(), all.offsets.begin());
  all.values.resize(all.offsets.back());
  parallel_for(monitor, sets.size(), grain, [&](int64_t begin, int64_t, int) {
    std::ranges::copy(chunks[begin / grain], all.values.begin() + all.offsets[begin]);
  });
  return all;
}

}  // namespace pyminer::similarity

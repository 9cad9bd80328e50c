#include "similarity/jaccard.hpp"

#include <numeric>
#include <ranges>

#include "similarity/join.hpp"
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

struct JaccardIndex : Index {
  JaccardIndex(Items sets, JaccardLimit limit) : Index(sets), limit(limit) {}

  // A candidate shares no more with a row than with their union, and no row is below the smallest.
  void drop_hopeless(span<const int32_t> rows, Vector<int32_t>& candidates,
                     Monitor& monitor) const override {
    TokenSet all, one;
    Vector<int64_t> tokens, others;
    int64_t smallest = INT64_MAX;
    for (size_t room = 1 << 16; const int32_t row : rows) {
      monitor.checkpoint();
      const Tokens distinct = one.assign(items[row].as<int64_t>());
      smallest = std::min(smallest, std::ssize(distinct));
      append(tokens, distinct);
      if (tokens.size() < room) continue;
      const Tokens kept = all.assign(tokens);
      tokens.assign(kept.begin(), kept.end());
      room = std::max(room, 2 * kept.size());
    }
    all.assign(tokens);
    std::erase_if(candidates, [&](int32_t candidate) {
      monitor.checkpoint();
      const Tokens own = one.assign(items[candidate].as<int64_t>());
      const int64_t common = all.count_common(own, 0, others);
      return limit.distance(common, own.size() + std::max(smallest, common) - common) >
             limit.radius;
    });
  }

  const JaccardLimit limit;
};

struct MinHashIndex : JaccardIndex {
  MinHashIndex(Items sets, JaccardLimit limit, MinHasher hasher, int rows)
      : JaccardIndex(sets, limit), rows(rows), hasher(std::move(hasher)) {}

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

  const int rows;
  const MinHasher hasher;
};

// Band 0 holds the short prefix of each set, which serves if the other set is no smaller. Band 1
// holds the rest of the prefix. So the two rests never meet.
struct PrefixIndex : JaccardIndex {
  using JaccardIndex::JaccardIndex;

  struct Prefixer : JaccardMatcher {
    explicit Prefixer(const PrefixIndex& index)
        : JaccardMatcher(index.items, index.limit, index.sizes), index(index) {}

    // The low 32 bits are keys. Equal ranks have equal keys, so their order does not matter.
    std::pair<span<const uint64_t>, span<const uint64_t>> prefix() {
      ranked.clear();
      for (const int64_t token : distinct()) {
        const uint64_t hash = mix<uint64_t>(token);
        ranked.push_back(uint64_t{index.counts[index.counter_of(hash)]} << 32 | uint32_t(hash));
      }
      const int64_t size = ranked.size(), least = std::max<int64_t>(fewest_common_, 1);
      const auto is_too_few = [&](int64_t common) {
        return index.limit.distance(common, 2 * size - common) > index.limit.radius;
      };
      const int64_t among_equals =
          *std::ranges::partition_point(std::views::iota(least, size), is_too_few);
      const int64_t n_short = size - among_equals + 1, n_long = size - least + 1;
      std::nth_element(ranked.begin(), ranked.begin() + n_long - 1, ranked.end());
      std::nth_element(ranked.begin(), ranked.begin() + n_short - 1, ranked.begin() + n_long);
      return {span(ranked).first(n_short), span(ranked).subspan(n_short, n_long - n_short)};
    }

    void add_probes(Vector<Probe>& probes) override {
      const auto [front, rest] = prefix();
      for (const uint32_t key : front) probes.push_back({0, key}), probes.push_back({1, key});
      for (const uint32_t key : rest) probes.push_back({0, key});
    }

    void add_matches(span<const int32_t> rows, Vector<Match>& matches) override {
      const size_t first = matches.size();
      JaccardMatcher::add_matches(rows, matches);
      if (!index.imitated || matches.size() == first) return;
      const MinHashIndex& banded = *index.imitated;
      const auto signature = banded.hasher.sign(query_, scratch);
      const auto shares_no_key = [&](const Match& match) {
        for (int64_t band = 0, at = match.row; at < std::ssize(banded.known_keys);
             ++band, at += banded.items.size()) {
          if (banded.known_keys[at] == banded.hasher.band_key(signature, band, banded.rows))
            return false;
        }
        return true;
      };
      matches.erase(std::remove_if(matches.begin() + first, matches.end(), shares_no_key),
                    matches.end());
    }

    const PrefixIndex& index;
    Vector<uint64_t> ranked;
    MinHasher::Scratch scratch;
  };

  std::unique_ptr<Matcher> matcher() const override { return std::make_unique<Prefixer>(*this); }
  size_t counter_of(uint64_t hash) const { return scale_to(hash, counts.size()); }

  Vector<uint16_t> counts;  // tokens share counters: any order is right, and a rough one is fast
  Vector<int64_t> sizes;
  std::unique_ptr<MinHashIndex> imitated;  // if given, only the pairs that it would find match
};

std::unique_ptr<PrefixIndex> build_prefixes(Items sets, JaccardLimit limit, Monitor& monitor) {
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
  struct Entry {
    int32_t row;
    uint32_t key;
  };
  std::vector<std::array<Vector<Entry>, 2>> chunks(count_chunks(n, grain));
  parallel_for(monitor, n, grain, [&](int64_t begin, int64_t end, int) {
    PrefixIndex::Prefixer prefixer(*index);
    std::array<Vector<Entry>, 2> entries;
    for (int32_t row = begin; row < end; ++row) {
      if (!prefixer.aim(sets[row])) continue;
      const auto [front, rest] = prefixer.prefix();
      for (const uint32_t key : front) entries[0].push_back({row, key});
      for (const uint32_t key : rest) entries[1].push_back({row, key});
      index->sizes[row] = prefixer.ranked.size();
    }
    chunks[begin / grain] = std::move(entries);
  });
  index->bands.resize(2);
  parallel_for(monitor, 2, n_tokens < 1 << 16 ? 2 : 1, [&](int64_t begin, int64_t end, int) {
    for (int64_t band = begin; band < end; ++band) {
      Vector<uint32_t> keys;
      Vector<int32_t> rows;
      for (auto& chunk : chunks) {
        for (const auto [row, key] : std::exchange(chunk[band], {})) {
          keys.push_back(key);
          rows.push_back(row);
        }
        monitor.checkpoint();
      }
      index->bands[band] = Band(keys, rows, n);
    }
  });
  return index;
}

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
  MinHasher hasher(bands ? int64_t{bands} * rows : 1, seed);
  auto index = std::make_unique<MinHashIndex>(sets, limit, std::move(hasher), rows);
  index->require_memory(bands, monitor);
  index->known_keys = keys;
  if (!keys.empty()) {
    index->build(keys, bands, monitor);
  } else if (bands > 0) {
    index->build(band_keys(sets, bands, rows, seed, monitor), bands, monitor);
  }
  return index;
}

std::unique_ptr<Index> relieved(const Index& index, Monitor& monitor) {
  constexpr double kTolerableWaste = 500;
  const auto* banded = dynamic_cast<const MinHashIndex*>(&index);
  if (!banded || banded->known_keys.empty()) return nullptr;
  const double waste = false_candidates(index, monitor);
  if (waste < kTolerableWaste) return nullptr;
  try {
    auto prefixes = build_prefixes(index.items, banded->limit, monitor);
    if (4 * false_candidates(*prefixes, monitor) > waste) return nullptr;
    prefixes->imitated =
        std::make_unique<MinHashIndex>(index.items, banded->limit, banded->hasher, banded->rows);
    prefixes->imitated->known_keys = banded->known_keys;
    return prefixes;
  } catch (const OutOfMemory&) {
    return nullptr;
  }
}

std::unique_ptr<Index> prefix_index(Items sets, JaccardLimit limit, Monitor& monitor) {
  return build_prefixes(sets, limit, monitor);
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

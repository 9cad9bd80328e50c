#include "similarity/edit.hpp"

#include "common/hash.hpp"
#include "similarity/edit_bits.hpp"

namespace pyminer::similarity {
namespace {

using Text = span<const int32_t>;

uint32_t key_of(Text piece, int64_t whole_length) {
  return hash_bytes({reinterpret_cast<const char*>(piece.data()), piece.size_bytes()},
                    whole_length);
}

// Counts characters in 32 classes, up to two each. An edit sets at most one bit, and clears one.
uint64_t sketch_of(Text text) {
  uint32_t once = 0, twice = 0;
  for (const int32_t character : text) {
    const uint32_t bit = uint32_t{1} << (character & 31);
    twice |= once & bit;
    once |= bit;
  }
  return uint64_t{twice} << 32 | once;
}

// Returns the distance, or -1 if it is above `most`. After e rounds, reach[d] is the longest prefix
// of a that e edits turn into the prefix of b that is d longer.
int64_t bounded_distance(Text a, Text b, int64_t most, Vector<int64_t>& scratch) {
  const int64_t n = a.size(), m = b.size(), goal = m - n;
  most = std::min(most, std::max(n, m));
  if (std::abs(goal) > most) return -1;
  constexpr int64_t kNowhere = -2;
  scratch.assign(2 * most + 3, kNowhere);
  int64_t* reach = scratch.data() + most + 1;
  reach[0] = -1;
  for (int64_t edits = 0; edits <= most; ++edits) {
    const int64_t low = std::max({-edits, -n, goal - (most - edits)});
    const int64_t high = std::min({edits, m, goal + (most - edits)});
    int64_t left = reach[low - 1];
    for (int64_t d = low; d <= high; ++d) {
      const int64_t end = std::min(n, m - d);
      int64_t at = std::min(std::max({left, reach[d] + 1, reach[d + 1] + 1}), end);
      while (at < end && a[at] == b[at + d]) ++at;
      left = std::exchange(reach[d], at);
    }
    if (reach[goal] == n) return edits;
  }
  return -1;
}

struct EditIndex : Index {
  EditIndex(Items strings, int64_t radius)
      : Index(strings), radius(radius), sketches(strings.size()) {}

  struct TextMatcher : Matcher {
    explicit TextMatcher(const EditIndex& index) : index(index) {}

    bool aim(Item item) override {
      require(item.value_size == 4, "characters must be 32-bit numbers");
      query = item.as<int32_t>();
      sketch = sketch_of(query);
      return true;
    }

    void add_probes(Vector<Probe>& probes) override {
      const int64_t k = index.radius, n = query.size(), n_pieces = index.bands.size();
      for (int64_t length = std::max<int64_t>(n - k, 0); length <= n + k; ++length) {
        const int64_t longer = n - length, slack = (k - std::abs(longer)) / 2;
        for (int32_t piece = 0; piece < n_pieces; ++piece) {
          // How far the piece can move. Where all bands are used, some piece i is intact with at
          // most i edits before it and k - i after it.
          const bool uses_all = index.n_spare_bands == 0;
          const int64_t before = uses_all || piece == 0 ? piece : k;
          const int64_t after = uses_all ? k - piece : piece == n_pieces - 1 ? 0 : k;
          const int64_t begin = length * piece / n_pieces, end = length * (piece + 1) / n_pieces;
          const int64_t low =
              std::max({std::min<int64_t>(longer, 0) - slack, -before, longer - after, -begin});
          const int64_t high =
              std::min({std::max<int64_t>(longer, 0) + slack, before, longer + after, n - end});
          for (int64_t shift = low; shift <= high; ++shift) {
            probes.push_back({piece, key_of(query.subspan(begin + shift, end - begin), length)});
          }
        }
      }
    }

    void add_matches(span<const int32_t> rows, Vector<Match>& matches) override {
      const uint64_t *sketches = index.sketches.data(), own = sketch;
      const int64_t radius = index.radius;
      close.resize(rows.size());
      int32_t* out = close.data();
      for (const int32_t row : rows) {
        *out = row;
        out += std::max(std::popcount(sketches[row] & ~own), std::popcount(own & ~sketches[row])) <=
               radius;
      }
      if (BitParallelEdit::suits(query.size(), radius, out - close.data())) {
        return bits.add_matches(query, index.items, span(close.data(), out), radius, matches);
      }
      for (const int32_t row : span(close.data(), out)) simd::prefetch(index.items[row].values);
      for (const int32_t row : span(close.data(), out)) {
        const int64_t distance =
            bounded_distance(query, index.items[row].as<int32_t>(), radius, reach);
        if (distance >= 0) matches.push_back({double(distance), row});
      }
    }

    const EditIndex& index;
    Text query;
    uint64_t sketch = 0;
    Vector<int32_t> close;
    Vector<int64_t> reach;
    BitParallelEdit bits;
  };

  std::unique_ptr<Matcher> matcher() const override { return std::make_unique<TextMatcher>(*this); }

  const int64_t radius;
  Vector<uint64_t> sketches;
};

}  // namespace

std::unique_ptr<Index> edit_index(Items strings, double radius, int n_pieces, Monitor& monitor) {
  require(strings.value_size == 4, "characters must be 32-bit numbers");
  auto index = std::make_unique<EditIndex>(strings, int64_t(std::clamp(radius, 0.0, 0x1p60)));
  require(n_pieces == 0 || n_pieces > index->radius, "bands must be above the radius");
  index->require_memory(n_pieces, monitor);
  index->n_spare_bands = n_pieces ? n_pieces - index->radius - 1 : 0;
  const int64_t n = strings.size();
  Vector<uint32_t> keys(n * n_pieces);
  parallel_for(monitor, n, 4096, [&](int64_t first, int64_t last, int) {
    for (int64_t row = first; row < last; ++row) {
      const Text text = strings[row].as<int32_t>();
      const int64_t length = text.size();
      index->sketches[row] = sketch_of(text);
      for (int64_t piece = 0; piece < n_pieces; ++piece) {
        const int64_t begin = length * piece / n_pieces, end = length * (piece + 1) / n_pieces;
        keys[piece * n + row] = key_of(text.subspan(begin, end - begin), length);
      }
    }
  });
  index->build(keys, n_pieces, monitor);
  return index;
}

}  // namespace pyminer::similarity

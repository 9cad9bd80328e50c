#include "similarity/hamming.hpp"

#include "common/hash.hpp"

namespace pyminer::similarity {
namespace {

uint32_t key_of(const uint64_t* code, const uint64_t* mask, int64_t width) {
  uint64_t hash = kGolden;
  for (int64_t word = 0; word < width; ++word) hash = mix(hash + (code[word] & mask[word]));
  return hash;
}

struct HammingIndex : Index {
  HammingIndex(Items codes, int64_t width, double radius, span<const uint64_t> masks)
      : Index(codes),
        words(reinterpret_cast<const uint64_t*>(codes.values)),
        width(width),
        radius(std::clamp(radius, 0.0, 64.0 * width)),
        masks(masks.begin(), masks.end()) {}

  struct BitMatcher : Matcher {
    explicit BitMatcher(const HammingIndex& index) : index(index) {}

    bool aim(Item item) override {
      require(item.value_size == 8 && item.length == index.width, "a code has the wrong width");
      query = item.as<uint64_t>().data();
      return true;
    }

    void add_probes(Vector<Probe>& probes) override {
      for (int band = 0; band < std::ssize(index.bands); ++band) {
        probes.push_back({band, key_of(query, &index.masks[band * index.width], index.width)});
      }
    }

    void add_matches(span<const int32_t> rows, Vector<Match>& matches) override {
      const auto measure = [&, words = index.words, radius = index.radius](auto width) {
        for (const int32_t row : rows) {
          int64_t distance = 0;
          for (int64_t word = 0; word < width; ++word) {
            distance += std::popcount(words[int64_t{row} * width + word] ^ query[word]);
          }
          if (distance <= radius) matches.push_back({double(distance), row});
        }
      };
      index.width == 1 ? measure(std::integral_constant<int64_t, 1>{}) : measure(index.width);
    }

    const HammingIndex& index;
    const uint64_t* query = nullptr;
  };

  std::unique_ptr<Matcher> matcher() const override { return std::make_unique<BitMatcher>(*this); }

  const uint64_t* const words;
  const int64_t width, radius;
  const Vector<uint64_t> masks;
};

}  // namespace

std::unique_ptr<Index> hamming_index(Items codes, int64_t width, double radius,
                                     span<const uint64_t> masks, Monitor& monitor) {
  require(codes.value_size == 8 && codes.is_matrix(width), "a code has the wrong width");
  auto index = std::make_unique<HammingIndex>(codes, width, radius, masks);
  const int64_t n = codes.size(), n_bands = masks.size() / width;
  index->require_memory(n_bands, monitor);
  Vector<uint32_t> keys(n * n_bands);
  parallel_for(monitor, n, 4096, [&, words = index->words](int64_t begin, int64_t end, int) {
    for (int64_t band = 0; band < n_bands; ++band) {
      const uint64_t* mask = &masks[band * width];
      uint32_t* out = &keys[band * n];
      if (width == 1) {
        for (int64_t row = begin; row < end; ++row) out[row] = key_of(words + row, mask, 1);
      } else {
        for (int64_t row = begin; row < end; ++row)
          out[row] = key_of(words + row * width, mask, width);
      }
    }
  });
  index->build(keys, n_bands, monitor);
  return index;
}

}  // namespace pyminer::similarity

#include "similarity/shingles.hpp"

#include <numeric>

#include "similarity/items.hpp"
#include "similarity/token_hash.hpp"

namespace pyminer::similarity {
namespace {

uint64_t absorb(uint64_t hash, uint64_t unit) { return (std::rotl(hash, 23) + unit) * kGolden; }

template <class Unit>
void hash_windows(const Unit* units, int64_t k, span<int64_t> out, Monitor& monitor) {
  constexpr int64_t kBlock = 32;
  const int64_t n = out.size();
  if (n < kBlock) {
    std::fill(out.begin(), out.end(), kGolden);
    for (int64_t unit = 0; unit < k; ++unit) {
      for (int64_t at = 0; at < n; ++at) out[at] = absorb(out[at], units[at + unit]);
    }
    return;
  }
  for (int64_t start = 0; start < n; start += kBlock) {
    if (start % 8192 == 8192 - kBlock) monitor.checkpoint();
    const int64_t first = std::min(start, n - kBlock);
    uint64_t hashes[kBlock];
    for (uint64_t& hash : hashes) hash = kGolden;
    for (const Unit *unit = units + first, *end = unit + k; unit < end; ++unit) {
#pragma GCC unroll 4
      for (int at = 0; at < kBlock; ++at) hashes[at] = absorb(hashes[at], unit[at]);
    }
    for (int at = 0; at < kBlock; ++at) out[first + at] = hashes[at];
  }
}

}  // namespace

Ragged<int64_t> shingle(StringsView texts, int64_t k, const TextOptions& options,
                        Monitor& monitor) {
  require(k >= 1, "k must be at least 1");
  options.alphabet.check();
  std::vector<Padded<Tokenizer>> tokenizers;
  for (int worker = 0; worker < monitor.n_threads(); ++worker) tokenizers.emplace_back(options);
  const int64_t grain = rows_per_chunk(texts.offsets, 1 << 17);

  Ragged<int64_t> shingles;
  shingles.offsets.resize(texts.size() + 1);
  parallel_for(monitor, texts.size(), grain, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t n_units = tokenizers[worker].read(texts[row]);
      shingles.offsets[row + 1] = n_units < k ? n_units > 0 : n_units - k + 1;
    }
  });
  std::partial_sum(shingles.offsets.begin(), shingles.offsets.end(), shingles.offsets.begin());
  monitor.require_memory(8.0 * shingles.offsets.back(), "The shingles",
                         "Pass fewer texts at a time, or use unit='word'.");
  shingles.values.resize(shingles.offsets.back());

  monitor.expect(texts.size());
  parallel_for(monitor, texts.size(), grain, [&](int64_t begin, int64_t end, int worker) {
    Tokenizer& tokenizer = tokenizers[worker];
    for (int64_t row = begin; row < end; ++row) {
      const int64_t width = std::min(tokenizer.read(texts[row]), k);
      const auto out = span(shingles.values).subspan(shingles.offsets[row], shingles[row].size());
      if (tokenizer.units_are_bytes()) {
        hash_windows(tokenizer.bytes(), width, out, monitor);
      } else {
        hash_windows(tokenizer.hashes(), width, out, monitor);
      }
    }
    monitor.advance(end - begin);
  });
  return shingles;
}

Vector<int64_t> hash_strings(StringsView strings, Monitor& monitor) {
  Vector<int64_t> hashes(strings.size());
  const int64_t grain = rows_per_chunk(strings.offsets, 1 << 20);
  parallel_for(monitor, strings.size(), grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      const std::string_view text = as_text(strings[row]);
      const bool has_window = strings.offsets[row + 1] >= int64_t{kTokenWindow};
      hashes[row] = has_window ? hash_token_in_place(text) : hash_token(text);
    }
  });
  return hashes;
}

}  // namespace pyminer::similarity

#include "similarity/minhash.hpp"

#include <numeric>

#include "common/independent.hpp"
#include "common/random.hpp"

namespace pyminer::similarity {
namespace {

constexpr uint32_t kLanes = simd::kRegisterBytes / 4;
constexpr int64_t kTokensAtOnce = 1 << 16, kPermutations = 8;
using Slots = uint32_t __attribute__((vector_size(simd::kRegisterBytes)));

template <class Take>
void sign_all(Items sets, const MinHasher& hasher, Monitor& monitor, Take take) {
  require(sets.value_size == 8, "tokens must be 64-bit numbers");
  PerWorker<MinHasher::Scratch> scratch(monitor.n_threads());
  monitor.expect(sets.size());
  const int64_t grain = rows_per_chunk(sets.offsets, 1 << 15);
  parallel_for(monitor, sets.size(), grain, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t row = begin; row < end; ++row) {
      take(row, hasher.sign(sets[row].as<int64_t>(), scratch[worker]));
    }
    monitor.advance(end - begin);
  });
}

}  // namespace

MinHasher::MinHasher(int64_t n_hashes, uint64_t seed) : n_hashes_(n_hashes) {
  require(1 <= n_hashes && n_hashes <= 1 << 16, "a signature has 1 to 65,536 hashes");
  n_padded_ = count_chunks(n_hashes, kLanes) * kLanes;
  stride_ = 2 * n_padded_;
  step_ = (uint64_t{1} << 32) / std::max<int64_t>(n_hashes, 2);
  low_mask_ =
      std::bit_floor(std::min<uint32_t>(step_, 1 << 29)) - 1;  // three bits pick a permutation
  Random random(seed);
  salt_ = random.next();
  // A rank that wraps around comes out lower by this much, which must not take it below its step.
  const uint32_t lost = -uint32_t(n_hashes * step_) % n_hashes;
  Vector<uint32_t> ranks(n_hashes);
  std::iota(ranks.begin(), ranks.end(), 0);
  values_.resize(kPermutations * stride_);
  ranked_.resize(kPermutations * stride_);
  for (int64_t first = 0; first < kPermutations * stride_; first += stride_) {
    random.shuffle(span(ranks));
    for (uint32_t slot = 0; slot < n_hashes; ++slot) {
      const uint32_t value = ranks[slot] * step_ + lost + random.below(low_mask_ + 1 - lost);
      for (int64_t at = slot; at < stride_; at += n_hashes) values_[first + at] = value;
      const Ranked ranked{uint32_t(first + n_hashes + slot), value};
      ranked_[first + ranks[slot]] = ranked_[first + ranks[slot] + n_hashes] = ranked;
    }
  }
  for (int64_t slot = 0; slot < n_hashes; ++slot) factors_.push_back(random.next());
}

span<const uint32_t> MinHasher::sign(span<const int64_t> tokens, Scratch& scratch) const {
  scratch.signature.assign(n_padded_, UINT32_MAX);
  const uint64_t salt = salt_;
  const uint32_t k = n_hashes_, stride = stride_, step = step_, low_mask = low_mask_;
  for (int64_t n; (n = std::min(std::ssize(tokens), kTokensAtOnce)); tokens = tokens.subspan(n)) {
    if (std::ssize(scratch.lows) < n) {
      for (auto* each : {&scratch.starts, &scratch.turns, &scratch.lows, &scratch.firsts})
        each->resize(n);
    }
    uint32_t *starts = scratch.starts.data(), *turns = scratch.turns.data();
    uint32_t *lows = scratch.lows.data(), *firsts = scratch.firsts.data();
    PYMINER_INDEPENDENT_ITERATIONS
    for (int64_t at = 0; at < n; ++at) {
      const uint64_t hash = mix(tokens[at] + salt);
      const uint32_t high = hash >> 32, low = hash;
      const uint32_t permutation = low / (UINT32_MAX / kPermutations + 1) * stride;
      const uint32_t turn = (high & 0xFFFF) * k >> 16;
      starts[at] = permutation + ((high >> 16) * k >> 16);
      firsts[at] = permutation + (turn == 0 ? 0 : k - turn);  // the rank that turns into 0
      turns[at] = turn * step;
      lows[at] = low & low_mask;
    }
    const bool is_large = 8 * n >= n_hashes_ * kLanes;
    if (!is_large || !sign_by_ranks(n, scratch)) sign_slots<8>(0, n, scratch);
  }
  return span(scratch.signature).first(n_hashes_);
}

// Gives up when repeated tokens leave slots open for longer than visiting all slots would take.
bool MinHasher::sign_by_ranks(int64_t n, Scratch& scratch) const {
  const int64_t k = n_hashes_;
  const uint32_t *starts = scratch.starts.data(), *turns = scratch.turns.data();
  const uint32_t *lows = scratch.lows.data(), *firsts = scratch.firsts.data();
  scratch.best.assign(2 * k, UINT32_MAX);  // slot j is both best[j] and best[j + k]
  uint32_t *best = scratch.best.data(), *signature = scratch.signature.data();
  for (uint32_t rank = 0; rank < k / kLanes / 2; ++rank) {
    const Ranked* ranked = ranked_.data() + rank;
#pragma GCC unroll 4
    for (int64_t at = 0; at < n; ++at) {
      const auto [position, value] = ranked[firsts[at]];
      uint32_t& cell = best[position - starts[at]];
      cell = std::min(uint32_t{cell}, (value + turns[at]) ^ lows[at]);
    }
    uint32_t highest = 0;
    PYMINER_INDEPENDENT_ITERATIONS
    for (int64_t slot = 0; slot < k; ++slot) {
      signature[slot] = std::min({signature[slot], best[slot], best[slot + k]});
      highest = std::max(highest, signature[slot]);
    }
    if (highest < ((rank + 1) * step_ & ~low_mask_)) return true;
  }
  return false;
}

template <int kVectors>
void MinHasher::sign_slots(int64_t first, int64_t n, Scratch& scratch) const {
  const uint32_t *starts = scratch.starts.data(), *turns = scratch.turns.data();
  const uint32_t* lows = scratch.lows.data();
  for (; first + kVectors * kLanes <= n_padded_; first += kVectors * kLanes) {
    uint32_t* signature = scratch.signature.data() + first;
    Slots least[kVectors];
    for (int v = 0; v < kVectors; ++v) least[v] = load_unaligned<Slots>(signature + v * kLanes);
    for (int64_t at = 0; at < n; ++at) {
      const uint32_t* values = values_.data() + first + starts[at];
      for (int v = 0; v < kVectors; ++v) {
        const Slots value = (load_unaligned<Slots>(values + v * kLanes) + turns[at]) ^ lows[at];
        const Slots before = least[v];
        least[v] = value < before ? value : before;
      }
    }
    for (int v = 0; v < kVectors; ++v)
      std::memcpy(signature + v * kLanes, &least[v], simd::kRegisterBytes);
  }
  if constexpr (kVectors > 1) sign_slots<kVectors / 2>(first, n, scratch);
}

uint32_t MinHasher::band_key(span<const uint32_t> signature, int band, int rows) const {
  uint64_t sum = 0;
  for (int at = band * rows; at < (band + 1) * rows; ++at) sum += signature[at] * factors_[at];
  return mix(sum);
}

Vector<uint32_t> signatures(Items sets, int64_t n_hashes, uint64_t seed, Monitor& monitor) {
  const MinHasher hasher(n_hashes, seed);
  monitor.require_memory(4.0 * sets.size() * n_hashes, "The signatures",
                         "Lower n_hashes, or pass fewer sets at a time.");
  Vector<uint32_t> all(sets.size() * n_hashes);
  sign_all(sets, hasher, monitor, [&](int64_t row, span<const uint32_t> signature) {
    std::copy(signature.begin(), signature.end(), all.begin() + row * n_hashes);
  });
  return all;
}

Vector<uint32_t> band_keys(Items sets, int bands, int rows, uint64_t seed, Monitor& monitor) {
  require(bands > 0 && rows > 0, "bands and rows must be positive");
  const MinHasher hasher(int64_t{bands} * rows, seed);
  const int64_t n = sets.size();
  Vector<uint32_t> keys(n * bands);
  sign_all(sets, hasher, monitor, [&](int64_t row, span<const uint32_t> signature) {
    for (int band = 0; band < bands; ++band) {
      keys[band * n + row] = hasher.band_key(signature, band, rows);
    }
  });
  return keys;
}

}  // namespace pyminer::similarity

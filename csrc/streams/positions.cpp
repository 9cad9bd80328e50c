#include "streams/positions.hpp"

namespace pyminer::streams {

SampledPositions::SampledPositions(int64_t capacity, uint64_t seed, int64_t n_seen,
                                   const uint64_t* hashes, const int64_t* counts, int64_t n_samples)
    : capacity(capacity),
      seed_(mix(seed)),  // unlike the items', which may be the very numbers of their positions
      n_seen_(n_seen),
      tally_(2 * std::clamp<int64_t>(capacity, 1, 1 << 28)) {
  require(capacity >= 1 && capacity <= 1 << 28 && n_samples == std::min(capacity, n_seen),
          "the number of samples is out of range");
  samples_.reserve(capacity);
  for (int64_t at = 0; at < n_samples; ++at) {
    require(counts[at] >= 1 && counts[at] <= n_seen, "a sample's count is out of range");
    samples_.push_back({hashes[at], running(hashes[at]).count - counts[at]});
  }
}

void SampledPositions::add(uint64_t hash) {
  // The draw depends on the position alone, so it is the same however the stream is cut up.
  const int64_t position = n_seen_++;
  const int64_t place =
      position < capacity ? position : scale_to(hash_integer(position, seed_), position + 1);
  if (place >= capacity) {
    if (const uint32_t slot = tally_.slot_of(hash)) ++tally_.entries[slot - 1].count;
    return;
  }
  if (std::ssize(tally_.entries) == 2 * capacity) forget_unsampled();
  if (place == size()) samples_.emplace_back();
  samples_[place] = {hash, running(hash).count++};
}

void SampledPositions::add_all(const uint64_t* hashes, int64_t n) {
  for (const uint64_t hash : span(hashes, n)) {
    if (hash != kMissing) add(hash);
  }
}

void SampledPositions::read(uint64_t* hashes, int64_t* counts) {
  for (const Sample& sample : samples_) {
    *hashes++ = sample.hash;
    *counts++ = running(sample.hash).count - sample.before;
  }
}

SampledPositions::Running& SampledPositions::running(uint64_t hash) {
  uint32_t& slot = tally_.slot_of(hash);
  if (slot == 0) tally_.insert(slot, {hash, 0});
  return tally_.entries[slot - 1];
}

void SampledPositions::forget_unsampled() {
  for (Sample& sample : samples_) sample.before -= running(sample.hash).count;
  tally_.entries.clear();
  tally_.reindex();
  for (const Sample& sample : samples_) running(sample.hash);
}

}  // namespace pyminer::streams

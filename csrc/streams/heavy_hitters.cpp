#include "streams/heavy_hitters.hpp"

namespace pyminer::streams {

HeavyHitters::HeavyHitters(int64_t capacity, int64_t floor, const Hitter* hitters,
                           int64_t n_hitters)
    : capacity(capacity), floor(floor), tally_(std::clamp<int64_t>(capacity, 1, 1 << 29)) {
  require(capacity >= 2 && capacity <= 1 << 29 && n_hitters <= capacity && floor >= 0,
          "the number of counters is out of range");
  for (const Hitter& hitter : span(hitters, n_hitters)) {
    uint32_t& slot = tally_.slot_of(hitter.hash);
    require(slot == 0 && hitter.count >= floor && hitter.error >= 0 && hitter.error <= floor,
            "the counters contradict each other");
    tally_.insert(slot, {hitter.hash, hitter.count, hitter.error, size()});
  }
}

bool HeavyHitters::add(uint64_t hash, int64_t count, int64_t origin) {
  uint32_t& slot = tally_.slot_of(hash);
  if (slot != 0) {
    tally_.entries[slot - 1].count += count;
    return false;
  }
  if (size() < capacity) {
    tally_.insert(slot, {hash, floor + count, floor, origin});
  } else {
    evict();
    tally_.insert(tally_.slot_of(hash), {hash, floor + count, floor, origin});
  }
  return true;
}

void HeavyHitters::add_all(const uint64_t* hashes, const int64_t* counts, int64_t n,
                           int64_t first_origin) {
  for (int64_t row = 0; row < n; ++row) {
    const int64_t count = counts ? counts[row] : 1;
    if (hashes[row] != kMissing && count != 0) add(hashes[row], count, first_origin + row);
  }
}

void HeavyHitters::merge(HeavyHitters& other, int64_t first_origin) {
  require(other.capacity == capacity && &other != this, "these counters cannot be merged");
  Vector<Hitter> merged = tally_.entries;
  for (Hitter& hitter : merged) {
    const uint32_t slot = other.tally_.slot_of(hitter.hash);
    hitter.count += slot ? other.hitters()[slot - 1].count : other.floor;
    hitter.error += slot ? other.hitters()[slot - 1].error : other.floor;
  }
  for (int64_t at = 0; at < other.size(); ++at) {
    const Hitter& hitter = other.hitters()[at];
    if (tally_.slot_of(hitter.hash) != 0) continue;
    merged.push_back({hitter.hash, hitter.count + floor, hitter.error + floor, first_origin + at});
  }
  tally_.entries.swap(merged);
  floor += other.floor;
  size() > capacity ? evict() : tally_.reindex();
}

void HeavyHitters::evict() {
  floor = find_new_floor();
  // A few that tie with the floor stay, so that an even stream still has a top to report.
  int64_t n_kept = 0;
  for (const Hitter hitter : tally_.entries) {
    tally_.entries[n_kept] = hitter;
    n_kept += hitter.count > floor - (n_kept < capacity / 16);
  }
  tally_.entries.resize(n_kept);
  tally_.reindex();
}

// The count of the counter that has half of the capacity at or above it.
int64_t HeavyHitters::find_new_floor() const {
  const int64_t rank = size() - (capacity + 1) / 2;
  // In a long tail most counters are just above the floor, and one pass finds that.
  int64_t n_lowest = 0;
  for (const Hitter& hitter : tally_.entries) n_lowest += hitter.count - 1 <= floor;
  if (n_lowest > rank && floor < INT64_MAX) return floor + 1;
  Vector<int64_t> counts(size());
  std::ranges::transform(tally_.entries, counts.begin(), &Hitter::count);
  std::nth_element(counts.begin(), counts.begin() + rank, counts.end());
  return counts[rank];
}

}  // namespace pyminer::streams

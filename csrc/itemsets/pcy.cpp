#include "itemsets/pcy.hpp"

#include <bit>

#include "common/parallel.hpp"

namespace pyminer::itemsets {
namespace {

constexpr int64_t kLanes = 16, kBufferSize = 4096, kMostPairs = 1 << 27;

// Collects bucket numbers a vector at a time, and counts them in one long loop. Counting them as
// they come would end a short loop, and mispredict, for every item.
class BucketCounter {
 public:
  explicit BucketCounter(span<uint32_t> buckets) : buckets_(buckets) {}

  // `others` must be readable to a multiple of kLanes.
  void add_pairs(uint32_t hash, const uint32_t* __restrict others, int64_t n) {
    for (int64_t first = 0; first < n; first += kLanes) {
      uint32_t* __restrict to = waiting_ + n_waiting_;
      for (int64_t lane = 0; lane < kLanes; ++lane) to[lane] = hash + others[first + lane];
      n_waiting_ += std::min(kLanes, n - first);
      if (n_waiting_ >= kBufferSize) flush();
    }
  }

  // For a basket with many times more pairs than buckets. It holds no pair twice, so each bucket
  // still bounds the count of each of its pairs.
  void add_to_all(Monitor& monitor) {
    const size_t step = std::min<size_t>(buckets_.size(), 1 << 20);
    for (size_t start = 0; start < buckets_.size(); start += step) {
      monitor.checkpoint();
      for (uint32_t& count : buckets_.subspan(start, step)) count += count != UINT32_MAX;
    }
  }

  void flush() {
    const uint32_t mask = buckets_.size() - 1;
    uint32_t* const buckets = buckets_.data();
    for (const uint32_t sum : span(waiting_, std::exchange(n_waiting_, 0))) {
      buckets[sum & mask] += buckets[sum & mask] != UINT32_MAX;
    }
  }

 private:
  span<uint32_t> buckets_;
  uint32_t waiting_[kBufferSize + kLanes];
  int64_t n_waiting_ = 0;
};

}  // namespace

void count_buckets(SetsView baskets, span<const uint32_t> item_hashes, span<uint32_t> buckets,
                   Monitor& monitor) {
  check_indices(baskets.values, item_hashes.size());
  require(std::has_single_bit(buckets.size()), "the number of buckets must be a power of two");
  // Each further thread needs its own buckets, which must be worth clearing and adding up.
  const bool is_shared_out =
      4.0 * monitor.n_threads() * buckets.size_bytes() < monitor.memory_limit() &&
      8 * baskets.values.size() > buckets.size();
  PerWorker<Vector<uint32_t>> copies(monitor.n_threads());
  monitor.expect(baskets.size());
  const int64_t grain = is_shared_out ? 2048 : baskets.size() + 1;
  parallel_for(monitor, baskets.size(), grain, [&](int64_t begin, int64_t end, int worker) {
    if (worker > 0) copies[worker].resize(buckets.size(), 0);
    BucketCounter counter(worker > 0 ? span<uint32_t>(copies[worker]) : buckets);
    Vector<uint32_t> hashes;
    for (int64_t row = begin, n_since_check = 0; row < end; ++row) {
      const int64_t n = baskets.length(row);
      if (n * (n - 1) / 2 > kMostPairs) {
        counter.add_to_all(monitor);
        continue;
      }
      if (std::ssize(hashes) < n + kLanes) hashes.resize(2 * n + kLanes, 0);
      for (int64_t at = 0; at < n; ++at) hashes[at] = item_hashes[baskets[row][at]];
      for (int64_t at = 1; at < n; ++at) {
        counter.add_pairs(hashes[at], hashes.data(), at);
        if ((n_since_check += at) < 1 << 20) continue;
        n_since_check = 0;
        monitor.checkpoint();
      }
    }
    counter.flush();
    monitor.advance(end - begin);
  });
  for (const Vector<uint32_t>& copy : copies) {
    for (size_t at = 0; at < copy.size(); ++at) buckets[at] += std::min(copy[at], ~buckets[at]);
  }
}

void PairFilter::check(int64_t n_items) const {
  require(
      bitmap.empty() || (std::has_single_bit(bitmap.size()) && std::ssize(item_hashes) == n_items),
      "the bitmap does not match the items");
}

int64_t count_passing(const PairFilter& filter, Monitor& monitor) {
  const int64_t n_items = filter.item_hashes.size();
  filter.check(n_items);
  std::atomic<int64_t> total{0};
  parallel_for(monitor, n_items, 64, [&, filter](int64_t begin, int64_t end, int) {
    int64_t n_passing = 0;
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t j = i + 1; j < n_items; ++j) n_passing += filter.passes(i, j);
    }
    total += n_passing;
  });
  return total;
}

}  // namespace pyminer::itemsets

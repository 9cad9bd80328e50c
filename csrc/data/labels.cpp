#include "data/labels.hpp"

#include <limits>
#include <numeric>

#include "common/hash.hpp"
#include "common/parallel.hpp"
#include "common/simd.hpp"
#include "common/sort.hpp"

namespace pyminer::data {
namespace {

constexpr int64_t kGrain = 1 << 16;
constexpr size_t kMostLabels = std::numeric_limits<int32_t>::max();
constexpr const char* kTooMany = "more than 2**31 - 1 distinct labels";

uint64_t hash_of(int64_t value) { return hash_integer(value); }
uint64_t hash_of(span<const uint8_t> value) { return hash_bytes(as_text(value)); }

// Numbers labels in order of arrival, by open addressing.
template <class Distinct>
class Dictionary {
 public:
  void prefetch(uint64_t hash) const { simd::prefetch(&slots_[hash & mask_]); }

  template <class Label>
  int32_t number(Label label, uint64_t hash) {
    const auto tag = static_cast<uint32_t>(hash);
    for (uint64_t at = hash & mask_;; at = (at + 1) & mask_) {
      const Slot slot = slots_[at];
      if (slot.code < 0) return insert(at, label, tag);
      if (slot.tag == tag && equal(labels[slot.code], label)) return slot.code;
    }
  }

  Distinct labels;

 private:
  struct Slot {
    uint32_t tag;
    int32_t code;
  };
  static constexpr Slot kEmpty{0, -1};

  static bool equal(int64_t a, int64_t b) { return a == b; }
  static bool equal(span<const uint8_t> a, span<const uint8_t> b) {
    return as_text(a) == as_text(b);
  }

  template <class Label>
  int32_t insert(uint64_t at, Label label, uint32_t tag) {
    const size_t code = labels.size();
    require(code < kMostLabels, kTooMany);
    labels.push_back(label);
    slots_[at] = {tag, static_cast<int32_t>(code)};
    if (2 * code > mask_) grow();
    return static_cast<int32_t>(code);
  }

  void grow() {
    const Vector<Slot> old = std::exchange(slots_, Vector<Slot>(2 * slots_.size(), kEmpty));
    mask_ = slots_.size() - 1;
    for (const Slot slot : old) {
      if (slot.code < 0) continue;
      uint64_t at = slot.tag & mask_;
      while (slots_[at].code >= 0) at = (at + 1) & mask_;
      slots_[at] = slot;
    }
  }

  uint64_t mask_ = 255;
  Vector<Slot> slots_ = Vector<Slot>(256, kEmpty);
};

// Hashes a block ahead of probing it, so that the cache misses overlap.
template <class Distinct, class Values>
void number_range(Dictionary<Distinct>& dictionary, const Values& values, int64_t begin,
                  int64_t end, int32_t* codes) {
  constexpr int64_t kBlock = 32;
  uint64_t hashes[kBlock];
  for (; begin < end; begin += kBlock) {
    const int64_t n = std::min(kBlock, end - begin);
    for (int64_t i = 0; i < n; ++i) dictionary.prefetch(hashes[i] = hash_of(values[begin + i]));
    for (int64_t i = 0; i < n; ++i) {
      codes[begin + i] = dictionary.number(values[begin + i], hashes[i]);
    }
  }
}

struct Keyed {
  uint64_t key;
  int32_t code;
};

void sort_by_key(span<Keyed> entries) {
  radix_sort(entries, [](const Keyed& entry) { return entry.key; });
}

Vector<Keyed> sorted_order(const Vector<int64_t>& labels, Monitor&) {
  Vector<Keyed> order(labels.size());
  for (size_t i = 0; i < order.size(); ++i) {
    order[i] = {static_cast<uint64_t>(labels[i]) ^ (uint64_t{1} << 63), static_cast<int32_t>(i)};
  }
  sort_by_key(order);
  return order;
}

// Sorts by seven bytes at a time. The eighth holds how many were left, so a prefix comes first.
Vector<Keyed> sorted_order(const Strings& labels, Monitor& monitor) {
  Vector<Keyed> order(labels.size());
  for (size_t i = 0; i < order.size(); ++i) order[i].code = static_cast<int32_t>(i);
  std::vector<std::pair<span<Keyed>, size_t>> ties{{order, 0}};
  for (int64_t n_sorted = 0; !ties.empty(); ++n_sorted) {
    const auto [tied, depth] = ties.back();
    ties.pop_back();
    if (tied.size() > 1024 || n_sorted % 1024 == 0) monitor.checkpoint();
    for (Keyed& entry : tied) {
      const auto rest = labels[entry.code].subspan(depth);
      entry.key = std::min<size_t>(rest.size(), 8);
      for (size_t i = 0; i < std::min<size_t>(rest.size(), 7); ++i) {
        entry.key |= uint64_t{rest[i]} << (56 - 8 * i);
      }
    }
    sort_by_key(tied);
    for (size_t begin = 0, end = 0; begin < tied.size(); begin = end) {
      while (end < tied.size() && tied[end].key == tied[begin].key) ++end;
      if (end - begin > 1) ties.emplace_back(tied.subspan(begin, end - begin), depth + 7);
    }
  }
  return order;
}

// Each worker numbers its chunks in its own dictionary. These are then merged into the first.
template <class Distinct, class Values>
Encoded<Distinct> encode_by_hashing(const Values& values, Monitor& monitor) {
  const int64_t n = values.size();
  Encoded<Distinct> result{Vector<int32_t>(n), {}};
  PerWorker<Dictionary<Distinct>> dictionaries(monitor.n_threads());
  Vector<int> worker_of(count_chunks(n, kGrain));
  parallel_for(monitor, n, kGrain, [&](int64_t begin, int64_t end, int worker) {
    worker_of[begin / kGrain] = worker;
    number_range(dictionaries[worker], values, begin, end, result.codes.data());
  });

  Dictionary<Distinct>& all = dictionaries[0];
  std::vector<Vector<int32_t>> renumber(dictionaries.size());
  for (size_t worker = 1; worker < dictionaries.size(); ++worker) {
    const Distinct& labels = dictionaries[worker].labels;
    const int64_t n_labels = labels.size();
    renumber[worker].resize(n_labels);
    for (int64_t begin = 0; begin < n_labels; begin += kGrain) {
      monitor.checkpoint();
      number_range(all, labels, begin, std::min(begin + kGrain, n_labels), renumber[worker].data());
    }
  }
  Vector<int32_t>& rank = renumber[0];
  rank.resize(all.labels.size());
  for (const Keyed& entry : sorted_order(all.labels, monitor)) {
    rank[entry.code] = static_cast<int32_t>(result.labels.size());
    result.labels.push_back(all.labels[entry.code]);
  }
  for (size_t worker = 1; worker < renumber.size(); ++worker) {
    for (int32_t& code : renumber[worker]) code = rank[code];
  }
  parallel_for(monitor, n, kGrain, [&](int64_t begin, int64_t end, int) {
    const int32_t* table = renumber[worker_of[begin / kGrain]].data();
    for (int64_t i = begin; i < end; ++i) result.codes[i] = table[result.codes[i]];
  });
  return result;
}

// For integers in a narrow range: a table indexed by the value needs no hash and no sort.
template <class T>
Encoded<Vector<int64_t>> encode_by_table(span<const T> values, int64_t lowest, int64_t range,
                                         Monitor& monitor) {
  const int64_t n = values.size();
  Encoded<Vector<int64_t>> result{Vector<int32_t>(n), {}};
  Vector<uint8_t> seen(range, 0);
  parallel_for(monitor, n, 2 * kGrain, [&, lowest](int64_t begin, int64_t end, int) {
    const T* __restrict from = values.data();
    int32_t* __restrict codes = result.codes.data();
    uint8_t* marks = seen.data();
    for (int64_t i = begin; i < end; ++i) codes[i] = static_cast<int32_t>(from[i] - lowest);
    for (int64_t i = begin; i < end; ++i) {
      // Written only once, so that the threads can share the cache line afterwards.
      if (!__atomic_load_n(marks + codes[i], __ATOMIC_RELAXED)) {
        __atomic_store_n(marks + codes[i], 1, __ATOMIC_RELAXED);
      }
    }
  });
  Vector<int32_t> rank(range);
  result.labels.resize(std::accumulate(seen.begin(), seen.end(), int64_t{0}));
  int32_t n_labels = 0;
  for (int64_t at = 0; at < range; ++at) {  // the last value is seen, so no write is out of range
    rank[at] = n_labels;
    result.labels[n_labels] = lowest + at;
    n_labels += seen[at];
  }
  if (n_labels == range) return result;
  parallel_for(monitor, n, 2 * kGrain, [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end; ++i) result.codes[i] = rank[result.codes[i]];
  });
  return result;
}

template <class T>
Encoded<Vector<int64_t>> encode_integers(span<const T> values, Monitor& monitor) {
  const int64_t n = values.size();
  if (n == 0) return {};
  Vector<T> lows(count_chunks(n, 4 * kGrain)), highs(lows.size());
  parallel_for(monitor, n, 4 * kGrain, [&](int64_t begin, int64_t end, int) {
    T low = values[begin], high = low;
    for (int64_t i = begin; i < end; ++i) {
      low = std::min(low, values[i]);
      high = std::max(high, values[i]);
    }
    lows[begin / (4 * kGrain)] = low;
    highs[begin / (4 * kGrain)] = high;
  });
  const int64_t lowest = std::ranges::min(lows), highest = std::ranges::max(highs);
  const uint64_t spread = static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest);
  if (spread < std::min<uint64_t>(4 * n + 1024, kMostLabels)) {
    return encode_by_table(values, lowest, spread + 1, monitor);
  }
  return encode_by_hashing<Vector<int64_t>>(values, monitor);
}

template <class Values>
void hash_all_into(const Values& values, span<uint64_t> hashes) {
  require(static_cast<size_t>(values.size()) == hashes.size(), "one hash is needed for each value");
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = hash_of(values[i]) + hashes[i] * kGolden;
}

}  // namespace

Encoded<Vector<int64_t>> encode(span<const int64_t> values, Monitor& monitor) {
  return encode_integers(values, monitor);
}

Encoded<Vector<int64_t>> encode(span<const int32_t> values, Monitor& monitor) {
  return encode_integers(values, monitor);
}

Encoded<Strings> encode(StringsView values, Monitor& monitor) {
  return encode_by_hashing<Strings>(values, monitor);
}

void hash_into(span<const int64_t> values, span<uint64_t> hashes) { hash_all_into(values, hashes); }
void hash_into(StringsView values, span<uint64_t> hashes) { hash_all_into(values, hashes); }

}  // namespace pyminer::data

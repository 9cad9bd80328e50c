#include "submodular/cascades.hpp"

#include <cmath>

#include "common/random.hpp"
#include "common/simd/lanes.hpp"

namespace pyminer::submodular {
namespace {

using Words = simd::Register<uint32_t>;
constexpr int kLanes = simd::kLanes<uint32_t>;
constexpr int kBlock = Network::kBlock;
constexpr size_t kWave = 64;
constexpr uint32_t kSteps[kBlock] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// A draw below 2^31 for a number, or for a vector of them. It keeps to 32-bit products, which
// fill twice the lanes of the common hash and which every instruction set has.
template <class Word>
Word draw_for(Word x, uint64_t key) {
  x = (x + static_cast<uint32_t>(key)) * 0x9e3779b1;
  x = ((x ^ (x >> 16)) + static_cast<uint32_t>(key >> 32)) * 0x85ebca6b;
  x = (x ^ (x >> 13)) * 0xc2b2ae35;
  return (x ^ (x >> 16)) >> 1;
}

// The ways to draw. Each writes the positions of a node's live edges, and counts them.

// test(position) gives the bits of the live edges among the kLanes from there on.
template <class Test>
inline int64_t draw_blocks(const Network::Row* row, uint32_t* out, Test test) {
  const uint32_t end = row[1].begin;
  uint32_t block = row->begin;
  int64_t count = 0;
  do {  // also for an empty row, which saves a branch
    uint32_t live = 0;
    for (int lane = 0; lane < kBlock; lane += kLanes) live |= test(block + lane) << lane;
    live &= (uint32_t{1} << std::min<uint32_t>(end - block, kBlock)) - 1;
    count += simd::list_bits(live, block, out + count);
  } while ((block += kBlock) < end);
  return count;
}

template <bool kIsEven>
struct Independent {
  static constexpr bool kReadsEdges = !kIsEven;
  static constexpr uint32_t kLongRow = kIsEven ? 256 : 128;

  static int64_t draw(const Network& network, int32_t node, uint64_t key, uint32_t* out) {
    const Network::Row* row = &network.rows[node];
    const uint32_t highest = row->highest, *chances = network.chances.data();
    if (row[1].begin - row->begin >= kLongRow && highest <= Network::kCertain / kLongRow) {
      return highest == 0 ? 0 : draw_by_skips(row, chances, Random(key, node), out);
    }
    return draw_blocks(row, out, [&](uint32_t at) {
      return simd::bits_below(draw_for(load_unaligned<Words>(kSteps) + at, key),
                              kIsEven ? Words{} + highest : load_unaligned<Words>(chances + at));
    });
  }

  // Skips as if each edge had the row's highest chance, then thins out to its own.
  static int64_t draw_by_skips(const Network::Row* row, const uint32_t* chances, Random random,
                               uint32_t* out) {
    const double p = row->highest / Network::kCertain;
    const double scale = -1 / (p * (1 + p * (0.5 + p * (1.0 / 3 + p / 4))));  // 1 / log(1 - p)
    int64_t count = 0;
    for (int64_t at = row->begin;; ++at) {
      at += static_cast<int64_t>(std::log(1 - random.uniform()) * scale);
      if (at >= row[1].begin) return count;
      out[count] = static_cast<uint32_t>(at);
      count += kIsEven || random.below(row->highest) < chances[at];
    }
  }
};

struct ThresholdForward {
  static constexpr bool kReadsEdges = true;

  static int64_t draw(const Network& network, int32_t node, uint64_t key, uint32_t* out) {
    return draw_blocks(&network.rows[node], out, [&](uint32_t at) {
      const Words draws = draw_for(load_unaligned<Words>(&network.ends[at]), key);
      return simd::bits_below(draws - load_unaligned<Words>(&network.starts[at]),
                              load_unaligned<Words>(&network.chances[at]));
    });
  }
};

struct ThresholdBackward {
  static constexpr bool kReadsEdges = false;

  static int64_t draw(const Network& network, int32_t node, uint64_t key, uint32_t* out) {
    const uint32_t draw = draw_for(static_cast<uint32_t>(node), key);
    const int64_t begin = network.rows[node].begin, end = network.rows[node + 1].begin;
    const uint32_t* starts = network.starts.data();
    const auto holds = [&](int64_t at) { return draw - starts[at] < network.chances[at]; };
    int64_t at = begin + (draw * (end - begin) >> 31);  // right if the shares are equal
    if (!holds(at) && begin < end) {
      at = std::upper_bound(starts + begin, starts + end, draw) - starts - 1;
    }
    *out = static_cast<uint32_t>(at);
    return (begin < end) & holds(at);
  }
};

}  // namespace

void Cascades::enter(const Network& network, span<uint32_t> marks, uint64_t seed, int64_t first) {
  network_ = &network;
  marks_ = marks;
  const uint64_t salt = hash_integer(seed);
  for (int world = 0; world < kWorlds; ++world) keys_[world] = hash_integer(first + world, salt);
}

void Cascades::make_room(size_t size) {
  if (size <= nodes_.size()) return;
  nodes_.resize(2 * size);
  worlds_.resize(2 * size);
}

void Cascades::start(int32_t node, int world) {
  make_room(size_ + 1);
  nodes_[size_] = node;
  worlds_[size_] = static_cast<uint8_t>(world);
  size_ += ~marks_[node] >> world & 1;
  marks_[node] |= uint32_t{1} << world;
}

void Cascades::undo() {
  for (size_t at = 0; at < size_; ++at) marks_[nodes_[at]] &= ~(uint32_t{1} << worlds_[at]);
  keep();
}

// Each step of a wave is a loop of its own, so that its cache misses overlap.
template <class Draw>
void Cascades::spread_by(Monitor& monitor) {
  const Network& network = *network_;
  const Network::Row* rows = network.rows.data();
  const int32_t* ends = network.ends.data();
  uint32_t* marks = marks_.data();
  while (n_expanded_ < size_) {
    if (++n_waves_ % 64 == 0) monitor.checkpoint();
    size_t size = size_, wave_end = n_expanded_, most = size + kBlock;
    for (const size_t limit = std::min(size, wave_end + kWave); wave_end < limit;) {
      const Network::Row* row = rows + nodes_[wave_end++];
      if constexpr (Draw::kReadsEdges) {
        simd::prefetch(network.chances.data() + row->begin);
        simd::prefetch(network.chances.data() + row->begin + kBlock - 1);
      }
      most += row[1].begin - row->begin;
      if (most - size > 1 << 16) break;
    }
    if (most > nodes_.size()) {
      monitor.require_memory(10.0 * most * monitor.n_threads(), "The cascades in progress",
                             "Lower n_jobs, or raise memory_limit.");
      make_room(most);
    }
    // Live edges go behind the queue, and turn into their ends, of which the new ones close ranks.
    int32_t* nodes = nodes_.data();
    uint32_t* edges = reinterpret_cast<uint32_t*>(nodes);
    uint8_t* worlds = worlds_.data();
    size_t tail = size;
    for (size_t at = n_expanded_; at < wave_end; ++at) {
      const uint8_t world = worlds[at];
      const int64_t count = Draw::draw(network, nodes[at], keys_[world], edges + tail);
      std::memset(worlds + tail, world, kBlock);
      if (count > kBlock) std::memset(worlds + tail, world, count);
      tail += count;
    }
    for (size_t at = size; at < tail; ++at) {
      nodes[at] = ends[edges[at]];
      simd::prefetch(marks + nodes[at]);
      simd::prefetch(rows + nodes[at]);
    }
    for (size_t at = size; at < tail; ++at) {
      const int32_t node = nodes[size] = nodes[at];
      const uint8_t world = worlds[size] = worlds[at];
      size += ~marks[node] >> world & 1;
      marks[node] |= uint32_t{1} << world;
    }
    n_expanded_ = wave_end;
    size_ = size;
  }
}

void Cascades::spread(Monitor& monitor) {
  if (network_->is_threshold) {
    network_->is_reversed ? spread_by<ThresholdBackward>(monitor)
                          : spread_by<ThresholdForward>(monitor);
  } else {
    network_->chances.empty() ? spread_by<Independent<true>>(monitor)
                              : spread_by<Independent<false>>(monitor);
  }
}

}  // namespace pyminer::submodular

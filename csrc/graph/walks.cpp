#include "graph/walks.hpp"

#include <numeric>

#include "common/parallel.hpp"

namespace pyminer::graph {
namespace {

// Walks that advance together, so that their cache misses overlap.
constexpr int64_t kAbreast = 32;
constexpr const char* kWaysOut = "Lower n_walks or walk_length, or raise memory_limit.";

}  // namespace

Walker::Walker(AdjacencyView outgoing, const WalkOptions& options, Monitor& monitor)
    : lists_(outgoing), options_(options), running_(outgoing.weights.size()) {
  require(options.length > 0 && options.n_walks > 0, "walks need a length and a number");
  parallel_for(
      monitor, lists_.is_weighted() ? lists_.size() : 0, 1 << 14,
      [&](int64_t begin, int64_t end, int) {
        for (int64_t node = begin; node < end; ++node) {
          const auto weights = lists_.weights.subspan(lists_.offsets[node], lists_.length(node));
          std::partial_sum(weights.begin(), weights.end(), running_.begin() + lists_.offsets[node]);
        }
      });
}

span<const double> Walker::running_weights(int32_t node) const {
  return span(running_).subspan(lists_.offsets[node], lists_.length(node));
}

inline int32_t Walker::step(int32_t node, Random& random) const {
  return lists_[node][lists_.is_weighted() ? pick_by_weight(running_weights(node), random)
                                           : random.below(lists_.length(node))];
}

inline double Walker::bias(int32_t previous, int32_t next) const {
  return next == previous ? back_ : away_ == 1 || lists_.find(previous, next) >= 0 ? 1 : away_;
}

int32_t Walker::biased_step(int32_t previous, int32_t node, Random& random) const {
  const auto neighbors = lists_[node];
  if (neighbors.size() == 1) return neighbors[0];
  const double total = lists_.is_weighted() ? running_weights(node).back() : neighbors.size();
  const double low = std::min(1.0, away_), high = std::max(1.0, away_);
  // What the way back has above the other biases is drawn apart, or it would raise the bar for all.
  const int64_t way_back = back_ > high ? lists_.find(node, previous) : -1;
  const double excess = way_back < 0 ? 0 : (back_ - high) * (lists_.weight(way_back) / total);
  for (size_t trial = 0; trial < neighbors.size() + 4; ++trial) {
    const double bar = random.uniform() * (high + excess);
    if (excess > 0 && bar >= high) return previous;
    const int32_t next = step(node, random);
    if ((bar < low && next != previous) || bar < bias(previous, next)) return next;
  }
  int32_t chosen = neighbors[0];
  double seen = 0;
  for (int64_t edge = lists_.offsets[node]; edge < lists_.offsets[node + 1]; ++edge) {
    const double odds = lists_.weight(edge) / total * bias(previous, lists_.values[edge]);
    if (random.uniform() * (seen += odds) < odds) chosen = lists_.values[edge];
  }
  return chosen;
}

Sets Walker::walk(span<const int32_t> starts, uint64_t first_stream, Monitor& monitor) const {
  const int64_t n = starts.size(), length = options_.length;
  monitor.require_memory(n * (4.0 * length + 8), "The walks", kWaysOut);
  const bool is_biased = back_ != 1 || away_ != 1;
  Sets walks{Vector<int64_t>(n + 1, 0), Vector<int32_t>(n * length)};
  parallel_for(monitor, n, 4 * kAbreast, [&](int64_t begin, int64_t end, int) {
    std::vector<Random> randoms;
    for (; begin < end; begin += kAbreast) {
      const int64_t n_abreast = std::min(kAbreast, end - begin);
      int32_t* paths = &walks.values[begin * length];
      int64_t* lengths = &walks.offsets[begin + 1];
      randoms.clear();
      for (int64_t i = 0; i < n_abreast; ++i) {
        randoms.emplace_back(options_.seed, first_stream + begin + i);
        paths[i * length] = starts[begin + i], lengths[i] = 1;
      }
      for (int64_t at = 1; at < length; ++at) {
        if (at % 64 == 1) monitor.checkpoint();
        for (int64_t i = 0; i < n_abreast; ++i) {
          int32_t* next = paths + i * length + at;
          if (lengths[i] < at || lists_.length(next[-1]) == 0) continue;
          *next = is_biased && at > 1 ? biased_step(next[-2], next[-1], randoms[i])
                                      : step(next[-1], randoms[i]);
          ++lengths[i];
        }
      }
    }
  });
  for (int64_t i = 0; i < n; ++i) {
    const int64_t start = walks.offsets[i], size = walks.offsets[i + 1];
    const auto from = walks.values.begin() + i * length;
    if (start < i * length) std::copy(from, from + size, walks.values.begin() + start);
    walks.offsets[i + 1] += start;
  }
  walks.values.resize(walks.offsets.back());
  return walks;
}

Sets random_walks(AdjacencyView outgoing, const WalkOptions& options, Monitor& monitor) {
  const Walker walker(outgoing, options, monitor);
  // Each step is also a pointer in a tuple of the table.
  monitor.require_memory((12.0 * options.length + 72) * options.n_walks * outgoing.size(),
                         "The walks", kWaysOut);
  Vector<int32_t> starts(options.n_walks * outgoing.size());
  for (size_t i = 0; i < starts.size(); ++i) starts[i] = static_cast<int32_t>(i % outgoing.size());
  return walker.walk(starts, 0, monitor);
}

}  // namespace pyminer::graph

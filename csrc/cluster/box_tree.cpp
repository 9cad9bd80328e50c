#include "cluster/box_tree.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "common/simd/registers.hpp"

namespace pyminer::hierarchy {

using namespace simd::registers;

namespace {

using Floats = simd::Register<float>;
using Words = simd::Register<uint32_t>;
constexpr int kLanes = simd::kLanes<float>;

// Squares order as their bits do, and NaN is above them all.
uint64_t bits_below(Floats a, Floats b) { return simd::bits_below(Words(a), Words(b)); }

// Writes the sum over the dimensions of gap(dimension, lane) squared, for kCount lanes.
template <int kCount, class Gap>
[[gnu::always_inline]] inline void sum_squares(int64_t width, Floats* sums, Gap gap) {
  constexpr int kRegisters = kCount / kLanes, kAtOnce = std::min(kRegisters, 8);
  constexpr int kChains = kAtOnce < 8 ? 2 : 1;  // to hide the latency of the sums
  for (int first = 0; first < kRegisters; first += kAtOnce) {
    Floats chains[kChains][kAtOnce] = {};
    const auto add = [&](int chain, int64_t dimension) {
#pragma GCC unroll 8
      for (int at = 0; at < kAtOnce; ++at) {
        const Floats step = gap(dimension, (first + at) * kLanes);
        chains[chain][at] = multiply_add(step, step, chains[chain][at]);
      }
    };
    int64_t dimension = 0;
    for (; dimension + kChains <= width; dimension += kChains) {
      add(0, dimension);
      if constexpr (kChains == 2) add(1, dimension + 1);
    }
    if (kChains == 2 && dimension < width) add(0, dimension);
#pragma GCC unroll 8
    for (int at = 0; at < kAtOnce; ++at) {
      sums[first + at] = kChains == 2 ? chains[0][at] + chains[kChains - 1][at] : chains[0][at];
    }
  }
}

}  // namespace

class BoxTree::Search {
 public:
  Search(const BoxTree& tree, span<const Query> queries, Monitor& monitor)
      : tree_(tree),
        width_(tree.width_),
        margin_(1.002 * std::exp(2.4e-7 * width_)),
        monitor_(monitor),
        coordinates_(queries.size() * width_) {
    for (size_t at = 0; at < queries.size(); ++at) {
      const Query& query = queries[at];
      float* point = &coordinates_[at * width_];
      for (int64_t d = 0; d < width_; ++d) {
        point[d] = tree.points_[query.point][d] - tree.centre_[d];
      }
      // Rounding to floats adds up to e = 1.2e-7 |point| to a distance d, and (d + e)^2 is at most
      // 1.001 d^2 + 1001 e^2.
      const double slack = 2e-11 * margin_ * squared_norm(DenseRow<float>{point, width_}) + 1e-30;
      query.list->size = 0;
      probes_[at] = {query, point, float(tree.shares_[query.point]), float(slack),
                     float(query.list->bound * margin_)};
    }
  }

  void visit(int depth, int64_t node, uint32_t active) {
    if (depth > 0 || width_ > 64) monitor_.checkpoint();
    const Level& level = tree_.levels_[depth];
    const int64_t first = node * kFanout;
    const float *lows = &level.lows[first * width_], *highs = &level.highs[first * width_];
    alignas(64) float gaps[kMostQueries][kFanout];
    uint32_t wanted_by[kFanout] = {}, wanted = 0;
    for (uint32_t left = active; left != 0; left &= left - 1) {
      const int at = std::countr_zero(left);
      const Probe& probe = probes_[at];
      Floats sums[kFanout / kLanes];
      sum_squares<kFanout>(width_, sums, [&](int64_t d, int lane) {
        const Floats x = repeat(probe.coordinates[d]);
        return x - smaller(larger(x, load(lows + d * kFanout + lane)),
                           load(highs + d * kFanout + lane));
      });
      uint32_t near = 0;
      for (int lane = 0; lane < kFanout; lane += kLanes) {
        store(gaps[at] + lane, sums[lane / kLanes]);
        const uint32_t open =
            simd::bits_below(load(&level.first_tags[first + lane]), repeat(probe.first_tag)) |
            simd::bits_below(repeat(probe.last_tag), load(&level.last_tags[first + lane]));
        const Floats limits = probe.limit(load(&level.shares[first + lane]));
        near |= (open & bits_below(sums[lane / kLanes], limits)) << lane;
      }
      for (int child = 0; child < kFanout; ++child) wanted_by[child] |= (near >> child & 1) << at;
      wanted |= near;
    }
    // The nearest child goes first, as it tightens the bounds most. The last bits name the child.
    uint32_t order[kFanout];
    for (int child = 0; child < kFanout; ++child) {
      const uint32_t gap = std::bit_cast<uint32_t>(gaps[std::countr_zero(active)][child]);
      order[child] = wanted >> child & 1 ? (gap & -kFanout) | child : UINT32_MAX;
    }
    for (uint32_t from = 0; wanted != 0; wanted &= wanted - 1) {
      uint32_t step = UINT32_MAX;
      for (const uint32_t key : order) step = std::min(step, key - from);
      const int child = (from + step) % kFanout;
      from += step + 1;
      uint32_t still = 0;
      for (uint32_t left = wanted_by[child]; left != 0; left &= left - 1) {
        const int at = std::countr_zero(left);
        still |= uint32_t{gaps[at][child] < probes_[at].limit(level.shares[first + child])} << at;
      }
      if (depth > 0 && still != 0) visit(depth - 1, first + child, still);
      for (; depth == 0 && still != 0; still &= still - 1) {
        scan((first + child) * kLeaf, probes_[std::countr_zero(still)]);
      }
    }
  }

 private:
  struct Probe : Query {
    const float* coordinates;
    float share, slack, bound;

    // No neighbour that could make the list has a square in floats as large as this.
    template <class T>
    T limit(T other_share) const {
      return (other_share + share) * bound + slack;
    }
  };

  void scan(int64_t first, Probe& probe) {
    const float* leaf = &tree_.leaves_[first * width_];
    Floats sums[kLeaf / kLanes];
    sum_squares<kLeaf>(width_, sums, [&](int64_t d, int lane) {
      return probe.coordinates[d] - load(leaf + d * kLeaf + lane);
    });
    const auto within_bound = [&] {
      uint64_t bits = 0;
      for (int lane = 0; lane < kLeaf; lane += kLanes) {
        const Floats limits = probe.limit(load(&tree_.slot_shares_[first + lane]));
        bits |= bits_below(sums[lane / kLanes], limits) << lane;
      }
      return bits;
    };
    uint64_t near = within_bound(), open = 0;
    if (near == 0) return;
    for (int lane = 0; lane < kLeaf; lane += kLanes) {
      const Words above = load(&tree_.slot_tags_[first + lane]) - probe.first_tag;
      open |= uint64_t{simd::bits_below(repeat(probe.last_tag - probe.first_tag), above)} << lane;
    }
    for (near &= open; near != 0; near &= within_bound()) {
      offer(probe, tree_.members_[first + std::countr_zero(near)]);
      near &= near - 1;
    }
  }

  void offer(Probe& probe, int32_t other) {
    const double *a = tree_.points_[probe.point], *b = tree_.points_[other];
    const double square = sum_over(DenseRow<double>{a, width_},
                                   [&](int64_t d) { return (a[d] - b[d]) * (a[d] - b[d]); });
    const Neighbour found{square / (tree_.shares_[probe.point] + tree_.shares_[other]), other};
    Shortlist& list = *probe.list;
    constexpr int kLast = Shortlist::kLength - 1;
    if (found.cost > list.bound || (list.size > kLast && list.entries[kLast] < found)) return;
    int at = std::min(list.size, kLast);
    list.size = at + 1;
    for (; at > 0 && found < list.entries[at - 1]; --at) list.entries[at] = list.entries[at - 1];
    list.entries[at] = found;
    if (list.size > kLast) probe.bound = (list.bound = list.entries[kLast].cost) * margin_;
  }

  const BoxTree& tree_;
  const int64_t width_;
  const double margin_;
  Monitor& monitor_;
  Vector<float> coordinates_;
  Probe probes_[kMostQueries];
};

BoxTree::BoxTree(const Points& points, span<const double> shares, span<const uint32_t> tags)
    : points_(points),
      width_(points.width),
      shares_(shares),
      tags_(tags),
      centre_(width_),
      slots_(points.size) {
  // Floats are finest around this centre, which is a median so that outliers do not move it.
  constexpr int kDrawn = 9;
  for (int64_t d = 0; d < width_; ++d) {
    double drawn[kDrawn];
    for (int at = 0; at < kDrawn; ++at) drawn[at] = points[at * points.size / kDrawn][d];
    std::nth_element(drawn, drawn + kDrawn / 2, drawn + kDrawn);
    centre_[d] = drawn[kDrawn / 2];
  }
}

void BoxTree::build(span<const int32_t> members, Monitor& monitor) {
  members_.assign(members.begin(), members.end());
  const int64_t n_leaves = count_chunks(members.size(), kLeaf);
  leaves_.assign(n_leaves * kLeaf * width_, NAN);
  slot_shares_.assign(n_leaves * kLeaf, 0);
  slot_tags_.assign(n_leaves * kLeaf, 0);
  levels_.clear();
  for (int64_t n_nodes = n_leaves; levels_.empty() || n_nodes > 1;) {
    n_nodes = count_chunks(n_nodes, kFanout);
    Level& level = levels_.emplace_back();
    level.lows.assign(n_nodes * kFanout * width_, INFINITY);
    level.highs.assign(n_nodes * kFanout * width_, -INFINITY);
    level.shares.assign(n_nodes * kFanout, 0);
  }
  Vector<float> lows(width_), highs(width_);
  for (int64_t first = 0; first < std::ssize(members); first += kLeaf) {
    monitor.checkpoint();
    std::ranges::fill(lows, INFINITY);
    std::ranges::fill(highs, -INFINITY);
    float share = 0;
    for (int64_t slot = first; slot < std::min(first + kLeaf, std::ssize(members)); ++slot) {
      slots_[members[slot]] = slot;
      place(members[slot], lows.data(), highs.data());
      share = std::max(share, slot_shares_[slot]);
    }
    widen_boxes(first, lows.data(), highs.data(), share);
  }
  refresh_tags();
}

void BoxTree::place(int32_t point, float* lows, float* highs) {
  float* values = column(slots_[point]);
  const double* exact = points_[point];
  for (int64_t d = 0; d < width_; ++d) {
    const float value = values[d * kLeaf] = exact[d] - centre_[d];
    lows[d] = smaller(lows[d], value);
    highs[d] = larger(highs[d], value);
  }
  slot_shares_[slots_[point]] = shares_[point];
}

void BoxTree::widen_boxes(int64_t slot, const float* lows, const float* highs, float share) {
  for (int64_t child = slot / kLeaf; Level& level : levels_) {
    const int64_t first = child / kFanout * kFanout * width_ + child % kFanout;
    for (int64_t d = 0, at = first; d < width_; ++d, at += kFanout) {
      level.lows[at] = smaller(level.lows[at], lows[d]);
      level.highs[at] = larger(level.highs[at], highs[d]);
    }
    level.shares[child] = std::max(level.shares[child], share);
    child /= kFanout;
  }
}

void BoxTree::widen_tags(int64_t slot, uint32_t first, uint32_t last) {
  for (int64_t child = slot / kLeaf; Level& level : levels_) {
    level.first_tags[child] = std::min(level.first_tags[child], first);
    level.last_tags[child] = std::max(level.last_tags[child], last);
    child /= kFanout;
  }
}

void BoxTree::remove(int32_t point) { *column(slots_[point]) = NAN; }

void BoxTree::refresh(int32_t point) {
  const int64_t slot = slots_[point];
  Vector<float> lows(width_, INFINITY), highs(width_, -INFINITY);
  place(point, lows.data(), highs.data());
  widen_boxes(slot, lows.data(), highs.data(), slot_shares_[slot]);
  slot_tags_[slot] = tags_[point];
  widen_tags(slot, tags_[point], tags_[point]);
}

void BoxTree::refresh_tags() {
  for (Level& level : levels_) {
    level.first_tags.assign(level.shares.size(), UINT32_MAX);
    level.last_tags.assign(level.shares.size(), 0);
  }
  for (size_t first = 0; first < members_.size(); first += kLeaf) {
    const span tags(&slot_tags_[first], std::min<size_t>(kLeaf, members_.size() - first));
    for (size_t at = 0; at < tags.size(); ++at) tags[at] = tags_[members_[first + at]];
    widen_tags(first, std::ranges::min(tags), std::ranges::max(tags));
  }
}

void BoxTree::search(span<const Query> queries, Monitor& monitor) const {
  if (queries.empty()) return;
  Search(*this, queries, monitor).visit(levels_.size() - 1, 0, (1ULL << queries.size()) - 1);
}

}  // namespace pyminer::hierarchy

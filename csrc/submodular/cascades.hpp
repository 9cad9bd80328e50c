// Breadth-first search over live edges, in up to 32 worlds at once.
//
// One queue holds the visits of all worlds, and a word for each node marks those in which it has
// been reached. A single cascade is mostly too small to hide a cache miss or a wrong branch; the
// shared queue is long enough. Short rows are drawn 16 edges at a time, and long rows of small
// chances by geometric skips (SUBSIM, Guo et al. 2020).
#pragma once

#include "common/monitor.hpp"
#include "submodular/network.hpp"

namespace pyminer::submodular {

class Cascades {
 public:
  static constexpr int kWorlds = 32;

  // Moves to the worlds numbered from `first`. A marked node stops the search in that world.
  void enter(const Network& network, span<uint32_t> marks, uint64_t seed, int64_t first);
  void start(int32_t node, int world);
  void spread(Monitor& monitor);

  // The visits since the last undo or keep.
  span<const int32_t> nodes() const { return {nodes_.data(), size_}; }
  span<const uint8_t> worlds() const { return {worlds_.data(), size_}; }
  void undo();
  void keep() { size_ = n_expanded_ = 0; }

 private:
  void make_room(size_t size);
  template <class Draw>
  void spread_by(Monitor& monitor);

  const Network* network_ = nullptr;
  span<uint32_t> marks_;
  uint64_t keys_[kWorlds];
  Vector<int32_t> nodes_;
  Vector<uint8_t> worlds_;
  size_t size_ = 0, n_expanded_ = 0;
  uint64_t n_waves_ = 0;
};

}  // namespace pyminer::submodular

// Exact nearest neighbours among points that come, move and go, in linear memory.
//
// Points in k-d order fill leaves of 64, under a tree of bounding boxes with 16 children to a node.
// Boxes and leaves hold floats, and only rule out what is too far beyond any rounding. The rest is
// measured in doubles, so no answer depends on the floats. Where boxes rule out nothing, as in many
// dimensions, a search is a scan of the floats.
#pragma once

#include "cluster/dendrogram.hpp"
#include "cluster/linkage_points.hpp"

namespace pyminer::hierarchy {

struct Neighbour {
  double cost;
  int32_t point;

  auto operator<=>(const Neighbour&) const = default;
};

// The cheapest neighbours in order. Those that are not listed cost at least `bound`.
struct Shortlist {
  static constexpr int kLength = 4;
  double bound = 0;
  int size = 0;
  Neighbour entries[kLength];

  // Drops neighbours from the front until one is valid, and returns whether any is left.
  template <class IsValid>
  bool advance(IsValid is_valid) {
    while (size > 0 && !is_valid(entries[0].point)) std::shift_left(entries, entries + size--, 1);
    return size > 0;
  }
};

struct Query {
  int32_t point;
  uint32_t first_tag, last_tag;  // points with tags in this range are no neighbours
  Shortlist* list;               // its bound limits the search
};

class BoxTree {
 public:
  static constexpr int kFanout = 16, kMostQueries = 32;

  // A pair costs its squared distance over the sum of its shares. The tree refers to the arguments.
  BoxTree(const Points& points, span<const double> shares, span<const uint32_t> tags);

  // Holds these points alone, which are in spatial order.
  void build(span<const int32_t> members, Monitor& monitor);
  void remove(int32_t point);
  // Follows a change in the place, share or tag of a point.
  void refresh(int32_t point);
  void refresh_tags();
  // Queries that are close to each other share their reads. Threads may search at the same time.
  void search(span<const Query> queries, Monitor& monitor) const;

 private:
  // One entry for each child of a node, so that they are tested together.
  struct Level {
    Vector<float> lows, highs;  // node, dimension, child
    Vector<float> shares;       // the largest below each child
    Vector<uint32_t> first_tags, last_tags;
  };
  class Search;

  float* column(int64_t slot) { return &leaves_[slot / kLeaf * kLeaf * width_ + slot % kLeaf]; }
  // Writes a point into its slot, and widens the given box to hold it.
  void place(int32_t point, float* lows, float* highs);
  void widen_boxes(int64_t slot, const float* lows, const float* highs, float share);
  void widen_tags(int64_t slot, uint32_t first, uint32_t last);

  const Points& points_;
  const int64_t width_;
  const span<const double> shares_;
  const span<const uint32_t> tags_;
  Vector<double> centre_;
  Vector<int32_t> members_, slots_;
  Vector<float> leaves_, slot_shares_;  // leaf, dimension, slot; an empty slot starts with NaN
  Vector<uint32_t> slot_tags_;
  std::vector<Level> levels_;  // from the parents of the leaves up
};

}  // namespace pyminer::hierarchy

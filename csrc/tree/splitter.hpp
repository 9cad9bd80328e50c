// Finds a node's best split. Trees in memory and PLANET both use this, and so agree.
//
// Each feature is offered as a histogram or as sorted rows. Either way it becomes a row of groups
// with running sums, and one vector loop scores every cut. Gaps are tried on both sides. Categories
// are put in order of their mean target, which finds the best subset for a regression or two
// classes (Breiman and others, 1984). With more classes, each common class gives one order to try.
#pragma once

#include "tree/problem.hpp"

namespace pyminer::tree {

// Nodes of up to this many rows sort the raw values of coarse features.
inline constexpr int64_t kSmallRows = 64;
// So do nodes of up to this many, for a feature whose bins no longer tell their rows apart.
inline constexpr int64_t kZoomRows = 1 << 16;

struct Split {
  double gain = -1;  // the fall in impurity, times the node's weight; negative if there is none
  int32_t feature = -1;
  double threshold = 0;
  int last_left_bin = -1;  // -1 if the bins cannot tell the sides
  bool has_subset = false, gaps_go_right = false;
  Subset subset{};
  Vector<double> left;  // the stats of the left child

  // Turns a leaf into this split with two new leaves, and returns the left one.
  int32_t apply(Trees& trees, int32_t node) const;
};

struct Valued {
  double value;
  Sample sample;
};

template <bool kPair>
class Splitter {
 public:
  Splitter(const Problem& problem, Bins bins);

  // Forgets the last node. `totals` must stay valid until the next start.
  void start(const double* totals);

  // Returns whether the feature's raw values deserve a look, in a node that is not too large.
  bool offer_histogram(int32_t feature, const double* histogram);
  // The same for a few rows, without touching the bins that they leave empty.
  void offer_bins(int32_t feature, span<const Sample> samples, const uint8_t* column,
                  int64_t stride);
  // Reorders the rows. With `has_zeros`, a weightless 0 among them stands for the node's others.
  void offer_values(int32_t feature, span<Valued> rows, bool has_zeros = false);

  bool is_worthwhile(double root_weight) const {
    // As in scikit-learn, rounding must not refuse a split that is just good enough.
    return best.gain >= 0 && best.gain / root_weight + 0x1p-52 >= problem_.min_gain;
  }

  Split best;

 private:
  struct Cut {
    int64_t last_left = -1;  // a group
    bool gaps_go_right = false;
  };

  void offer_groups(int32_t feature, const double* histogram, span<uint8_t> used);
  void offer_subsets(int32_t feature, const double* histogram, span<uint8_t> used);
  Cut cut_bins(const double* histogram, span<const uint8_t> used);
  Cut find_cut(int64_t n_groups, const double* gaps);
  void score(int64_t n_cuts, const double* added);
  double* running(int64_t stat) { return &running_[stat * capacity_]; }
  void reserve(int64_t n_groups);

  const Problem& problem_;
  const Bins bins_;
  const Layout<kPair> layout_;
  const double* totals_ = nullptr;
  int64_t capacity_ = 0;
  Vector<double> running_, gains_, rest_, sums_, gaps_, nothing_, histogram_;
};

}  // namespace pyminer::tree

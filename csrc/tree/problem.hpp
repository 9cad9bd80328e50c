// What is to be learned, and the sums by which splits are judged.
//
// The *stats* of some rows are their weight; then their weighted sum of targets or, for each class
// but the first, its weight; then, if it is needed, their number. Each term is rounded to a
// multiple of a power of two, so all sums are exact. They are then the same in any order, on any
// number of threads or machines, and a child's stats are exactly its parent's less its sibling's.
#pragma once

#include <cmath>

#include "common/random.hpp"
#include "tree/bins.hpp"

namespace pyminer::tree {

struct Problem {
  int64_t n_classes = 0;  // 0 for regression
  bool uses_entropy = false;
  // Powers of two, at least 2^-47 of the sum of all weights, and of all weighted |target - centre|.
  double weight_unit = 1, target_unit = 1, centre = 0;

  int64_t max_depth = INT64_MAX, max_features = 1, min_rows_to_split = 2, min_leaf_rows = 1;
  double min_leaf_weight = 0, min_gain = 0;  // the gain as a share of the root's weight

  uint64_t seed = 0;
  double bag_rate = 0;  // how often a tree draws each row on average, or 0 for no bagging
  bool counts_rows = false;

  int64_t n_sums() const { return std::max<int64_t>(n_classes, 2); }
  int64_t n_stats() const { return n_sums() + counts_rows; }
  int64_t n_values() const { return std::max<int64_t>(n_classes, 1); }
  uint64_t root_seed(int64_t tree) const { return Random(seed, 2 * tree).next(); }
};

// A node's random choices follow from its path, and not from the order of growth.
inline uint64_t child_seed(uint64_t parent, int side) { return hash_integer(side, parent); }

// How often a tree draws each row: Poisson, so that no partition needs to know of another.
class Bag {
 public:
  Bag(const Problem& problem, int64_t tree);

  Bag() = default;  // each row once

  int draws(int64_t row) const {
    if (!is_random_) return 1;
    const auto chance = static_cast<uint32_t>(hash_integer(row, seed_) >> 32);
    int n = 0;
    for (const uint32_t limit : limits_) n += chance > limit;
    return n;
  }

 private:
  bool is_random_ = false;
  uint64_t seed_ = 0;
  std::array<uint32_t, 16> limits_{};
};

// A row as one tree sees it.
struct Sample {
  uint32_t row;
  float weight;
  double target;  // times the weight, unless it is one of more than two classes
};

struct Targets {
  span<const double> values;   // a number, or the number of a class
  span<const double> weights;  // empty if all are 1
  // The number of each row in the whole data. Empty if that is its position.
  span<const int64_t> numbers;

  void check(const Problem& problem, int64_t n_rows) const;
  int draws(const Bag& bag, int64_t row) const {
    return weights.empty() || weights[row] > 0 ? bag.draws(numbers.empty() ? row : numbers[row])
                                               : 0;
  }

  Sample sample(const Problem& problem, int64_t row, int draws) const {
    float weight = draws;
    if (!weights.empty())
      weight = std::max(std::rint(weights[row] * draws / problem.weight_unit), 1.0) *
               problem.weight_unit;
    double target = values[row];
    if (problem.n_classes == 0) {
      target =
          std::rint((target - problem.centre) * weight / problem.target_unit) * problem.target_unit;
    } else if (problem.n_classes <= 2) {
      target *= weight;
    }
    return {static_cast<uint32_t>(row), weight, target};
  }
};

// The layout of stats: with kPair, known to be a weight and one sum.
template <bool kPair>
struct Layout {
  explicit Layout(const Problem& problem)
      : n_sums_(problem.n_sums()), counts_rows_(problem.counts_rows) {}

  int64_t n_sums() const { return kPair ? 2 : n_sums_; }
  bool counts_rows() const { return !kPair && counts_rows_; }
  int64_t size() const { return n_sums() + counts_rows(); }

  void add(double* __restrict stats, Sample sample) const {
    if (n_sums() == 2) {
      // Clang ignores a lower alignment in a `using`.
      typedef double Pair __attribute__((vector_size(16), aligned(8)));
      *reinterpret_cast<Pair*>(stats) += Pair{sample.weight, sample.target};
    } else {
      const auto label = static_cast<int64_t>(sample.target);
      stats[label] += label > 0 ? sample.weight : 0;
      stats[0] += sample.weight;
    }
    if (counts_rows()) stats[n_sums()] += 1;
  }

 private:
  int64_t n_sums_;
  bool counts_rows_;
};

// Writes a node's weight, rows and prediction.
void describe(const Problem& problem, const double* stats, int64_t n_rows, double* numbers);

// Whether the stats leave room for a split. Equal targets of a regression do not show in them.
bool may_split(const Problem& problem, const double* stats, int64_t n_rows, int64_t depth);

// The features in the order that a node tries them.
class FeatureOrder {
 public:
  span<const int32_t> first(int64_t n, int64_t n_features, uint64_t node_seed);

 private:
  Vector<int32_t> order_, swapped_;
};

}  // namespace pyminer::tree

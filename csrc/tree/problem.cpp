#include "tree/problem.hpp"

#include <numeric>

namespace pyminer::tree {

Bag::Bag(const Problem& problem, int64_t tree) : is_random_(problem.bag_rate > 0) {
  seed_ = Random(problem.seed, 2 * tree + 1).next();
  double chance = std::exp(-problem.bag_rate), total = 0;
  for (size_t n = 0; n < limits_.size(); chance *= problem.bag_rate / ++n) {
    limits_[n] = std::min((total += chance) * 0x1p32, 0x1p32 - 1);
  }
}

void Targets::check(const Problem& problem, int64_t n_rows) const {
  require(n_rows <= UINT32_MAX, "more than 2**32 - 1 rows in memory");
  require(std::ssize(values) == n_rows && (weights.empty() || std::ssize(weights) == n_rows) &&
              (numbers.empty() || std::ssize(numbers) == n_rows),
          "each row needs one target");
  require(problem.max_features >= 1 && problem.n_classes >= 0, "the problem is not valid");
  if (problem.n_classes == 0) return;
  int64_t n_valid = 0;
  for (const double label : values) n_valid += (label >= 0) & (label < problem.n_classes);
  require(n_valid == n_rows, "a class is out of range");
}

void describe(const Problem& problem, const double* stats, int64_t n_rows, double* numbers) {
  const double weight = numbers[kWeight] = stats[0];
  numbers[kRows] = n_rows;
  if (problem.n_classes == 0) {
    numbers[kValues] = problem.centre + stats[1] / weight;
    return;
  }
  for (int64_t label = 1; label < problem.n_classes; ++label)
    numbers[kValues + label] = stats[label] / weight;
  // The sum is exact, so its order is free.
  numbers[kValues] = (weight - std::reduce(stats + 1, stats + problem.n_classes)) / weight;
}

bool may_split(const Problem& problem, const double* stats, int64_t n_rows, int64_t depth) {
  if (depth >= problem.max_depth || n_rows < problem.min_rows_to_split ||
      n_rows / 2 < problem.min_leaf_rows || stats[0] < 2 * problem.min_leaf_weight) {
    return false;
  }
  if (problem.n_classes == 0) return true;
  const double heaviest = *std::max_element(stats + 1, stats + problem.n_sums());
  return heaviest > 0 && heaviest < stats[0];
}

span<const int32_t> FeatureOrder::first(int64_t n, int64_t n_features, uint64_t node_seed) {
  if (order_.empty()) {
    order_.resize(n_features);
    std::iota(order_.begin(), order_.end(), 0);
  }
  // Undoing the last shuffle takes only as long as it did.
  for (; !swapped_.empty(); swapped_.pop_back())
    std::swap(order_[swapped_.size() - 1], order_[swapped_.back()]);
  Random random(node_seed);
  for (int64_t at = 0; at < std::min(n, n_features); ++at) {
    swapped_.push_back(at + random.below(n_features - at));
    std::swap(order_[at], order_[swapped_.back()]);
  }
  return span(order_).first(swapped_.size());
}

}  // namespace pyminer::tree

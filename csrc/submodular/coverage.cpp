#include "submodular/coverage.hpp"

#include <numeric>

#include "common/parallel.hpp"

namespace pyminer::submodular {
namespace {

// Sums term(at) over [begin, end) in a fixed order, with four additions in flight.
template <class Term>
auto sum_terms(int64_t begin, int64_t end, Term term) {
  decltype(term(begin)) sums[4] = {};
  int64_t at = begin;
  for (; at + 4 <= end; at += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += term(at + lane);
  }
  for (; at < end; ++at) sums[0] += term(at);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

struct DenseRows {
  int64_t n_rows, width;
  int64_t size() const { return n_rows; }
};

int64_t start_of(const DenseRows& rows, int64_t row) { return row * rows.width; }
int64_t start_of(const SetsView& rows, int64_t row) { return rows.offsets[row]; }
int64_t element_at(const DenseRows&, int64_t at, int64_t start) { return at - start; }
int64_t element_at(const SetsView& rows, int64_t at, int64_t) { return rows.values[at]; }

// A Rule has clear(), ceiling(), and gain(at, element) and take(at, element) for an entry of a row.
template <class Rows, class Rule>
class RowObjective final : public Objective {
 public:
  RowObjective(Rows rows, Rule rule) : rows_(rows), rule_(std::move(rule)) {
    const int64_t mean_length = start_of(rows, rows.size()) / std::max<int64_t>(rows.size(), 1);
    grain_ = 1 + (1 << 16) / (mean_length + 8);
  }

  int64_t n_candidates() const override { return rows_.size(); }
  double ceiling() const override { return rule_.ceiling(); }

  double clear() override {
    rule_.clear();
    return value_ = 0;
  }

  double add(int32_t row, Monitor&) override {
    value_ += gain(row);
    const int64_t begin = start_of(rows_, row);
    for (int64_t at = begin; at < start_of(rows_, row + 1); ++at)
      rule_.take(at, element_at(rows_, at, begin));
    return value_;
  }

  void gains(Candidates rows, span<double> out, Monitor& monitor) override {
    if (rows.size() == 1 && ++n_single_ % 64 != 0) {
      out[0] = gain(rows[0]);
      return;
    }
    parallel_for(monitor, std::ssize(rows), grain_, [&](int64_t begin, int64_t end, int) {
      for (int64_t at = begin; at < end; ++at) out[at] = gain(rows[at]);
    });
  }

 private:
  double gain(int32_t row) const {
    const int64_t begin = start_of(rows_, row);
    return sum_terms(begin, start_of(rows_, row + 1),
                     [&](int64_t at) { return rule_.gain(at, element_at(rows_, at, begin)); });
  }

  Rows rows_;
  Rule rule_;
  double value_ = 0;
  int64_t grain_;
  uint64_t n_single_ = 0;  // every so many calls take the long way, past a checkpoint
};

// A byte for each element keeps far more of them in the cache.
struct Count {
  Vector<uint8_t> is_left;

  void clear() { std::ranges::fill(is_left, 1); }
  double ceiling() const { return static_cast<double>(is_left.size()); }
  int32_t gain(int64_t, int64_t element) const { return is_left[element]; }
  void take(int64_t, int64_t element) { is_left[element] = 0; }
};

struct Weight {
  span<const double> weights;
  Vector<double> left = {};

  void clear() { left.assign(weights.begin(), weights.end()); }
  double ceiling() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }
  double gain(int64_t, int64_t element) const { return left[element]; }
  void take(int64_t, int64_t element) { left[element] = 0; }
};

struct Chance : Weight {
  span<const double> probabilities;

  double gain(int64_t at, int64_t element) const { return probabilities[at] * left[element]; }
  void take(int64_t at, int64_t element) { left[element] *= 1 - probabilities[at]; }
};

struct Reward {
  span<const double> rewards, weights;
  double most;
  Vector<double> best = {};

  void clear() { best.assign(weights.size(), 0); }
  double ceiling() const { return most; }
  double gain(int64_t at, int64_t element) const {
    return weights[element] * (std::max(rewards[at], best[element]) - best[element]);
  }
  void take(int64_t at, int64_t element) { best[element] = std::max(best[element], rewards[at]); }
};

template <class Rows, class Rule>
std::unique_ptr<Objective> over_rows(Rows rows, Rule rule) {
  return std::make_unique<RowObjective<Rows, Rule>>(rows, std::move(rule));
}

}  // namespace

std::unique_ptr<Objective> coverage(SetsView rows, int64_t n_elements, span<const double> weights) {
  check_indices(rows.values, n_elements);
  if (weights.empty()) return over_rows(rows, Count{Vector<uint8_t>(n_elements)});
  require(std::ssize(weights) == n_elements, "a weight for each element");
  return over_rows(rows, Weight{weights});
}

std::unique_ptr<Objective> sparse_probabilistic_coverage(SetsView rows,
                                                         span<const double> probabilities,
                                                         span<const double> weights) {
  require(rows.values.size() == probabilities.size(), "a probability for each entry");
  check_indices(rows.values, std::ssize(weights));
  return over_rows(rows, Chance{{weights}, probabilities});
}

std::unique_ptr<Objective> dense_probabilistic_coverage(int64_t n_rows,
                                                        span<const double> probabilities,
                                                        span<const double> weights) {
  require(n_rows * weights.size() == probabilities.size(), "a probability for each entry");
  return over_rows(DenseRows{n_rows, std::ssize(weights)}, Chance{{weights}, probabilities});
}

std::unique_ptr<Objective> best_reward(SetsView rows, span<const double> rewards,
                                       span<const double> weights) {
  require(rows.values.size() == rewards.size(), "a reward for each entry");
  check_indices(rows.values, std::ssize(weights));
  Reward rule{rewards, weights, 0};
  rule.clear();
  for (int64_t at = 0; at < std::ssize(rewards); ++at) rule.take(at, rows.values[at]);
  rule.most = std::inner_product(weights.begin(), weights.end(), rule.best.begin(), 0.0);
  return over_rows(rows, std::move(rule));
}

}  // namespace pyminer::submodular

#include "submodular/online.hpp"

#include <cmath>
#include <limits>

#include "common/random.hpp"
#include "common/sparse.hpp"

namespace pyminer::submodular {
namespace {

constexpr double kTaken = std::numeric_limits<double>::infinity();

size_t count_items(const Learners& learners) {
  const size_t k = learners.shown.size();
  require(k > 0 && learners.rounds.size() == k && learners.highest.size() == k &&
              learners.mean.size() == k && learners.losses.size() / k >= k &&
              learners.chances.size() == learners.losses.size(),
          "the learners' arrays differ in size");
  return learners.losses.size() / k;
}

double rate_after(double n_rounds) { return 4 / std::sqrt(n_rounds + 1); }

// Turns losses into the chances 4 / (rate * (loss - x))^2, for the x at which they sum to 1.
// Newton's method nears it from one side, and runs on total^-1/2, which is almost linear in x.
void to_chances(span<double> losses, double least, double rate) {
  const double scale = 4 / (rate * rate);
  double x = least - 2 / rate, total;
  for (int step = 0;; ++step) {
    double slope = total = 0;
    for (const double loss : losses) {
      const double inverse = 1 / (loss - x), weight = scale * inverse * inverse;
      total += weight;
      slope += weight * inverse;
    }
    if (!(total > 1.01) || step == 50) break;
    x -= total * (std::sqrt(total) - 1) / slope;
  }
  for (double& loss : losses) loss = scale / total / ((loss - x) * (loss - x));
}

}  // namespace

void select(Learners learners, uint64_t seed, uint64_t round) {
  const size_t n_items = count_items(learners);
  Random random(seed, round);
  for (size_t slot = 0; slot < learners.shown.size(); ++slot) {
    const span<double> chances = learners.chances.subspan(slot * n_items, n_items);
    std::copy_n(&learners.losses[slot * n_items], n_items, chances.begin());
    for (const int32_t item : learners.shown.first(slot)) chances[item] = kTaken;
    size_t drawn = std::ranges::min_element(chances) - chances.begin();
    to_chances(chances, chances[drawn], rate_after(learners.rounds[slot]));
    double left = random.uniform();
    for (size_t item = 0; item < n_items && left >= 0; ++item) {
      if (chances[item] > 0) drawn = item;
      left -= chances[item];
    }
    learners.shown[slot] = static_cast<int32_t>(drawn);
  }
}

void update(Learners learners, span<const double> rewards) {
  const size_t n_items = count_items(learners);
  check_indices(learners.shown, n_items);
  require(rewards.size() == learners.shown.size(), "marginal_rewards must hold k numbers");
  for (const double reward : rewards) {
    require(reward >= 0 && reward < kTaken, "marginal_rewards must be finite and not negative");
  }
  for (size_t slot = 0; slot < rewards.size(); ++slot) {
    const span<double> losses = learners.losses.subspan(slot * n_items, n_items);
    const double* chances = &learners.chances[slot * n_items];
    double &highest = learners.highest[slot], &rounds = learners.rounds[slot];
    if (rewards[slot] > highest) {
      // The rate follows the change of unit, so that the chances stay much as they are.
      const double shrink = highest / rewards[slot];
      for (double& loss : losses) loss *= shrink;
      rounds *= shrink * shrink;
      highest = rewards[slot];
    }
    if (highest == 0) continue;
    // Each item is charged the slot's mean loss, and the drawn one its error over its chance: no
    // bias, and little variance. A rare item is charged less, so that luck cannot lift it far.
    const double usual = 1 - learners.mean[slot] / highest, per_root = 1 / rate_after(rounds);
    const auto guess = [&](size_t item) {
      return std::min(usual, std::sqrt(chances[item]) * per_root);
    };
    for (size_t item = 0; item < n_items; ++item) losses[item] += guess(item);
    const int32_t drawn = learners.shown[slot];
    losses[drawn] += (1 - rewards[slot] / highest - guess(drawn)) / chances[drawn];
    for (const int32_t item : learners.shown.first(slot)) losses[item] += 1;
    learners.mean[slot] += (rewards[slot] - learners.mean[slot]) / ++rounds;
  }
}

}  // namespace pyminer::submodular

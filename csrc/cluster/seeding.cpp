#include "cluster/seeding.hpp"

#include <cmath>

#include "common/random.hpp"

namespace pyminer::cluster {
namespace {

double lesser(double a, double b) { return a < b ? a : b; }

// The index in whose share of the masses' sum this fraction falls. Its mass is positive, if any is.
template <class Mass>
int64_t locate(double fraction, int64_t n, Mass mass) {
  double left = 0;
  for (int64_t at = 0; at < n; ++at) left += mass(at);
  left *= fraction;
  int64_t found = 0;
  for (int64_t at = 0; at < n && left >= 0; ++at) {
    found = mass(at) > 0 ? at : found;
    left -= mass(at);
  }
  return found;
}

class Seeding {
 public:
  Seeding(Space& space, span<const double> weights, int n_trials, Monitor& monitor)
      : space_(space),
        weights_(weights),
        monitor_(monitor),
        n_rows_(space.shape.n_rows),
        n_blocks_(count_chunks(n_rows_, kBlockRows)),
        n_slots_(1 + n_trials),
        closest_(n_rows_, INFINITY),
        costs_(n_slots_ * n_blocks_),
        scratch_(monitor.n_threads()) {}

  // Slot 0 of `slots` holds the newest center, and the others any trials. Sets the cost of each
  // block with each slot, and returns the best slot.
  int score(span<const double> slots, int n_used) {
    space_.set_centers(slots.first(n_used * space_.shape.n_columns), monitor_);
    const int64_t grain = 1 + 4e4 / (kBlockRows * n_used * space_.pair_cycles);
    steady_for(monitor_, n_blocks_, grain, [&](int64_t first, int64_t last, int worker) {
      for (int64_t block = first; block < last; ++block) {
        const double* squares = refresh(block, worker);
        const DenseRow<double> weights = weights_of(block);
        const double* closest = &closest_[block * kBlockRows];
        for (int slot = 0; slot < n_used; ++slot, squares += kBlockRows) {
          costs_[slot * n_blocks_ + block] = sum_over(weights, [&](int64_t at) {
            return weights.values[at] * lesser(closest[at], squares[at]);
          });
        }
      }
    });
    int best = n_used > 1;
    for (int slot = 2; slot < n_used; ++slot) best = cost(slot) < cost(best) ? slot : best;
    require(cost(best) < INFINITY, kOverflow);
    return best;
  }

  // Draws a row by its cost, once the space's only center is the one that was scored in `slot`.
  int64_t draw(int slot, Random& random) {
    const int64_t block = locate(random.uniform(), n_blocks_,
                                 [&](int64_t at) { return costs_[slot * n_blocks_ + at]; });
    refresh(block, 0);
    const int64_t top = block * kBlockRows;
    return top + locate(random.uniform(), weights_of(block).size,
                        [&](int64_t at) { return weights_[top + at] * closest_[top + at]; });
  }

  double cost(int slot) const {
    const DenseRow<double> blocks{&costs_[slot * n_blocks_], n_blocks_};
    return sum_over(blocks, [&](int64_t at) { return blocks.values[at]; });
  }

 private:
  DenseRow<double> weights_of(int64_t block) const {
    return {&weights_[block * kBlockRows], std::min(kBlockRows, n_rows_ - block * kBlockRows)};
  }

  // Measures a block against the slots, and brings it up to date with the first.
  const double* refresh(int64_t block, int worker) {
    scratch_[worker].resize(n_slots_ * kBlockRows);
    double *squares = scratch_[worker].data(), *closest = &closest_[block * kBlockRows];
    const int64_t size = weights_of(block).size;
    space_.estimate(block * kBlockRows, block * kBlockRows + size, squares, worker);
    for (int64_t at = 0; at < size; ++at) closest[at] = lesser(closest[at], squares[at]);
    return squares;
  }

  Space& space_;
  const span<const double> weights_;
  Monitor& monitor_;
  const int64_t n_rows_, n_blocks_, n_slots_;
  Vector<double> closest_, costs_;
  PerWorker<Vector<double>> scratch_;
};

}  // namespace

Vector<double> seed_centers(Space& space, span<const double> weights, int32_t n_centers,
                            int n_trials, uint64_t seed, Monitor& monitor) {
  const int64_t width = space.shape.n_columns;
  Vector<double> centers(n_centers * width), slots((1 + n_trials) * width);
  Seeding seeding(space, weights, n_trials, monitor);
  Random random(seed);
  space.copy_row(locate(random.uniform(), space.shape.n_rows, [&](auto i) { return weights[i]; }),
                 slots.data());
  std::copy_n(slots.begin(), width, centers.begin());
  monitor.expect(n_centers);
  int best = seeding.score(slots, 1);
  for (int32_t c = 1; c < n_centers; ++c) {
    if (seeding.cost(best) > 0) {
      space.set_centers(span(slots).first(width), monitor);
      for (int slot = 1; slot <= n_trials; ++slot) {
        space.copy_row(seeding.draw(best, random), &slots[slot * width]);
      }
      best = seeding.score(slots, 1 + n_trials);
      std::copy_n(&slots[best * width], width, slots.begin());
    }
    std::copy_n(slots.begin(), width, &centers[c * width]);
    monitor.advance(1);
  }
  return centers;
}

}  // namespace pyminer::cluster

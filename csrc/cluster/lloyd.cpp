#include "cluster/lloyd.hpp"

#include "cluster/assignment.hpp"
#include "cluster/seeding.hpp"
#include "cluster/swaps.hpp"
#include "cluster/tally.hpp"
#include "cluster/tile.hpp"
#include "common/hash.hpp"

namespace pyminer::cluster {
namespace {

constexpr double kUnknown = -1;
constexpr int kSwapRounds = 3, kTrialIterations = 6;
constexpr int kPatience = 16, kSpareIterations = 8;  // before and with the spare centers
constexpr double kLeastGain = 0.02;  // of a swap, as a share of an average cluster's inertia

class Lloyd {
 public:
  Lloyd(Space& space, span<const double> weights, Vector<double> start, Monitor& monitor)
      : space_(space),
        weights_(weights),
        monitor_(monitor),
        width_(space.shape.n_columns),
        k_(count_centers(start, width_)),
        centers_(std::move(start)),
        drifts_(k_, 0),
        inertias_(k_, 0),
        assignment_(space, k_, monitor),
        tally_(space, weights, k_, monitor),
        sums_(tally_.clusters()) {}

  // Gives up unless a few iterations bring the inertia below `goal`.
  Clustering run(const KMeansOptions& options, double goal = INFINITY) {
    Clustering found;
    monitor_.expect(0);
    bool has_moved = assign();
    found.history.push_back(inertia());
    const double tolerance = options.max_iter > 0 ? options.tol * mean_variance() : 0;
    for (int64_t left = options.max_iter; left > 0 && !found.converged; --left) {
      has_moved |= fill_empty_clusters();
      found.converged = !has_moved;
      if (has_moved) {
        found.converged = move_centers(options.spherical) <= tolerance;
        has_moved = assign();
      }
      found.history.push_back(inertia());
      if (found.history.size() > kTrialIterations && !(found.history.back() < goal)) break;
    }
    found.converged |= !has_moved;
    found.means.resize(centers_.size());
    for_clusters([&](int32_t c) { write_mean(c, &found.means[c * width_]); });
    for (const ClusterSums& sums : sums_) found.weights.push_back(sums.weight);
    found.inertias = std::move(inertias_);
    found.centers = std::move(centers_);
    found.labels = std::move(assignment_.labels);
    return found;
  }

 private:
  template <class Body>
  void for_clusters(Body body) {
    parallel_for(monitor_, k_, 1 + (1 << 15) / width_, [&](int64_t begin, int64_t end, int) {
      for (int64_t c = begin; c < end; ++c) body(c);
    });
  }

  // Returns whether any row changed its cluster.
  bool assign() {
    assignment_.update(centers_, drifts_);
    return tally_.update(assignment_.labels);
  }

  bool fill_empty_clusters() {
    const auto is_empty = [](const ClusterSums& sums) { return sums.count == 0; };
    auto empty = std::ranges::find_if(sums_, is_empty);
    if (empty == sums_.end()) return false;
    const span<const int32_t> labels = assignment_.labels;
    Vector<std::pair<double, int64_t>> farthest(weights_.size());
    parallel_for(monitor_, farthest.size(), kBatchRows, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        farthest[i] = {weights_[i] > 0 ? space_.squared_distance_to(i, labels[i]) : 0, -i};
      }
    });
    // Of the rows that are passed over, each is the last of another cluster.
    const auto end = farthest.begin() + std::min<size_t>(k_, farthest.size());
    std::partial_sort(farthest.begin(), end, farthest.end(), std::greater{});
    Vector<int64_t> n_taken(k_, 0);
    for (auto next = farthest.begin(); next < end && next->first > 0 && empty < sums_.end();
         ++next) {
      const int64_t i = -next->second;
      if (++n_taken[labels[i]] >= sums_[labels[i]].count) continue;
      assignment_.move(i, empty - sums_.begin());
      empty = std::find_if(empty + 1, sums_.end(), is_empty);
    }
    return tally_.update(labels);
  }

  void write_mean(int32_t c, double* mean) const {
    const ClusterSums& sums = sums_[c];
    if (sums.count == 0) return void(std::copy_n(&centers_[c * width_], width_, mean));
    const double weight = sums.weight, *anchor = sums.anchor, *offsets = sums.offsets;
    for (int64_t j = 0; j < width_; ++j) mean[j] = anchor[j] + offsets[j] / weight;
  }

  // Returns the sum of the squared moves.
  double move_centers(bool spherical) {
    parallel_for(monitor_, k_, 1 + (1 << 15) / width_, [&](int64_t begin, int64_t end, int) {
      Vector<double> mean(width_);
      const DenseRow<double> row{mean.data(), width_};
      for (int64_t c = begin; c < end; ++c) {
        drifts_[c] = 0;
        if (!std::exchange(sums_[c].has_changed, false) || sums_[c].count == 0) continue;
        inertias_[c] = kUnknown;
        write_mean(c, mean.data());
        if (spherical) {
          const double norm = std::sqrt(squared_norm(row));
          if (norm == 0) continue;
          for (double& value : mean) value /= norm;
        }
        drifts_[c] = std::sqrt(squared_distance(row, &centers_[c * width_]));
        std::ranges::copy(mean, &centers_[c * width_]);
      }
    });
    return squared_norm(DenseRow<double>{drifts_.data(), k_});
  }

  double inertia() {
    for_clusters([&](int32_t c) {
      if (sums_[c].has_changed || inertias_[c] == kUnknown) {
        inertias_[c] = cost_at(sums_[c], {&centers_[c * width_], width_});
      }
    });
    const double total = std::accumulate(inertias_.begin(), inertias_.end(), 0.0);
    require(total < INFINITY, kOverflow);
    return total;
  }

  double mean_variance() const {
    Vector<double> center(width_, 0), mean(width_);
    double weight = 0, cost = 0;
    for (int32_t c = 0; c < k_; ++c) {
      if (sums_[c].count == 0) continue;
      write_mean(c, mean.data());
      const double share = sums_[c].weight / (weight += sums_[c].weight);
      for (int64_t j = 0; j < width_; ++j) center[j] += share * (mean[j] - center[j]);
    }
    for (const ClusterSums& sums : sums_) cost += cost_at(sums, {center.data(), width_});
    return cost / weight / width_;
  }

  Space& space_;
  const span<const double> weights_;
  Monitor& monitor_;
  const int64_t width_;
  const int32_t k_;
  Vector<double> centers_, drifts_, inertias_;
  Assignment assignment_;
  Tally tally_;
  const span<ClusterSums> sums_;
};

// Lloyd's iteration meets many local minima where it is slow to settle, or clusters have few rows.
// A spell with half as many centers again leads to a lower one (after Fritzke, 2020).
Clustering descend(Space& space, span<const double> weights, Vector<double> seeds,
                   const KMeansOptions& options, Monitor& monitor) {
  const auto run = [&](Vector<double> start, int64_t max_iter) {
    KMeansOptions limited = options;
    limited.max_iter = max_iter;
    return Lloyd(space, weights, std::move(start), monitor).run(limited);
  };
  const int64_t k = options.n_clusters, n_rows = space.shape.n_rows;
  const bool pays =
      k >= 3 && options.max_iter > 4 * kPatience && n_rows >= 4 * k && space.shape.n_columns <= 256;
  Clustering first = run(std::move(seeds), pays ? kPatience : options.max_iter);
  if (!pays || (first.converged && n_rows >= 30 * k)) return first;
  Clustering spared = run(split_costliest(space, first, k / 2), kSpareIterations);
  Clustering again = run(merge_cheapest(std::move(spared), k, monitor), options.max_iter);
  const bool is_no_gain = first.converged && first.history.back() <= again.history.back();
  return std::move(is_no_gain ? first : again);
}

}  // namespace

Clustering kmeans(const MatrixView& matrix, span<const double> weights, span<const double> start,
                  const KMeansOptions& options, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const double k = options.n_clusters;
  require(shape.n_rows > 0 && shape.n_rows == std::ssize(weights), "each row needs a weight");
  require(k > 0 && options.n_init > 0 && options.n_trials > 0 && options.n_trials < 1000 &&
              shape.n_columns > 0 && (start.empty() || count_centers(start, shape.n_columns) == k),
          "the options do not match the rows");
  monitor.require_memory(40 * (k + 4) * shape.n_columns + 48.0 * shape.n_rows, "k-means",
                         "Use fewer clusters or features, pass a file, or raise memory_limit.");
  const double n_scans = k * (std::min<int64_t>(options.max_iter, 10) + 1 + 8 * start.empty());
  const auto space = make_space(matrix, n_scans, monitor);
  if (!start.empty()) {
    return Lloyd(*space, weights, Vector<double>(start.begin(), start.end()), monitor).run(options);
  }
  Clustering best;
  for (int64_t run = 0; run < options.n_init; ++run) {
    auto seeds = seed_centers(*space, weights, k, options.n_trials, hash_integer(run, options.seed),
                              monitor);
    Clustering found = descend(*space, weights, std::move(seeds), options, monitor);
    for (int round = 0; round < kSwapRounds && found.converged; ++round) {
      Vector<double> swapped = propose_swaps(*space, found, monitor);
      if (swapped.empty()) break;
      const double goal = found.history.back() * (1 - kLeastGain / k);
      Clustering again = Lloyd(*space, weights, std::move(swapped), monitor).run(options, goal);
      if (!(again.history.back() < goal)) break;
      found = std::move(again);
    }
    if (run == 0 || found.history.back() < best.history.back()) best = std::move(found);
  }
  return best;
}

}  // namespace pyminer::cluster

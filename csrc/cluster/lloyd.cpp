#include "cluster/lloyd.hpp"

#include "cluster/assignment.hpp"
#include "cluster/seeding.hpp"
#include "cluster/tile.hpp"
#include "common/hash.hpp"

namespace pyminer::cluster {
namespace {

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
        counted_(weights.size(), -1),
        moves_(weights.size()),
        n_moves_(assignment_.n_chunks),
        sums_(k_) {
    double* const common = space.common_anchor();
    const int64_t stride = count_chunks(width_, 8) * 8, each = common ? stride : 2 * stride;
    storage_.assign(k_ * each, 0);
    for (int32_t c = 0; c < k_; ++c) {
      sums_[c].offsets = &storage_[c * each];
      sums_[c].anchor = common ? common : sums_[c].offsets + stride;
    }
  }

  Clustering run(const KMeansOptions& options) {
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
    }
    found.converged |= !has_moved;
    found.means.resize(centers_.size());
    for_clusters([&](int32_t c) { write_mean(c, &found.means[c * width_]); });
    for (const ClusterSums& sums : sums_) found.weights.push_back(sums.weight);
    found.centers = std::move(centers_);
    found.labels = std::move(assignment_.labels);
    return found;
  }

 private:
  struct Move {
    int32_t place, from;  // place: of the row, within its chunk
  };

  template <class Body>
  void for_clusters(Body body) {
    parallel_for(monitor_, k_, 1 + (1 << 15) / width_, [&](int64_t begin, int64_t end, int) {
      for (int64_t c = begin; c < end; ++c) body(c);
    });
  }

  // Returns whether any row changed its cluster.
  bool assign() {
    assignment_.update(centers_, drifts_, [&](int64_t chunk, span<const int64_t> rows) {
      const int64_t top = chunk * assignment_.grain;
      int64_t count = 0;
      for (const int64_t i : rows) {
        moves_[top + count] = {int32_t(i - top), counted_[i]};
        count += std::exchange(counted_[i], assignment_.labels[i]) != assignment_.labels[i];
      }
      n_moves_[chunk] = count;
    });
    const int64_t n_moves = std::reduce(n_moves_.begin(), n_moves_.end(), int64_t{0});
    // Each cluster has one thread, so its sums do not depend on how many there are.
    const int64_t n_parts = n_moves * (width_ + 8) < 1 << 13 ? 1 : monitor_.n_threads();
    parallel_for(monitor_, k_, count_chunks(k_, n_parts),
                 [&](int64_t first, int64_t last, int) { apply_moves(first, last); });
    refresh_sums();
    return n_moves > 0;
  }

  void apply_moves(uint32_t first, uint32_t last) {
    Vector<Change> changes(2 * std::min<int64_t>(assignment_.grain, weights_.size()) + 1);
    for (int64_t chunk = 0; chunk < assignment_.n_chunks; ++chunk) {
      const int64_t top = chunk * assignment_.grain;
      size_t count = 0;
      for (const Move& move : span(moves_).subspan(top, n_moves_[chunk])) {
        const int64_t i = top + move.place;
        const double weight = weights_[i];
        changes[count] = {i, &sums_[counted_[i]], weight};
        count += (counted_[i] - first < last - first) & (weight > 0);
        changes[count] = {i, &sums_[std::max(move.from, 0)], -weight};
        count += (move.from - first < last - first) & (weight > 0);
      }
      space_.apply(span(changes).first(count));
      if (count > 64) monitor_.checkpoint();
    }
  }

  // Sums anew the clusters that have lost nearly all their weight or their spread.
  void refresh_sums() {
    Vector<uint8_t> is_worn(k_, 0);
    bool needs_pass = false;
    for (int32_t c = 0; c < k_; ++c) {
      ClusterSums& sums = sums_[c];
      if (sums.peak_weight <= 1e6 * sums.weight && sums.peak_squares <= 1e6 * sums.squares &&
          (sums.count > 0 || sums.peak_weight == 0)) {
        continue;
      }
      needs_pass |= (is_worn[c] = sums.count > 0);
      sums = {.anchor = sums.anchor, .offsets = sums.offsets, .has_changed = true};
      std::fill_n(sums.offsets, width_, 0);
    }
    for (int64_t i = 0; needs_pass && i < std::ssize(weights_); ++i) {
      if (is_worn[counted_[i]] && weights_[i] > 0) add(i, counted_[i], weights_[i]);
    }
  }

  void add(int64_t row, int32_t c, double weight) {
    const Change change{row, &sums_[c], weight};
    space_.apply({&change, 1});
  }

  bool fill_empty_clusters() {
    const auto is_empty = [](const ClusterSums& sums) { return sums.count == 0; };
    auto empty = std::ranges::find_if(sums_, is_empty);
    if (empty == sums_.end()) return false;
    Vector<std::pair<double, int64_t>> farthest(weights_.size());
    parallel_for(monitor_, farthest.size(), kBatchRows, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        farthest[i] = {weights_[i] > 0 ? space_.squared_distance_to(i, counted_[i]) : 0, -i};
      }
    });
    // Of the rows that are passed over, each is the last of another cluster.
    const auto end = farthest.begin() + std::min<size_t>(k_, farthest.size());
    std::partial_sort(farthest.begin(), end, farthest.end(), std::greater{});
    bool has_moved = false;
    for (auto next = farthest.begin(); next < end && next->first > 0 && empty < sums_.end(); ++next) {
      const int64_t i = -next->second;
      if (sums_[counted_[i]].count < 2) continue;
      add(i, counted_[i], -weights_[i]);
      assignment_.move(i, counted_[i] = empty - sums_.begin());
      add(i, counted_[i], weights_[i]);
      empty = std::find_if(empty, sums_.end(), is_empty);
      has_moved = true;
    }
    refresh_sums();
    return has_moved;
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

  // The weighted squared distances of a cluster's rows to a point.
  double cost_at(const ClusterSums& sums, const double* point) const {
    const double rest = sum_over(DenseRow<double>{point, width_}, [&](int64_t j) {
      const double offset = point[j] - sums.anchor[j];
      return offset * (sums.weight * offset - 2 * sums.offsets[j]);
    });
    return sums.count > 0 ? std::max(sums.squares + rest, 0.0) : 0;
  }

  double inertia() {
    for_clusters([&](int32_t c) {
      if (sums_[c].has_changed || drifts_[c] > 0) {
        inertias_[c] = cost_at(sums_[c], &centers_[c * width_]);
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
    for (const ClusterSums& sums : sums_) cost += cost_at(sums, center.data());
    return cost / weight / width_;
  }

  Space& space_;
  const span<const double> weights_;
  Monitor& monitor_;
  const int64_t width_;
  const int32_t k_;
  Vector<double> centers_, drifts_, inertias_;
  Assignment assignment_;
  Vector<int32_t> counted_;  // the cluster whose sums hold each row
  Vector<Move> moves_;       // by chunk
  Vector<int64_t> n_moves_;
  std::vector<ClusterSums> sums_;
  Vector<double> storage_;
};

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
    auto seeds = seed_centers(*space, weights, k, options.n_trials,
                              hash_integer(run, options.seed), monitor);
    Clustering found = Lloyd(*space, weights, std::move(seeds), monitor).run(options);
    if (run == 0 || found.history.back() < best.history.back()) best = std::move(found);
  }
  return best;
}

}  // namespace pyminer::cluster

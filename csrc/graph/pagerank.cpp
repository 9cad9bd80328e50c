#include "graph/pagerank.hpp"

#include <cmath>
#include <limits>
#include <ranges>

#include "common/parallel.hpp"
#include "graph/anderson.hpp"

namespace pyminer::graph {
namespace {

constexpr int64_t kNodeCost = 8;          // in edges
constexpr int64_t kSerialCost = 400'000;  // below it, a sweep is too short to share
constexpr double kSlowRate = 0.15;        // sweeps that shrink the error more need no acceleration
constexpr double kRounding = 16 * std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <bool kWeighted>
inline double pull(const AdjacencyView& rows, int64_t node, const double* values) {
  const int32_t* from = rows.values.data();
  const double* weights = rows.weights.data();
  const auto term = [=](int64_t at) {
    return kWeighted ? weights[at] * values[from[at]] : values[from[at]];
  };
  int64_t at = rows.offsets[node];
  const int64_t end = rows.offsets[node + 1];
  double a = 0, b = 0, c = 0, d = 0;
  for (; at + 4 <= end; at += 4) {
    a += term(at), b += term(at + 1), c += term(at + 2), d += term(at + 3);
  }
  for (; at < end; ++at) a += term(at);
  return (a + b) + (c + d);
}

// The total rank, the part on dead ends, and the L1 change of the other nodes.
struct Totals {
  double all = 0, dead = 0, change = 0;
};

class Solver {
 public:
  Solver(const RankProblem& problem, AdjacencyView incoming, const Spread& spread, Monitor& monitor)
      : problem_(problem), incoming_(incoming), spread_(spread), monitor_(monitor) {
    require(std::ssize(problem.loop_weights) == n_ && n_ > 0 && (spread || incoming.size() == n_) &&
                (problem.teleport.empty() || std::ssize(problem.teleport) == n_),
            "each node needs its weights");
    monitor.require_memory((48.0 + Anderson::kBytesPerValue) * n_, "PageRank's scores",
                           "Raise memory_limit.");
    cut_chunks();
    start();
  }

  Ranking solve() {
    const double floor = d_ < 1 ? kRounding / (1 - d_) : kRounding / 4;
    const double goal = std::max(d_ < 1 ? problem_.tol : problem_.tol / 1000, 2 * floor);
    double error = kInfinity, allowed = kInfinity;
    bool may_accelerate = d_ < 1;
    int64_t n_sweeps = 0;
    monitor_.expect(0);
    while (true) {
      const double jumping = jumping_rank(), previous = error;
      sweep(jumping);
      ++n_sweeps;
      const Totals totals = add_totals();
      const double residual = d_ * totals.change + std::abs(jumping_rank() - jumping);
      error = residual / std::abs(totals.all) / (d_ < 1 ? 1 - d_ : 1) + floor;
      if (error <= goal) error += clip_negatives();
      if (error <= goal || n_sweeps >= problem_.max_sweeps) break;
      // Plain sweeps shrink the error by d or better. Acceleration ends if it falls far behind.
      allowed = std::min(allowed * std::sqrt(d_), 1000 * error);
      if (anderson_ && !(error <= allowed && totals.all > 1e-3)) {
        anderson_.reset();
        may_accelerate = false;
        start();
        continue;
      }
      if (anderson_) extrapolate();
      // A pass over distant edges costs far more than the acceleration.
      if (may_accelerate && !anderson_ && (spread_ || error > kSlowRate * previous)) {
        anderson_.emplace(n_, n_chunks());
      }
    }
    const bool converged = error <= goal;
    if (!converged) error += clip_negatives();
    const double total = add_totals().all;
    for (double& score : x_) score /= total;
    return {std::move(x_), d_ < 1 ? error : kInfinity, n_sweeps, converged};
  }

 private:
  int64_t n_chunks() const { return std::ssize(cuts_) - 1; }

  void cut_chunks() {
    const auto cost = [&](int64_t node) {
      return kNodeCost * node + (spread_ ? 0 : incoming_.offsets[node] - incoming_.offsets[0]);
    };
    const int64_t step = std::clamp<int64_t>(cost(n_) / 1024, 1 << 14, 1 << 17);
    while (cuts_.back() < n_) {
      const int64_t limit = cost(cuts_.back()) + step;
      const auto ends = std::views::iota(cuts_.back() + 1, n_);
      cuts_.push_back(
          cuts_.back() + 1 +
          (std::ranges::partition_point(ends, [&](int64_t end) { return cost(end) < limit; }) -
           ends.begin()));
    }
    const bool is_jacobi = spread_ || d_ == 1;
    is_serial_ = cost(n_) < kSerialCost;
    is_in_place_ = is_serial_ && !is_jacobi;
    wave_ = is_jacobi ? n_chunks() : std::max<int64_t>(n_chunks() / 24, 8);
    totals_.resize(n_chunks());
    changes_.resize(monitor_.n_threads());
    most_nodes_ = std::min(step / kNodeCost + 1, n_);
  }

  template <class Body>
  void each_chunk(int64_t first, int64_t last, Body body) {
    parallel_for(monitor_, last - first, is_serial_ ? last : 1,
                 [&](int64_t at, int64_t end, int worker) {
                   for (int64_t chunk = first + at; chunk < first + end; ++chunk) {
                     body(chunk, cuts_[chunk], cuts_[chunk + 1], worker);
                   }
                 });
  }

  void start() {
    for (auto* values : {&x_, &shares_, &per_weight_, &stride_}) values->resize(n_);
    sums_.resize(spread_ ? n_ : 0);
    each_chunk(0, n_chunks(), [&](int64_t chunk, int64_t begin, int64_t end, int) {
      const double *out = problem_.out_weights.data(), *loops = problem_.loop_weights.data(),
                   d = d_;
      double *per_weight = per_weight_.data(), *stride = stride_.data();
      for (int64_t node = begin; node < end; ++node) {
        const double is_live = out[node] > 0;
        per_weight[node] = is_live / (out[node] + (1 - is_live));
        stride[node] = 1 / (1 - d * (loops[node] * per_weight[node]));
      }
      if (d == 1) std::fill(stride + begin, stride + end, 0.5);
      if (problem_.teleport.empty()) {
        std::fill(x_.data() + begin, x_.data() + end, 1.0 / n_);
      } else {
        std::copy_n(&problem_.teleport[begin], end - begin, &x_[begin]);
      }
      total_up(chunk);
      share_out(begin, end);
    });
  }

  void sweep(double jumping) {
    if (spread_) spread_(shares_, sums_);
    for (int64_t first = 0; first < n_chunks(); first += wave_) {
      const int64_t last = std::min(first + wave_, n_chunks());
      each_chunk(first, last, [&](int64_t chunk, int64_t begin, int64_t end, int worker) {
        changes_[worker].resize(most_nodes_);
        double* changes = changes_[worker].data();
        const AdjacencyView rows = incoming_;
        const double *shares = shares_.data(), *sums = sums_.data();
        const auto update_by = [&](auto sum) { update(begin, end, jumping, changes, sum); };
        if (spread_) {
          update_by([=](int64_t node) { return sums[node]; });
        } else if (rows.is_weighted()) {
          update_by([=](int64_t node) { return pull<true>(rows, node, shares); });
        } else {
          update_by([=](int64_t node) { return pull<false>(rows, node, shares); });
        }
        total_up(chunk);
        totals_[chunk].change =
            sum_over(0, end - begin, [=, live = &per_weight_[begin]](int64_t i) {
              return std::abs(changes[i]) * (live[i] > 0);
            });
        if (anderson_) anderson_->record(chunk, begin, {changes, changes + (end - begin)});
      });
      if (is_in_place_) continue;
      each_chunk(first, last,
                 [&](int64_t, int64_t begin, int64_t end, int) { share_out(begin, end); });
    }
  }

  template <class Sum>
  void update(int64_t begin, int64_t end, double jumping, double* changes, Sum sum) {
    const double uniform = 1.0 / n_, d = d_;
    const bool is_uniform = problem_.teleport.empty(), is_in_place = is_in_place_;
    const double *teleport = problem_.teleport.data(), *stride = stride_.data();
    const double* per_weight = per_weight_.data();
    double *x = x_.data(), *shares = shares_.data();
    for (int64_t node = begin; node < end; ++node) {
      const double landing = jumping * (is_uniform ? uniform : teleport[node]);
      const double change = (d * sum(node) + (landing - x[node])) * stride[node];
      changes[node - begin] = change;
      x[node] += change;
      if (is_in_place) shares[node] = x[node] * per_weight[node];
    }
  }

  void extrapolate() {
    anderson_->solve();
    each_chunk(0, n_chunks(), [&](int64_t chunk, int64_t begin, int64_t end, int) {
      anderson_->extrapolate(begin, span(x_).subspan(begin, end - begin));
      total_up(chunk);
      share_out(begin, end);
    });
  }

  // Acceleration can leave a score just below 0. Returns how far clipping can move the result.
  double clip_negatives() {
    const double before = add_totals().all;
    each_chunk(0, n_chunks(), [&](int64_t chunk, int64_t begin, int64_t end, int) {
      for (double& score : span(x_).subspan(begin, end - begin)) score = std::max(0.0, score);
      total_up(chunk);
      share_out(begin, end);
    });
    return add_totals().all / before - 1;
  }

  void share_out(int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) shares_[node] = x_[node] * per_weight_[node];
  }

  void total_up(int64_t chunk) {
    const double *x = x_.data(), *live = per_weight_.data();
    const int64_t begin = cuts_[chunk], end = cuts_[chunk + 1];
    totals_[chunk].all = sum_over(begin, end, [=](int64_t i) { return x[i]; });
    totals_[chunk].dead = sum_over(begin, end, [=](int64_t i) { return x[i] * (live[i] == 0); });
  }

  Totals add_totals() const {
    const auto sum = [&](double Totals::* part) {
      return sum_over(0, n_chunks(), [&](int64_t chunk) { return totals_[chunk].*part; });
    };
    return {sum(&Totals::all), sum(&Totals::dead), sum(&Totals::change)};
  }

  double jumping_rank() const {
    const Totals totals = add_totals();
    return (1 - d_) * totals.all + d_ * totals.dead;
  }

  const RankProblem problem_;
  const AdjacencyView incoming_;
  const Spread spread_;
  Monitor& monitor_;
  const int64_t n_ = problem_.out_weights.size();
  const double d_ = problem_.damping;

  std::vector<int64_t> cuts_{0};
  int64_t wave_, most_nodes_;
  bool is_serial_, is_in_place_;
  // A share is the rank that a node sends along each unit of weight. Its stride is how many times
  // its residual it moves: more than once where a loop feeds it back.
  Vector<double> x_, shares_, per_weight_, stride_, sums_;
  std::vector<Totals> totals_;
  PerWorker<Vector<double>> changes_;
  std::optional<Anderson> anderson_;
};

}  // namespace

Ranking rank_nodes(AdjacencyView incoming, const RankProblem& problem, Monitor& monitor) {
  return Solver(problem, incoming, nullptr, monitor).solve();
}

Ranking rank_nodes(const Spread& spread, const RankProblem& problem, Monitor& monitor) {
  return Solver(problem, {}, spread, monitor).solve();
}

Vector<double> multiply(AdjacencyView rows, span<const double> values, Monitor& monitor) {
  Vector<double> sums(rows.size());
  const int64_t grain = rows.size() / (std::ssize(rows.values) / kSerialCost + 1) + 1;
  parallel_for(monitor, rows.size(), grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      sums[row] = rows.is_weighted() ? pull<true>(rows, row, values.data())
                                     : pull<false>(rows, row, values.data());
    }
  });
  return sums;
}

}  // namespace pyminer::graph

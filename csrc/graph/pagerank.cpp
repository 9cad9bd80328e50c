#include "graph/pagerank.hpp"

#include <cmath>
#include <limits>
#include <ranges>

#include "common/parallel.hpp"
#include "graph/anderson.hpp"
#include "graph/pull.hpp"

namespace pyminer::graph {
namespace {

constexpr int64_t kNodeCost = 8;          // in edges
constexpr int64_t kSerialCost = 400'000;  // below it, a sweep is too short to share
constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The total rank, the part on dead ends, and the L1 change of the other nodes.
struct Totals {
  double all = 0, dead = 0, change = 0;
};

class Solver {
 public:
  Solver(const RankProblem& problem, AdjacencyView incoming, const Spread& spread, Monitor& monitor)
      : problem_(problem),
        incoming_(incoming),
        spread_(spread),
        monitor_(monitor),
        next_in_lane_(monitor.n_threads()) {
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
      const double jumping = jumping_rank();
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
      if (may_accelerate && !anderson_) anderson_.emplace(n_, n_chunks());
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

  // A worker takes the same chunks each time, whose data is in its cache, and then helps the
  // others.
  template <class Body>
  void each_chunk(int64_t first, int64_t last, Body body) {
    const int64_t n_lanes = is_serial_ ? 1 : std::min<int64_t>(monitor_.n_threads(), last - first);
    for (int64_t lane = 0; lane < n_lanes; ++lane) next_in_lane_[lane].store(first + lane);
    parallel_for(monitor_, n_lanes, 1, [&](int64_t, int64_t, int worker) {
      for (int64_t turn = 0; turn < n_lanes; ++turn) {
        auto& next = next_in_lane_[(worker + turn) % n_lanes];
        for (int64_t chunk; (chunk = next.fetch_add(n_lanes)) < last;) {
          body(chunk, cuts_[chunk], cuts_[chunk + 1], worker);
        }
      }
    });
  }

  void start() {
    for (auto* values : {&x_, &shares_, &per_weight_, &stride_}) values->resize(n_);
    sums_.resize(spread_ ? n_ : 0);
    order_.resize(spread_ || is_in_place_ ? 0 : n_);
    each_chunk(0, n_chunks(), [&](int64_t chunk, int64_t begin, int64_t end, int) {
      const double *out = problem_.out_weights.data(), *loops = problem_.loop_weights.data(),
                   d = d_;
      double *per_weight = per_weight_.data(), *stride = stride_.data();
      for (int64_t node = begin; node < end; ++node) {
        const double is_live = out[node] > 0;
        per_weight[node] = is_live / (out[node] + (1 - is_live));
        stride[node] = 1 / (1 - d * (loops[node] * per_weight[node]));
      }
      if (!order_.empty())
        order_by_length(incoming_, begin, span(order_).subspan(begin, end - begin));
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
        if (spread_) {
          update(begin, end, jumping, &sums_[begin], changes);
        } else if (!is_in_place_) {
          const auto order = span(order_).subspan(begin, end - begin);
          pull_in_order(incoming_, begin, order, shares_.data(), changes);
          update(begin, end, jumping, changes, changes);
        } else if (incoming_.is_weighted()) {
          update_in_place<true>(begin, end, jumping, changes);
        } else {
          update_in_place<false>(begin, end, jumping, changes);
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

  // Returns the function from a node and the shares that it pulls to the change of its rank.
  auto change_rule(double jumping) const {
    return
        [=, d = d_, uniform = jumping / n_, is_uniform = problem_.teleport.empty(), x = x_.data(),
         teleport = problem_.teleport.data(), stride = stride_.data()](int64_t node, double sum) {
          return (d * sum + ((is_uniform ? uniform : jumping * teleport[node]) - x[node])) *
                 stride[node];
        };
  }

  // Not inlined, so that the loop keeps its values in registers.
  template <bool kWeighted>
  [[gnu::noinline]] void update_in_place(int64_t begin, int64_t end, double jumping,
                                         double* changes) {
    const AdjacencyView rows = incoming_;
    const auto change_of = change_rule(jumping);
    const double* per_weight = per_weight_.data();
    double *x = x_.data(), *shares = shares_.data();
    for (int64_t node = begin; node < end; ++node) {
      const double change = change_of(node, pull<kWeighted>(rows, node, shares));
      changes[node - begin] = change;
      x[node] += change;
      shares[node] = x[node] * per_weight[node];
    }
  }

  void update(int64_t begin, int64_t end, double jumping, const double* sums, double* changes) {
    const auto change_of = change_rule(jumping);
    for (int64_t node = begin; node < end; ++node)
      changes[node - begin] = change_of(node, sums[node - begin]);
    for (int64_t node = begin; node < end; ++node) x_[node] += changes[node - begin];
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
  Vector<uint16_t> order_;  // of the nodes within each chunk
  std::vector<Padded<Totals>> totals_;
  PerWorker<std::atomic<int64_t>> next_in_lane_;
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

}  // namespace pyminer::graph

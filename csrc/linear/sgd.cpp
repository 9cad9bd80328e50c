#include "linear/sgd.hpp"

#include <array>
#include <numeric>

#include "common/independent.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"
#include "linear/loss.hpp"

namespace pyminer::linear {
namespace {

// Long runs are shared by two copies of the iterate, which take steps twice as long and are then
// averaged. More copies would lose more progress in the average than their threads gain.
constexpr int kShards = 2;

// The learning rates at one moment.
class Schedule {
 public:
  Schedule(span<const double> clock, const Task& task, bool centres)
      : n_rows_(clock[kRows]),
        centring_(centres && task.fit_intercept && n_rows_ > 1 ? 1 / n_rows_ : 0) {
    const double length = clock[kEntries] / n_rows_ + 1;
    const double n_steps = clock[kSteps] + clock[kEarlierRows];
    penalty = 1 / (clock[kCost] * (1 + clock[kEarlierRows] / n_rows_));
    floor_ = penalty * (n_steps + 1);
    caution_ = length * (task.logistic ? 0.25 : 1);
    ageing_ = n_steps / (n_rows_ * length * 4);
    intercept_rate = task.fit_intercept ? 1 / (caution_ * std::sqrt(1 + ageing_ * n_rows_)) : 0;
  }

  void set(double* columns, int64_t width, int64_t at) const {
    const double sum = columns[kSum * width + at], count = columns[kCount * width + at];
    const double squares = columns[kSquares * width + at], centre = sum * centring_;
    const double spread = at_least(squares - sum * centre, 1e-14 * squares) / at_least(count, 1);
    columns[kCentre * width + at] = centre;
    columns[kRate * width + at] = 1 / (floor_ + caution_ * spread * std::sqrt(1 + ageing_ * count));
  }

  double penalty, intercept_rate;  // the penalty is that of one step

 private:
  double n_rows_, centring_, floor_, caution_, ageing_;
};

class Stepper {
 public:
  Stepper(const Examples& examples, const Task& task, const SgdState& state)
      : width(examples.shape.n_columns),
        n_problems(std::ssize(state.intercepts)),
        task_(task),
        state_(state),
        is_dense_(
            std::visit([](const auto& x) { return decltype(x[0])::kDense; }, examples.matrix)),
        rates_(state.columns.data() + kRate * width),
        centres_(state.columns.data() + kCentre * width) {
    require(state.clock.size() == kClockFields &&
                std::ssize(state.columns) == kColumnFields * width &&
                std::ssize(state.iterates) == n_problems * (width + 1) &&
                std::ssize(state.weights) == n_problems * width,
            "the state does not match the number of features");
  }

  double* iterate(int64_t problem) const { return &state_.iterates[problem * (width + 1)]; }

  template <class Row>
  double score(const Row& row, const double* coefficients) const {
    return dot(row, coefficients) + coefficients[width];
  }

  // Sets the rates of these columns.
  template <class Row>
  void refresh(const Row& row) {
    const Schedule schedule(state_.clock, task_, is_dense_);
    double* const columns = state_.columns.data();
    const int64_t n = width;
    PYMINER_INDEPENDENT_ITERATIONS
    for (int64_t at = 0; at < row.size; ++at) schedule.set(columns, n, row.column(at));
    intercept_rate_ = schedule.intercept_rate;
    penalty_ = schedule.penalty;
  }

  void refresh_all() { refresh(DenseRow<double>{nullptr, width}); }

  Terms terms(double margin) const {
    if (task_.logistic) return Logistic{}(margin);
    return {at_least(1 - margin, 0), 0, select(margin < 1, 1, 0), 0, 0};
  }

  // Returns how far a step of length 1 moves the row's own score.
  template <class Row>
  double move(const Row& row, double length, double* __restrict weights, double& intercept) const {
    const double* __restrict rates = rates_;
    const double* __restrict centres = centres_;
    double reach = intercept_rate_, shift = intercept_rate_;
    if constexpr (Row::kDense) {
      const auto step = [&](int64_t at) { return rates[at] * (row.values[at] - centres[at]); };
      for (int64_t at = 0; at < row.size; ++at) weights[at] += length * step(at);
      reach += sum_over(row, [&](int64_t at) { return step(at) * (row.values[at] - centres[at]); });
      // The intercept is kept for rows that are not centred.
      shift -= sum_over(row, [&](int64_t at) { return step(at) * centres[at]; });
    } else {
      reach += sum_over(row, [&](int64_t at) {
        const double value = row.values[at], step = rates[row.columns[at]] * value;
        weights[row.columns[at]] += length * step;
        return step * value;
      });
    }
    intercept += length * shift;
    return reach;
  }

  // Takes a step, and takes back what would leave the row far beyond the margin, which is rare.
  // Returns the signed length that remains.
  template <class Row>
  double step(const Row& row, double sign, double length, double margin, double* iterate) const {
    const double reach = move(row, sign * length, iterate, iterate[width]);
    const double room = task_.logistic ? at_least(-margin, 0) + 2 : 2 - margin;
    if (!(length * reach > room)) return sign * length;
    move(row, sign * (room / reach - length), iterate, iterate[width]);
    return sign * room / reach;
  }

  // So many steps that settling, which touches every column, costs little beside them.
  double run_length() const {
    return 8 + 16 * width / (state_.clock[kEntries] / state_.clock[kRows] + 1);
  }

  // The weight of the newest iterate in the average. Old ones fade polynomially.
  double newest_share() const { return 4 / (state_.clock[kAveraged] + 4); }

  void settle() {
    const double penalty = penalty_ * std::exchange(state_.clock[kUnsettled], 0);
    const double share = newest_share();
    state_.clock[kAveraged] += 1;
    const DenseRow<double> centres{centres_, is_dense_ ? width : 0};
    for (int64_t problem = 0; problem < n_problems; ++problem) {
      double* __restrict now = iterate(problem);
      double* __restrict average = state_.weights.data() + problem * width;
      const double before = dot(centres, now);
      for (int64_t at = 0; at < width; ++at) {
        now[at] /= 1 + penalty * rates_[at];
        average[at] += share * (now[at] - average[at]);
      }
      now[width] += before - dot(centres, now);
      state_.intercepts[problem] += share * (now[width] - state_.intercepts[problem]);
    }
  }

  const int64_t width, n_problems;

 private:
  const Task task_;
  const SgdState& state_;
  const bool is_dense_;
  const double *const rates_, *const centres_;
  double intercept_rate_ = 0, penalty_ = 0;
};

// One step for a mini-batch. Rows that pull the same way would overshoot together, so the sum of
// their steps is shortened by the batch's curvature along it.
class BatchStep {
 public:
  BatchStep(const Stepper& stepper, double curvature) : stepper_(stepper), curvature_(curvature) {}

  void add(int64_t row, double weight, double length) { members_.push_back({row, weight, length}); }

  template <class View>
  void take(const View& x, double* iterate) {
    direction_.resize(stepper_.width + 1, 0);
    for (const Member& member : members_) {
      if (member.length)
        stepper_.move(x[member.row], member.length, &direction_[0], direction_.back());
    }
    double gain = 0, bend = 0;
    for (const Member& member : members_) {
      const double shift = stepper_.score(x[member.row], direction_.data());
      gain += member.length * shift;
      bend += curvature_ * member.weight * shift * shift;
    }
    const double share = gain > 0 ? gain / (gain + bend) : 0;
    const auto apply = [&](int64_t at) { iterate[at] += share * std::exchange(direction_[at], 0); };
    for (const Member& member : members_) {
      const auto row = x[member.row];
      for (int64_t at = 0; at < row.size; ++at) apply(row.column(at));
      if (row.kDense) break;
    }
    apply(stepper_.width);
    members_.clear();
  }

  int64_t size() const { return std::ssize(members_); }

 private:
  struct Member {
    int64_t row;
    double weight, length;
  };
  const Stepper& stepper_;
  const double curvature_;
  Vector<double> direction_;
  std::vector<Member> members_;
};

}  // namespace

double sgd_epoch(const Examples& examples, const Task& task, const SgdState& state,
                 int64_t batch_size, uint64_t seed, Monitor& monitor) {
  Stepper stepper(examples, task, state);
  require(stepper.n_problems == 1 && batch_size > 0, "an epoch serves one problem");
  const span<double> clock = state.clock;
  const int64_t n_rows = examples.shape.n_rows, size = stepper.width + 1;
  Vector<int64_t> order(n_rows);
  std::iota(order.begin(), order.end(), 0);
  Random(seed, uint64_t(clock[kSteps])).shuffle(span(order));

  // Few rows get several runs all the same, as long as that leaves the time linear.
  const double wanted = std::clamp(n_rows / 16.0, stepper.run_length() / 16, stepper.run_length());
  batch_size = std::min(batch_size, n_rows);
  const int64_t run_length = batch_size * int64_t(wanted / batch_size + 1);
  const bool is_long = run_length >= examples.shape.rows_with(1 << 17) && n_rows >= 8 * run_length;
  const int n_shards = is_long ? kShards : 1;
  const double per_cost = n_shards * clock[kRows] / clock[kCost];
  struct alignas(128) Shard {
    BatchStep batch;
    Vector<double> iterate = {};
    double loss = 0;
  };
  std::vector<Shard> shards(n_shards, {BatchStep(stepper, task.logistic ? 0.25 : 0.5)});

  const auto expect = [&](int64_t i) {
    return std::array<const void*, 2>{&examples.classes[i], &examples.costs[i]};
  };
  // `rows` goes on beyond the n to visit, for prefetching.
  const auto run = [&](Shard& shard, span<const int64_t> rows, int64_t n, double* iterate) {
    const auto visit_all = [&](const auto& x) {
      visit_in_order(x, rows, n, expect, [&](int64_t i, const auto& row) {
        const double sign = task.sign(examples.classes[i]), cost = examples.costs[i];
        const double margin = sign * stepper.score(row, iterate), weight = cost * per_cost;
        const Terms terms = stepper.terms(margin);
        shard.loss += cost * terms.loss + 0 * margin;
        if (batch_size > 1) {
          shard.batch.add(i, weight, sign * weight * terms.pull);
          if (shard.batch.size() == batch_size || i == rows[n - 1]) shard.batch.take(x, iterate);
        } else if (weight * terms.pull > 0) {
          stepper.step(row, sign, weight * terms.pull, margin, iterate);
        }
      });
    };
    std::visit(visit_all, examples.matrix);
  };

  double* const iterate = stepper.iterate(0);
  double refreshed = -1;
  for (int64_t start = 0, n_runs = 0; start < n_rows; start += n_shards * run_length, ++n_runs) {
    if (run_length > 256 || n_runs % 16 == 0) monitor.checkpoint();
    if (clock[kSteps] > 1.03 * refreshed) {
      stepper.refresh_all();
      refreshed = clock[kSteps];
    }
    const int64_t n = std::min(n_shards * run_length, n_rows - start);
    if (n_shards == 1) {
      run(shards[0], span(order).subspan(start), n, iterate);
    } else {
      parallel_for(monitor, kShards, 1, [&](int64_t at, int64_t, int) {
        const int64_t first = n * at / kShards, last = n * (at + 1) / kShards;
        shards[at].iterate.resize(size);
        std::copy_n(iterate, size, shards[at].iterate.begin());
        run(shards[at], span(order).subspan(start + first), last - first,
            shards[at].iterate.data());
      });
      for (int64_t at = 0; at < size; ++at) {
        iterate[at] = (shards[0].iterate[at] + shards[1].iterate[at]) / kShards;
      }
    }
    clock[kSteps] += clock[kUnsettled] = n;
    stepper.settle();
  }
  return shards[0].loss + (n_shards > 1 ? shards[1].loss : 0);
}

void sgd_online(const Examples& examples, const Task& task, const SgdState& state,
                Monitor& monitor) {
  Stepper stepper(examples, task, state);
  const span<double> clock = state.clock;
  const int64_t width = stepper.width;
  const auto learn = [&](const auto& row, int32_t of_class, double cost) {
    double* const columns = state.columns.data();
    double n_entries = 0;
    for (int64_t at = 0; at < row.size; ++at) {
      const double value = row.values[at], is_entry = value != 0;
      columns[kSum * width + row.column(at)] += value;
      columns[kSquares * width + row.column(at)] += value * value;
      columns[kCount * width + row.column(at)] += is_entry;
      n_entries += is_entry;
    }
    clock[kRows] += 1;
    clock[kEntries] += n_entries;
    clock[kCost] += cost;
    stepper.refresh(row);
    const double weight = cost * clock[kRows] / clock[kCost], share = stepper.newest_share();
    for (int64_t problem = 0; problem < stepper.n_problems; ++problem) {
      double* const iterate = stepper.iterate(problem);
      const double sign = of_class == task.positive + problem ? 1 : -1;
      const double margin = sign * stepper.score(row, iterate);
      const double wanted = weight * stepper.terms(margin).pull;
      if (!(wanted > 0)) continue;
      const double length = stepper.step(row, sign, wanted, margin, iterate);
      // The average follows at once, so that a prediction reflects the last row.
      stepper.move(row, share * length, &state.weights[problem * width], state.intercepts[problem]);
    }
    clock[kSteps] += 1;
    if (++clock[kUnsettled] >= stepper.run_length()) {
      stepper.refresh_all();
      stepper.settle();
    }
  };
  const auto learn_all = [&](const auto& x) {
    for (int64_t i = 0; i < x.n_rows; ++i) {
      if (i % 64 == 63) monitor.checkpoint();
      if (examples.costs[i] > 0) learn(x[i], examples.classes[i], examples.costs[i]);
    }
  };
  std::visit(learn_all, examples.matrix);
}

}  // namespace pyminer::linear

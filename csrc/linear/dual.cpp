#include "linear/dual.hpp"

#include <array>
#include <numeric>

#include "common/parallel.hpp"
#include "linear/loss.hpp"

namespace pyminer::linear {

DualDescent::DualDescent(const Examples& examples, const Task& task, span<const double> carries,
                         uint64_t seed, Monitor& monitor)
    : examples_(examples),
      task_(task),
      random_(seed),
      rows_(examples.shape.n_rows),
      coefficients_(examples.shape.n_columns + 1, 0),
      carries_(carries.begin(), carries.end()),
      centres_(carries.size(), 0) {
  const Shape& shape = examples.shape;
  require(carries.empty() || std::ssize(carries) == shape.n_columns, "a column has no carry");
  parallel_for(monitor, shape.n_rows, shape.rows_with(1 << 18), [&](auto begin, auto end, int) {
    const auto prepare = [&](const auto& x) {
      for (int64_t i = begin; i < end; ++i) {
        rows_[i] = {0, task.sign(examples.classes[i]) * examples.costs[i], squared_norm(x[i])};
      }
    };
    std::visit(prepare, examples.matrix);
  });
  if (task.fit_intercept) {
    // Small beside a row's own curvature, yet enough for all rows together to move the intercept.
    double norms = 0, costs = 0;
    for (const RowState& row : rows_) {
      norms += row.squared_norm;
      costs += std::abs(row.signed_cost);
    }
    penalty_ = 0.02 * norms / shape.n_rows + 8 / costs;
  }
  restore();
}

void DualDescent::restore() {
  active_.clear();
  for (int64_t i = 0; i < std::ssize(rows_); ++i) {
    if (rows_[i].signed_cost != 0) active_.push_back(i);
  }
  firm_slack_ = INFINITY;
}

double DualDescent::run_epoch(double goal, Monitor& monitor) {
  double gap = 0;
  for (size_t n_visits = 0; n_visits < rows_.size() * 3 / 4 + 1;) {
    n_visits += active_.size() + 1;
    gap = sweep(monitor);
    if (!(gap > goal)) break;
  }
  return gap;
}

double DualDescent::sweep(Monitor& monitor) {
  double* const weights = coefficients_.data();
  for (size_t at = 0; at < carries_.size(); ++at) {
    const double moved = weights[at] - std::exchange(centres_[at], weights[at]);
    weights[at] += carries_[at] * moved;
  }
  double intercept = coefficients_.back() + penalty_ * imbalance_, imbalance = imbalance_;
  double gap = 0, worst = 0;
  const double penalty = penalty_, firm_slack = firm_slack_;
  const bool logistic = task_.logistic;
  random_.shuffle(span(active_));
  const size_t n_active = active_.size(), stretch = examples_.shape.rows_with(1 << 21) + 16;
  size_t n_kept = 0;
  const auto expect = [&](int64_t i) { return std::array<const void*, 1>{&rows_[i]}; };
  const auto visit = [&](int64_t i, const auto& row) {
    RowState& state = rows_[i];
    const double cost = std::abs(state.signed_cost), old = state.pull;
    const double margin = std::copysign(1.0, state.signed_cost) * (dot(row, weights) + intercept);
    const double stiffness = cost * (state.squared_norm + penalty);
    double pull;
    active_[n_kept] = i;
    if (logistic) {
      // A Newton step with the entropy's least curvature on the way, so it never overshoots.
      const double wanted = Logistic{}(margin).pull;
      const double middle = std::clamp(0.5, std::min(old, wanted), std::max(old, wanted));
      const double spread = middle * (1 - middle) + 1e-300;
      gap += cost * (wanted - old) * (wanted - old) / (2 * spread);
      pull = old + (wanted - old) / (1 + stiffness * spread);
      ++n_kept;
    } else {
      const double slack = 1 - margin;
      const bool rests = ((old == 0) & (slack < 0)) | ((old == 1) & (slack > 0));
      n_kept += !(rests & (std::abs(slack) > firm_slack));
      if (rests) return;
      gap += cost * (at_least(slack, 0) - old * slack);
      worst = std::max(worst, std::abs(slack));
      pull = clip_to_unit(old + slack / (stiffness + 1e-300));
    }
    const double change = (pull - old) * state.signed_cost;
    state.pull = pull;
    add_scaled(row, change, weights);
    intercept += penalty * change;
    imbalance += change;
  };
  for (size_t start = 0; start < n_active; start += stretch) {
    monitor.checkpoint();
    const auto order = span(active_).subspan(start, std::min(stretch, n_active - start));
    std::visit([&](const auto& x) { visit_in_order(x, order, order.size(), expect, visit); },
               examples_.matrix);
  }
  active_.resize(n_kept);
  coefficients_.back() = intercept;
  imbalance_ = imbalance;
  firm_slack_ = 0.5 * worst;
  return gap;
}

double DualDescent::objective() const {
  const DenseRow<double> weights{coefficients_.data(), examples_.shape.n_columns};
  const double terms = with_loss(task_.logistic, 1, [&](const auto loss) {
    return sum_over(DenseRow<double>{nullptr, std::ssize(rows_)}, [&](int64_t i) {
      return std::abs(rows_[i].signed_cost) * loss.dual(rows_[i].pull);
    });
  });
  double squares = squared_norm(weights);
  for (size_t at = 0; at < carries_.size(); ++at)
    squares -= carries_[at] * weights.values[at] * weights.values[at];
  return terms - squares / 2;
}

Vector<double> DualDescent::pulls() const {
  Vector<double> pulls(rows_.size());
  std::ranges::transform(rows_, pulls.begin(), &RowState::pull);
  return pulls;
}

}  // namespace pyminer::linear

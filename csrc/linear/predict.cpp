#include "linear/predict.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace pyminer::linear {

std::optional<Vector<double>> scores(const MatrixView& matrix, span<const double> weights,
                                     span<const double> intercepts, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const int64_t n_models = std::ssize(intercepts);
  require(n_models > 0 && std::ssize(weights) == n_models * shape.n_columns,
          "coef_ and intercept_ do not match the number of features");
  monitor.require_memory(8.0 * shape.n_rows * n_models, "The scores", "Pass fewer rows at a time.");
  Vector<double> found(shape.n_rows * n_models);
  std::atomic<bool> finite{true};
  const int64_t grain = shape.rows_with((1 << 18) / n_models);
  parallel_for(monitor, shape.n_rows, grain, [&](int64_t begin, int64_t end, int) {
    const auto score = [&](const auto& x) {
      double poison = 0;
      for (int64_t i = begin; i < end; ++i) {
        for (int64_t model = 0; model < n_models; ++model) {
          const double value = dot(x[i], weights.data() + model * x.n_columns) + intercepts[model];
          found[i * n_models + model] = value;
          poison += 0 * value;
        }
      }
      if (poison != 0) finite = false;
    };
    std::visit(score, matrix);
  });
  return finite ? std::optional(std::move(found)) : std::nullopt;
}

Vector<int64_t> best_classes(span<const double> scores, int64_t n_models) {
  require(n_models > 0, "there is no model");
  Vector<int64_t> best(scores.size() / n_models);
  for (size_t i = 0; i < best.size(); ++i) {
    const auto row = scores.subspan(i * n_models, n_models);
    best[i] = n_models == 1 ? row[0] > 0 : std::ranges::max_element(row) - row.begin();
  }
  return best;
}

Vector<double> probabilities(span<const double> scores, int64_t n_models) {
  require(n_models > 0 && scores.size() % n_models == 0, "the scores do not match the models");
  Vector<double> found(scores.size() * (n_models == 1 ? 2 : 1));
  if (n_models == 1) {
    for (size_t i = 0; i < scores.size(); ++i) {
      const double tail = std::exp(-std::abs(scores[i]));
      found[2 * i + (scores[i] > 0)] = 1 / (1 + tail);
      found[2 * i + !(scores[i] > 0)] = tail / (1 + tail);
    }
    return found;
  }
  for (size_t start = 0; start < scores.size(); start += n_models) {
    const auto row = scores.subspan(start, n_models);
    // Each sigmoid is divided by e^shift, or all could round to zero.
    const double shift = std::min(std::ranges::max(row), 0.0), scale = std::exp(shift);
    double total = 0;
    for (int64_t at = 0; at < n_models; ++at) {
      total += found[start + at] = 1 / (scale + std::exp(shift - row[at]));
    }
    for (int64_t at = 0; at < n_models; ++at) found[start + at] /= total;
  }
  return found;
}

}  // namespace pyminer::linear

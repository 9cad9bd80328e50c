#include "linear/batch.hpp"

#include <optional>

#include "common/hash.hpp"
#include "common/independent.hpp"
#include "common/parallel.hpp"
#include "linear/hessian.hpp"
#include "linear/loss.hpp"

namespace pyminer::linear {
namespace {

// Rows go through each stage in groups, so that the stages between the dot products and the sums
// are vector code, and are compiled once for all kinds of matrix.
constexpr int kGroup = 32;
using PerRow = double[kGroup];

// Adds up what body(begin, end, sums) leaves in zeroed vectors, in an order that the threads do not
// affect. There are only as many vectors as the work repays.
template <class Body>
Vector<double> sum_chunks(int64_t n_rows, int64_t size, double work, Monitor& monitor, Body body) {
  const double repaid = std::min(work / (24.0 * size + 50'000), 2 + (1 << 23) / double(size));
  const int64_t n_chunks = std::bit_floor(uint64_t(std::clamp(repaid, 1.0, 64.0)));
  const int64_t stride = (size + 15) / 16 * 16;
  monitor.require_memory(8.0 * stride * n_chunks, "A pass over the rows", "Use fewer features.");
  Vector<double> parts(stride * n_chunks);
  parallel_for(monitor, n_chunks, 1, [&](int64_t chunk, int64_t, int) {
    double* sums = parts.data() + chunk * stride;
    std::fill_n(sums, size, 0);
    body(n_rows * chunk / n_chunks, n_rows * (chunk + 1) / n_chunks, sums);
  });
  parallel_for(monitor, size, 1 << 13, [&](int64_t begin, int64_t end, int) {
    for (int64_t chunk = 1; chunk < n_chunks; ++chunk) {
      for (int64_t at = begin; at < end; ++at) parts[at] += parts[chunk * stride + at];
    }
  });
  parts.resize(size);
  return parts;
}

bool is_sampled(int64_t row, double rate) { return int64_t(row * kGolden >> 11) < rate * 0x1p53; }

// Places beyond `size` have no cost.
class Group {
 public:
  Group(const Examples& examples, const Task& task)
      : examples_(examples), task_(task), prefetches_(examples.shape.n_entries > 1 << 21) {}

  // Takes the next rows of a sample, and says whether there were any.
  bool fill(int64_t& next, int64_t end, double rate = 1) {
    if (rate >= 1) {
      size = std::min<int64_t>(end - next, kGroup);
      for (int k = 0; k < kGroup; ++k) rows[k] = next + k;
      next += size;
    } else {
      for (size = 0; next < end && size < kGroup; size += is_sampled(next++, rate))
        rows[size] = next;
    }
    for (int k = 0; k < size; ++k) {
      signs[k] = task_.sign(examples_.classes[rows[k]]);
      costs[k] = examples_.costs[rows[k]];
    }
    std::fill(costs + size, costs + kGroup, 0);
    return size > 0;
  }

  void find_margins(span<const double> coefficients, double* margins) const {
    const auto find = [&](const auto& x) {
      for (int k = 0; k < size; ++k) {
        if (prefetches_)
          x[std::min(k + 6 < size ? rows[k + 6] : rows[k] + 6, x.n_rows - 1)].prefetch();
        margins[k] = signs[k] * (dot(x[rows[k]], coefficients.data()) + coefficients.back());
      }
    };
    std::visit(find, examples_.matrix);
  }

  // Adds factor * (x, 1) to `negatives` or `positives`, by the row's sign.
  void scatter(const double* factors, double* negatives, double* positives) const {
    int active[kGroup], n_active = 0;
    for (int k = 0; k < size; n_active += factors[k++] != 0) active[n_active] = k;
    double* const targets[] = {negatives, positives};
    const auto add = [&](const auto& x) {
      for (const int k : span(active, n_active)) {
        double* sums = targets[signs[k] > 0];
        add_scaled(x[rows[k]], factors[k], sums);
        sums[x.n_columns] += factors[k];
      }
    };
    std::visit(add, examples_.matrix);
  }

  int size = 0;
  int64_t rows[kGroup];
  PerRow signs = {}, costs;

 private:
  const Examples& examples_;
  const Task& task_;
  const bool prefetches_;
};

struct Totals {
  PerRow lanes[kScalars] = {};

  void add_dual(int k, double sign, double term) {
    lanes[kNegativeDual][k] += term * (0.5 - 0.5 * sign);
    lanes[kPositiveDual][k] += term * (0.5 + 0.5 * sign);
  }

  void store(double* scalars) const {
    for (int scalar = 0; scalar < kScalars; ++scalar) {
      for (const double lane : lanes[scalar]) scalars[scalar] += lane;
    }
  }
};

Vector<double> part_of(const Vector<double>& all, int64_t start, int64_t size) {
  Vector<double> part;
  append(part, span(all).subspan(start, size));
  return part;
}

}  // namespace

Sums measure(const Examples& examples, const Task& task, const Probe& probe, Monitor& monitor) {
  examples.require_coefficients(probe.coefficients);
  const Shape& shape = examples.shape;
  require(probe.pulls.empty() || std::ssize(probe.pulls) == shape.n_rows, "a pull is missing");
  std::optional<HessianLayout> layout;
  if (probe.rate > 0) layout.emplace(probe.block, shape);
  const bool has_drift = layout && layout->is_whole && !task.logistic;
  const int64_t width = probe.objective_only && !layout ? 0 : shape.n_columns + 1;
  const int64_t pulled = 8, extra = pulled + 2 * width;
  const int64_t hessian = (extra + (layout ? width : 0) + 7) / 8 * 8;
  const int64_t size = hessian + (layout ? layout->stride * layout->stride : 0);
  const double row_cost = 16 + (layout ? probe.rate * layout->row_cost : 0);
  const double work = 2.0 * shape.n_entries + row_cost * shape.n_rows;

  const auto all =
      sum_chunks(shape.n_rows, size, work, monitor, [&](auto next, auto end, double* sums) {
        std::optional<HessianSum> curvature;
        if (layout) curvature.emplace(*layout, sums + hessian, sums + extra);
        Group group(examples, task);
        Totals totals;
        PerRow margins = {}, given = {}, factors, drifts, weights;
        for (int64_t n_groups = 1; group.fill(next, end); ++n_groups) {
          if (n_groups % 16 == 0) monitor.checkpoint();
          group.find_margins(probe.coefficients, margins);
          with_loss(task.logistic, probe.smoothing, [&](const auto loss) {
            PerRow duals;
            for (int k = 0; k < kGroup; ++k) {
              const Terms terms = loss(margins[k]);
              const double cost = group.costs[k];
              // A margin that is not finite spoils the loss, on whichever side it is.
              totals.lanes[kLoss][k] += cost * terms.loss + 0 * margins[k];
              totals.lanes[kSmoothed][k] += cost * terms.smoothed;
              totals.lanes[kCurved][k] += select(cost > 0, clip_to_unit(4 * terms.curvature), 0);
              duals[k] = terms.dual;
              factors[k] = cost * terms.pull;
              weights[k] = cost * terms.curvature;
              drifts[k] =
                  select(terms.curvature > 0, group.signs[k] * cost * (terms.pull - 0.5), 0);
            }
            if (!probe.pulls.empty()) {
              std::copy_n(&probe.pulls[group.rows[0]], group.size, given);
              for (int k = 0; k < kGroup; ++k) {
                duals[k] = loss.dual(given[k]);
                factors[k] = group.costs[k] * given[k];
              }
            }
            for (int k = 0; k < kGroup; ++k)
              totals.add_dual(k, group.signs[k], group.costs[k] * duals[k]);
          });
          if (width) group.scatter(factors, sums + pulled, sums + pulled + width);
          if (has_drift) group.scatter(drifts, sums + extra, sums + extra);
          if (!layout) continue;
          int chosen[kGroup], n_chosen = 0;
          for (int k = 0; k < group.size; ++k) {
            chosen[n_chosen] = k;
            n_chosen += (weights[k] > 0) & is_sampled(group.rows[k], probe.rate);
          }
          for (const int k : span(chosen, n_chosen)) {
            curvature->add(examples.matrix, group.rows[k], weights[k] / probe.rate);
          }
        }
        totals.store(sums);
        if (layout) curvature->flush();
      });

  Sums sums{part_of(all, 0, kScalars), part_of(all, pulled, 2 * width), {}, {}};
  if (layout) {
    sums.extra = part_of(all, extra, width);
    sums.hessian.resize(layout->size * layout->size);
    layout->finish(&all[hessian], sums.hessian.data());
  }
  return sums;
}

Sums repair(const Examples& examples, const Task& task, const Probe& probe,
            span<const double> direction, Monitor& monitor) {
  examples.require_coefficients(probe.coefficients);
  examples.require_coefficients(direction);
  const Shape& shape = examples.shape;
  const int64_t width = shape.n_columns + 1, size = kScalars + 2 * width;
  const double work = probe.rate * (3.0 * shape.n_entries + 32.0 * shape.n_rows);
  const auto all =
      sum_chunks(shape.n_rows, size, work, monitor, [&](auto next, auto end, double* sums) {
        Group group(examples, task);
        Totals totals;
        PerRow margins = {}, shifts = {}, factors;
        while (group.fill(next, end, probe.rate)) {
          monitor.checkpoint();
          group.find_margins(probe.coefficients, margins);
          group.find_margins(direction, shifts);
          with_loss(task.logistic, probe.smoothing, [&](const auto loss) {
            for (int k = 0; k < kGroup; ++k) {
              const Terms terms = loss(margins[k]);
              const double moved =
                  clip_to_unit(terms.pull - terms.curvature * shifts[k] / probe.rate);
              factors[k] = group.costs[k] * (moved - terms.pull);
              totals.add_dual(k, group.signs[k], group.costs[k] * (loss.dual(moved) - terms.dual));
            }
          });
          group.scatter(factors, sums + kScalars, sums + kScalars + width);
        }
        totals.store(sums);
      });
  return {part_of(all, 0, kScalars), part_of(all, kScalars, 2 * width), {}, {}};
}

Vector<double> project(const Examples& examples, const Task& task, span<const double> coefficients,
                       span<const double> direction, Monitor& monitor) {
  examples.require_coefficients(coefficients);
  examples.require_coefficients(direction);
  const int64_t n_rows = examples.shape.n_rows, grain = examples.shape.rows_with(1 << 16);
  Vector<double> projection(2 * n_rows);
  parallel_for(monitor, n_rows, grain, [&](int64_t next, int64_t end, int) {
    for (Group group(examples, task); group.fill(next, end);) {
      group.find_margins(coefficients, &projection[group.rows[0]]);
      group.find_margins(direction, &projection[n_rows + group.rows[0]]);
    }
  });
  return projection;
}

Vector<double> slopes(span<const double> projection, span<const double> costs, const Task& task,
                      double smoothing, span<const double> steps, Monitor& monitor) {
  const int64_t n_rows = std::ssize(costs);
  constexpr int kSteps = 16;
  require(std::ssize(projection) == 2 * n_rows && steps.size() == kSteps, "unequal sizes");
  const double work = n_rows * (task.logistic ? 32.0 : 6.0);
  return sum_chunks(n_rows, 2 * kSteps, work, monitor, [&](auto begin, auto end, double* sums) {
    with_loss(task.logistic, smoothing, [&](const auto loss) {
      double at[kSteps], found[2][kSteps] = {};
      std::ranges::copy(steps, at);
      for (int64_t row = begin; row < end; ++row) {
        const double margin = projection[row], shift = projection[n_rows + row];
        const double weight = costs[row] * shift;
#pragma GCC unroll 1
        for (int k = 0; k < kSteps; ++k) {
          const Terms terms = loss(margin + at[k] * shift);
          found[0][k] -= weight * terms.pull;
          found[1][k] += weight * shift * terms.curvature;
        }
      }
      for (int half = 0; half < 2; ++half) std::ranges::copy(found[half], sums + half * kSteps);
    });
  });
}

Vector<double> column_moments(const MatrixView& matrix, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const int64_t width = shape.n_columns;
  const bool is_dense = std::visit([](const auto& x) { return decltype(x[0])::kDense; }, matrix);
  // Sparse rows touch one cache line for each entry, and dense ones run along three vectors.
  const int64_t across = is_dense ? 1 : 3, down = is_dense ? width : 1;
  const auto add_rows = [&](int64_t begin, int64_t end, double* __restrict sums) {
    const auto add = [&](const auto& x) {
      for (int64_t i = begin; i < end; ++i) {
        if (i % 1024 == 0) monitor.checkpoint();
        const auto row = x[i];
        const int64_t apart = row.kDense ? width : 1;
        PYMINER_INDEPENDENT_ITERATIONS
        for (int64_t at = 0; at < row.size; ++at) {
          const double value = row.values[at];
          double* column = sums + row.column(at) * (row.kDense ? 1 : 3);
          column[0] += value;
          column[apart] += value * value;
          column[2 * apart] += select(value != 0, 1, 0);
        }
      }
    };
    std::visit(add, matrix);
  };
  const auto sums = sum_chunks(shape.n_rows, 3 * width, 2.0 * shape.n_entries, monitor, add_rows);
  Vector<double> moments(3 * width);
  for (int moment = 0; moment < 3; ++moment) {
    for (int64_t at = 0; at < width; ++at)
      moments[moment * width + at] = sums[at * across + moment * down];
  }
  return moments;
}

}  // namespace pyminer::linear

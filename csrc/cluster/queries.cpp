#include "cluster/queries.hpp"

#include "cluster/space.hpp"
#include "cluster/tile.hpp"

namespace pyminer::cluster {
namespace {

constexpr const char* kWaysOut = "Pass fewer rows at a time, or raise memory_limit.";

void check_labels(span<const int32_t> labels, int64_t n_rows, int32_t n_groups) {
  uint32_t highest = 0;
  for (const uint32_t label : labels) highest = std::max(highest, label);
  require(std::ssize(labels) == n_rows && n_groups > 0 && highest < uint32_t(n_groups),
          "the labels do not match the rows");
}

}  // namespace

Nearest nearest_centers(const MatrixView& matrix, span<const double> centers, bool with_squares,
                        Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const Vector<int32_t> all = numbers_below(count_centers(centers, shape.n_columns));
  const bool has_room = 4.0 * (shape.n_entries + 10 * shape.n_rows) < monitor.memory_limit();
  const auto space = make_space(matrix, has_room ? all.size() : 0, monitor);
  space->set_centers(centers, monitor);
  Nearest result{Vector<int32_t>(shape.n_rows), Vector<double>(with_squares ? shape.n_rows : 0)};
  steady_for(monitor, shape.n_rows, space->grain(all.size()),
             [&](auto begin, auto end, int worker) {
               int64_t numbers[kBatchRows], overflows = 0;
               const span<int64_t> rows(numbers, end - begin);
               std::iota(rows.begin(), rows.end(), begin);
               Matches found;
               space->nearest(rows, all, found, worker);
               for (size_t at = 0; at < rows.size(); ++at)
                 overflows |= !(found.upper[at] < INFINITY);
               require(!overflows, kOverflow);
               std::copy_n(found.centers, rows.size(), &result.labels[begin]);
               for (int64_t i = begin; with_squares && i < end; ++i) {
                 result.squares[i] = space->squared_distance_to(i, result.labels[i]);
               }
             });
  return result;
}

template <class T>
Vector<T> center_distances(const MatrixView& matrix, span<const double> centers, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const int64_t k = count_centers(centers, shape.n_columns);
  monitor.require_memory(double{sizeof(T)} * k * shape.n_rows, "The distances", kWaysOut);
  const auto space = make_space(matrix, 0, monitor);  // without a screen, estimates are exact
  space->set_centers(centers, monitor);
  Vector<T> distances(k * shape.n_rows);
  PerWorker<Vector<double>> scratch(monitor.n_threads());
  steady_for(monitor, shape.n_rows, kBlockRows, [&](int64_t begin, int64_t end, int worker) {
    scratch[worker].resize(k * kBlockRows);
    space->estimate(begin, end, scratch[worker].data(), worker);
    const DenseView<double> turned{scratch[worker].data(), k, end - begin, kBlockRows};
    Doubles tile[kBlockRows];
    int64_t overflows = 0;
    for (int64_t next = 0; next < k; next += kTileRows) {
      const int64_t c = std::max<int64_t>(std::min(next, k - kTileRows), 0);
      load_tile(turned, [&](int lane) { return std::min(c + lane, k - 1); }, tile);
      for (double& value : span(reinterpret_cast<double*>(tile), (end - begin) * kTileRows)) {
        overflows |= !(value < INFINITY);
        value = std::sqrt(value);
      }
      for (int64_t i = begin; i < end; ++i) {
        T* const out = &distances[i * k + c];
        const auto values = __builtin_convertvector(tile[i - begin], Fixed<T, kTileRows>);
        if (k >= kTileRows) simd::store_at(out, values);
        for (int lane = 0; k < kTileRows && lane < k; ++lane) out[lane] = values[lane];
      }
    }
    require(!overflows, kOverflow);
  });
  return distances;
}

template Vector<float> center_distances(const MatrixView&, span<const double>, Monitor&);
template Vector<double> center_distances(const MatrixView&, span<const double>, Monitor&);

std::pair<Vector<double>, Vector<double>> unit_rows(const MatrixView& matrix, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  monitor.require_memory(8.0 * shape.n_entries, "A copy of the rows at unit length", kWaysOut);
  Vector<double> values(shape.n_entries), has_length(shape.n_rows);
  parallel_for(monitor, shape.n_rows, shape.rows_with(1 << 17), [&](auto begin, auto end, int) {
    const auto scale = [&](const auto& x) {
      for (int64_t i = begin; i < end; ++i) {
        const auto row = x[i];
        double* const out = values.data() + (row.kDense ? i * row.size : row.values - x[0].values);
        std::copy_n(row.values, row.size, out);
        const DenseRow<double> copied{out, row.size};
        double squares = squared_norm(copied);
        if (squares < 1e-280 || squares > 1e280) {
          for (double& value : span(out, row.size)) value *= squares < 1 ? 0x1p600 : 0x1p-600;
          squares = squared_norm(copied);
        }
        has_length[i] = squares > 0;
        const double factor = squares > 0 ? 1 / std::sqrt(squares) : 0;
        for (double& value : span(out, row.size)) value *= factor;
      }
    };
    std::visit(scale, matrix);
  });
  return {std::move(values), std::move(has_length)};
}

Vector<int64_t> first_rows(span<const int32_t> labels, int32_t n_labels) {
  const int64_t n_rows = std::ssize(labels);
  check_labels(labels, n_rows, n_labels);
  Vector<int64_t> firsts(n_labels, n_rows);
  for (int64_t i = 0, n_unseen = n_labels; i < n_rows && n_unseen > 0; ++i) {
    if (firsts[labels[i]] < n_rows) continue;
    firsts[labels[i]] = i;
    --n_unseen;
  }
  return firsts;
}

Moments group_moments(const MatrixView& matrix, span<const double> weights,
                      span<const int32_t> labels, int32_t n_groups, Monitor& monitor) {
  const auto [n_rows, width, n_entries] = shape_of(matrix);
  check_labels(labels, n_rows, n_groups);
  require(std::ssize(weights) == n_rows, "each row needs a weight");
  Moments found{Vector<double>(n_groups, 0), Vector<double>(n_groups * width, 0),
                Vector<double>(n_groups * width, 0)};
  visit_dense(matrix, [&](const auto& x) {
    for (int64_t i = 0; i < x.n_rows; ++i) {
      if (!(weights[i] > 0)) continue;
      const double share = weights[i] / (found.weights[labels[i]] += weights[i]);
      double* __restrict mean = found.means.data() + labels[i] * x.n_columns;
      for (int64_t j = 0; j < x.n_columns; ++j) mean[j] += share * (x[i].values[j] - mean[j]);
    }
    monitor.checkpoint();
    for (int64_t i = 0; i < x.n_rows; ++i) {
      if (!(weights[i] > 0)) continue;
      const double share = weights[i] / found.weights[labels[i]];
      const double* mean = found.means.data() + labels[i] * x.n_columns;
      double* __restrict variance = found.variances.data() + labels[i] * x.n_columns;
      for (int64_t j = 0; j < x.n_columns; ++j) {
        variance[j] += share * (x[i].values[j] - mean[j]) * (x[i].values[j] - mean[j]);
      }
    }
  });
  return found;
}

Vector<double> group_distances(const MatrixView& matrix, span<const int32_t> labels,
                               span<const double> means, span<const double> variances,
                               Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  check_labels(labels, shape.n_rows, count_centers(means, shape.n_columns));
  require(variances.size() == means.size(), "the variances do not match the means");
  Vector<double> squares(shape.n_rows);
  parallel_for(monitor, shape.n_rows, shape.rows_with(1 << 17), [&](auto begin, auto end, int) {
    visit_dense(matrix, [&](const auto& x) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t top = labels[i] * x.n_columns;
        squares[i] = sum_over(x[i], [&](int64_t j) {
          const double offset = x[i].values[j] - means[top + j];
          return offset * offset / (variances[top + j] + 1e-300);
        });
      }
    });
  });
  return squares;
}

}  // namespace pyminer::cluster

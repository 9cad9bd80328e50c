#include "decomposition/basis.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "common/random.hpp"
#include "decomposition/tiles.hpp"

namespace pyminer::decomposition {
namespace {

constexpr int64_t kGroup = 8;

// Takes the parts along `known` out of the rows, and returns them.
Vector<double> remove_known(DenseView<double> known, double* rows, int64_t n_rows,
                            Monitor& monitor) {
  const int64_t length = known.n_columns, size = n_rows * known.n_rows;
  const int64_t slice = 1024, n_slices = count_chunks(length, slice);
  const int64_t grain = known.n_entries() < 1 << 16 ? n_slices : count_chunks(n_slices, 64);
  const DenseView<double> fresh{rows, n_rows, length, length};
  const auto for_slices = [&](auto work) {
    parallel_for(monitor, length, grain * slice, [&](int64_t begin, int64_t end, int) {
      for (int64_t at = begin; at < end; at += slice) {
        work(at, std::min(at + slice, end), begin / (grain * slice));
      }
    });
  };
  Vector<double> parts(count_chunks(n_slices, grain) * 2 * size, 0), negated(size, 0);
  for_slices([&](int64_t begin, int64_t end, int64_t part) {
    double *sums = parts.data() + 2 * part * size, *dots = sums + size;
    write_dots(columns_of(fresh, begin, end), columns_of(known, begin, end), dots, known.n_rows);
    add_scaled(DenseRow<double>{dots, size}, 1, sums);
  });
  for (size_t at = 0; at < parts.size(); at += 2 * size) {
    add_scaled(DenseRow<double>{&parts[at], size}, -1, negated.data());
  }
  for_slices([&](int64_t begin, int64_t end, int64_t) {
    add_product({negated.data(), n_rows, known.n_rows, known.n_rows}, columns_of(known, begin, end),
                rows + begin, length);
  });
  for (double& value : negated) value = -value;
  return negated;
}

// Extends the basis by its rows [first, first + n), and writes their rows of C.
void add_group(double* values, int64_t length, int64_t first, int64_t n, int64_t recent,
               double* coefficients, int64_t stride, Random& random, Monitor& monitor) {
  const DenseView<double> basis{values, first + n, length, length};
  double* const rows = values + first * length;
  // The original rows are always C times the basis, with the present rows as its last.
  const auto on_own = [&](int64_t row, int64_t own) -> double& {
    return coefficients[row * stride + first + own];
  };
  for (int64_t row = 0; row < n; ++row) on_own(row, row) = 1;
  double removed[kGroup];
  const auto remove_from = [&](int64_t from) {
    const int64_t count = first - from;
    const Vector<double> dots = remove_known(rows_of(basis, from, first), rows, n, monitor);
    for (int64_t own = 0; own < n; ++own) {
      const DenseRow<double> along{dots.data() + own * count, count};
      removed[own] = squared_norm(along);
      for (int64_t row = own; row < n; ++row) {
        add_scaled(along, on_own(row, own), coefficients + row * stride + from);
      }
    }
  };
  if (recent < first) remove_from(recent);
  for (int round = 0;; ++round) {
    require(round < 20, "the products overflow: scale X down");
    remove_from(0);
    bool is_clean = true;
    for (int64_t own = 0; own < n; ++own) {
      double* const vector = rows + own * length;
      for (int64_t earlier = 0; earlier < own; ++earlier) {
        const double along = dot(basis[first + earlier], vector);
        add_scaled(basis[first + earlier], -along, vector);
        removed[own] += along * along;
        for (int64_t row = own; row < n; ++row) on_own(row, earlier) += along * on_own(row, own);
      }
      double left = squared_norm(basis[first + own]);
      is_clean &= left > 0.1 * removed[own];
      const bool is_spanned = left < 1e-290 || (round > 0 && left < 1e-20);
      for (int64_t row = own; row < n; ++row) on_own(row, own) *= is_spanned ? 0 : std::sqrt(left);
      if (is_spanned) {
        std::generate_n(vector, length, [&] { return random.uniform() - 0.5; });
        left = squared_norm(basis[first + own]);
        is_clean = false;
      }
      const double scale = 1 / std::sqrt(left);
      for (double& value : span(vector, length)) value *= scale;
    }
    if (is_clean) return;
  }
}

}  // namespace

Vector<double> extend_basis(span<double> basis, int64_t length, int64_t start, int64_t recent,
                            uint64_t seed, Monitor& monitor) {
  require(length > 0, "the rows are empty");
  const int64_t n_rows = basis.size() / length;
  require(0 <= recent && recent <= start && start <= n_rows && n_rows <= length,
          "the basis has no room for these rows");
  Vector<double> coefficients((n_rows - start) * n_rows, 0);
  Random random(seed, start);
  for (int64_t first = start; first < n_rows; first += kGroup) {
    add_group(basis.data(), length, first, std::min(kGroup, n_rows - first), recent,
              &coefficients[(first - start) * n_rows], n_rows, random, monitor);
  }
  return coefficients;
}

}  // namespace pyminer::decomposition

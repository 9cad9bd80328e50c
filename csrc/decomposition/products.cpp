#include "decomposition/products.hpp"

#include "common/parallel.hpp"
#include "decomposition/tiles.hpp"

namespace pyminer::decomposition {
namespace {

using namespace simd::registers;

template <class View>
constexpr bool kIsDense = decltype(std::declval<View>()[0])::kDense;

Vector<double> make_matrix(int64_t n_rows, int64_t n_columns, Monitor& monitor) {
  monitor.require_memory(8.0 * n_rows * n_columns, "A product with the matrix",
                         "Ask for fewer components, drop empty columns, or raise memory_limit.");
  return Vector<double>(n_rows * n_columns);
}

// Each part has sums of its own for all columns, so it must have far more entries than that.
int64_t count_parts(Shape shape, int64_t n_sums) {
  if (shape.n_entries < 1 << 17) return 1;
  const int64_t affordable = shape.n_entries / std::max<int64_t>(4 * n_sums, 1 << 16);
  return std::bit_floor<uint64_t>(std::clamp<int64_t>(affordable, 2, 64));
}

// Calls add(begin, end) on the rows of one part, a few at a time. Parts hold equally many entries.
template <class View, class Add>
void for_rows_of_part(const View& x, int64_t part, int64_t n_parts, int64_t step, Monitor& monitor,
                      Add add) {
  const auto start = [&](int64_t at) -> int64_t {
    if constexpr (kIsDense<View>) {
      return x.n_rows * at / n_parts;
    } else {
      if (at == n_parts) return x.n_rows;
      const int64_t entry = x.offsets[0] + x.n_entries() * at / n_parts;
      return std::lower_bound(x.offsets, x.offsets + x.n_rows, entry) - x.offsets;
    }
  };
  for (int64_t begin = start(part), end = start(part + 1); begin < end; begin += step) {
    monitor.checkpoint();
    add(begin, std::min(begin + step, end));
  }
}

Vector<double> sum_parts(Vector<double> parts, int64_t n_parts, Monitor& monitor) {
  const int64_t size = parts.size() / n_parts;
  Vector<double> total(size);
  parallel_for(monitor, size, (1 << 17) / n_parts, [&](int64_t begin, int64_t end, int) {
    std::copy(parts.data() + begin, parts.data() + end, &total[begin]);
    for (int64_t part = 1; part < n_parts; ++part) {
      add_scaled(DenseRow<double>{&parts[part * size + begin], end - begin}, 1, &total[begin]);
    }
  });
  return total;
}

template <class T>
Vector<double> multiply(DenseView<T> x, DenseView<double> block, Monitor& monitor) {
  const int64_t size = block.n_entries(), n_parts = count_parts(shape_of(x), size);
  const int64_t step = std::clamp<int64_t>((1 << 12) / (x.n_columns + 1), 1, 16) * 8;
  Vector<double> parts = make_matrix(n_parts, size, monitor);
  parallel_for(monitor, n_parts, 1, [&](int64_t part, int64_t, int) {
    double* sums = parts.data() + part * size;
    std::fill_n(sums, size, 0);
    Vector<double> dots(block.n_rows * step);
    for_rows_of_part(x, part, n_parts, step, monitor, [&](int64_t begin, int64_t end) {
      write_dots(block, rows_of(x, begin, end), dots.data(), step);
      add_product({dots.data(), block.n_rows, end - begin, step}, rows_of(x, begin, end), sums,
                  x.n_columns);
    });
  });
  return sum_parts(std::move(parts), n_parts, monitor);
}

// Four vectors at one column, and their sums, share a cache line. So a row that has gathered from
// its lines finds them at hand when it adds to them.
using Four [[gnu::vector_size(32)]] = double;
struct alignas(64) Line {
  Four values, sums;
};

[[gnu::always_inline]] inline void prefetch_beyond(const void* address) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + 2048), 0,
                     0);
}

template <class T, class Index>
void add_rows(SparseView<T, Index> x, int64_t begin, int64_t end, Line* lines) {
  for (int64_t at = begin; at < end; ++at) {
    const SparseRow<T, Index> row = x[at];
    const auto entry = [&](int64_t next) { return double{row.values[next]} - Four{}; };
    Four dots[4] = {};
    int64_t next = 0;
    for (; next + 4 <= row.size; next += 4) {
      // Among so many other reads, the processor does not follow the matrix by itself.
      prefetch_beyond(row.values + next);
      prefetch_beyond(row.columns + next);
#pragma GCC unroll 4
      for (int t = 0; t < 4; ++t) {
        dots[t] = multiply_add(entry(next + t), lines[row.columns[next + t]].values, dots[t]);
      }
    }
    for (; next < row.size; ++next) {
      dots[0] = multiply_add(entry(next), lines[row.columns[next]].values, dots[0]);
    }
    const Four dot = (dots[0] + dots[1]) + (dots[2] + dots[3]);
    const auto add = [&](int64_t one) {
      Four& sums = lines[row.columns[one]].sums;
      sums = multiply_add(entry(one), dot, sums);
    };
    for (next = 0; next + 4 <= row.size; next += 4)
      add(next), add(next + 1), add(next + 2), add(next + 3);
    for (; next < row.size; ++next) add(next);
  }
}

template <class T, class Index>
Vector<double> multiply(SparseView<T, Index> x, DenseView<double> block, Monitor& monitor) {
  const Shape shape = shape_of(x);
  const int64_t width = x.n_columns, n_parts = count_parts(shape, 8 * width);
  Vector<double> product = make_matrix(block.n_rows, width, monitor);
  monitor.require_memory(64.0 * n_parts * width, "A product with the matrix",
                         "Raise memory_limit.");
  Vector<Line> lines(n_parts * width);
  for (int64_t first = 0; first < block.n_rows; first += 4) {
    const int64_t count = std::min<int64_t>(4, block.n_rows - first);
    const double* from[4];
    for (int64_t r = 0; r < 4; ++r) from[r] = block[first + std::min(r, count - 1)].values;
    parallel_for(monitor, n_parts, 1, [&](int64_t part, int64_t, int) {
      Line* own = lines.data() + part * width;
      for (int64_t c = 0; c < width; ++c) {
        own[c] = {Four{from[0][c], from[1][c], from[2][c], from[3][c]}, Four{}};
      }
      for_rows_of_part(x, part, n_parts, shape.rows_with(1 << 18), monitor,
                       [&](int64_t begin, int64_t end) { add_rows(x, begin, end, own); });
    });
    parallel_for(monitor, width, 4096, [&](int64_t begin, int64_t end, int) {
      for (int64_t c = begin; c < end; ++c) {
        Four sums = lines[c].sums;
        for (int64_t part = 1; part < n_parts; ++part) sums += lines[part * width + c].sums;
        for (int64_t r = 0; r < count; ++r) product[(first + r) * width + c] = sums[r];
      }
    });
  }
  return product;
}

template <class Row>
void project_row(const Row& row, DenseView<double> factors, double* out) {
  const int64_t n = factors.n_columns;
  for (int64_t first = 0; n < kLanes && first < n; ++first) {
    out[first] = sum_over(
        row, [&](int64_t at) { return row.values[at] * factors[row.column(at)].values[first]; });
  }
  for (int64_t first = 0; n >= kLanes && first < n; first += 4 * kLanes) {
    int64_t starts[4];  // the last registers overlap
    for (int t = 0; t < 4; ++t) starts[t] = std::min(first + t * kLanes, n - kLanes);
    simd::Register<double> sums[4] = {};
    for (int64_t at = 0; at < row.size; ++at) {
      const double* from = factors[row.column(at)].values;
#pragma GCC unroll 4
      for (int t = 0; t < 4; ++t) {
        sums[t] = multiply_add(repeat<double>(row.values[at]), load(from + starts[t]), sums[t]);
      }
    }
    for (int t = 0; t < 4; ++t) store(out + starts[t], sums[t]);
  }
}

// The sums of wide rows do not stay in the first cache, so they are fetched less often.
template <class T>
void add_four_rows(DenseView<T> x, int64_t first, const double* centre, double* __restrict sums,
                   double* __restrict squares) {
  for (int64_t column = 0; column < x.n_columns; ++column) {
    const auto step = [&](int row) { return x[first + row].values[column] - centre[column]; };
    const double a = step(0), b = step(1), c = step(2), d = step(3);
    sums[column] += (a + b) + (c + d);
    squares[column] += (a * a + b * b) + (c * c + d * d);
  }
}

// Runs work(x) if the matrix is of the kind that it takes.
template <bool kDense, class Work>
void visit_only(const MatrixView& matrix, Work work) {
  std::visit(
      [&]<class View>(const View& x) {
        require(kIsDense<View> == kDense, "the matrix is of the wrong kind");
        if constexpr (kIsDense<View> == kDense) work(x);
      },
      matrix);
}

}  // namespace

Vector<double> gram_product(const MatrixView& matrix, DenseView<double> block, Monitor& monitor) {
  require(block.n_columns == shape_of(matrix).n_columns, "the rows differ in length");
  return std::visit([&](const auto& x) { return multiply(x, block, monitor); }, matrix);
}

Vector<double> project(const MatrixView& matrix, DenseView<double> factors, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  require(factors.n_rows == shape.n_columns, "the shapes do not match");
  const int64_t n = factors.n_columns, grain = shape.rows_with((1 << 20) / (n + 8));
  Vector<double> product = make_matrix(shape.n_rows, n, monitor);
  visit_only<false>(matrix, [&](const auto& x) {
    parallel_for(monitor, x.n_rows, grain, [&](int64_t begin, int64_t end, int) {
      for (; begin < end; ++begin) project_row(x[begin], factors, product.data() + begin * n);
    });
  });
  return product;
}

Vector<double> combine_rows(const MatrixView& matrix, DenseView<double> weights, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  require(weights.n_columns == shape.n_rows, "the shapes do not match");
  Vector<double> product = make_matrix(weights.n_rows, shape.n_columns, monitor);
  visit_only<true>(matrix, [&](const auto& x) {
    const int64_t grain = weights.n_rows > 8 ? 256 : 1024;
    parallel_for(monitor, x.n_columns, grain, [&](int64_t begin, int64_t end, int) {
      // The sums are slow to add to in place, where rows may share a set of the cache.
      const int64_t stride = grain + 8;
      Vector<double> sums(weights.n_rows * stride, 0);
      add_product(weights, columns_of(x, begin, end), sums.data(), stride);
      for (int64_t row = 0; row < weights.n_rows; ++row) {
        std::copy_n(&sums[row * stride], end - begin, &product[row * x.n_columns + begin]);
      }
    });
  });
  return product;
}

Vector<double> dot_rows(const MatrixView& matrix, DenseView<double> block, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  require(block.n_columns == shape.n_columns, "the rows differ in length");
  Vector<double> product = make_matrix(block.n_rows, shape.n_rows, monitor);
  visit_only<true>(matrix, [&](const auto& x) {
    parallel_for(monitor, x.n_rows, 4 * shape.rows_with(1 << 16),
                 [&](int64_t begin, int64_t end, int) {
                   write_dots(block, rows_of(x, begin, end), product.data() + begin, x.n_rows);
                 });
  });
  return product;
}

Vector<double> column_moments(const MatrixView& matrix, span<const double> given,
                              Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const int64_t width = shape.n_columns, n_parts = count_parts(shape, 3 * width);
  require(given.empty() || std::ssize(given) == width, "the rows differ in length");
  Vector<double> parts = make_matrix(3 * n_parts, width, monitor);
  const Vector<double> origin(given.empty() ? width : 0, 0);
  const double* centre = given.empty() ? origin.data() : given.data();
  parallel_for(monitor, n_parts, 1, [&](int64_t part, int64_t, int) {
    double* __restrict sums = parts.data() + 3 * part * width;
    double *squares = sums + width, *gaps = squares + width;
    std::fill_n(sums, 3 * width, 0);
    std::visit(
        [&]<class View>(const View& x) {
          int64_t n_rows = 0;
          const auto add = [&](int64_t begin, int64_t end) {
            n_rows += end - begin;
            if constexpr (kIsDense<View>) {
              for (; begin + 4 <= end; begin += 4) add_four_rows(x, begin, centre, sums, squares);
            }
            for (; begin < end; ++begin) {
              const auto row = x[begin];
              for (int64_t at = 0; at < row.size; ++at) {
                const int64_t column = row.column(at);
                const double step = row.values[at] - centre[column];
                sums[column] += step;
                squares[column] += step * step;
                if constexpr (!kIsDense<View>) --gaps[column];
              }
            }
          };
          for_rows_of_part(x, part, n_parts, 4 * shape.rows_with(1 << 16), monitor, add);
          for (int64_t column = 0; !kIsDense<View> && column < width; ++column) {
            sums[column] -= (gaps[column] + n_rows) * centre[column];
            squares[column] += (gaps[column] + n_rows) * centre[column] * centre[column];
          }
        },
        matrix);
  });
  Vector<double> moments = sum_parts(std::move(parts), n_parts, monitor);
  moments.resize(2 * width);
  return moments;
}

Vector<double> row_squares(const MatrixView& matrix, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  Vector<double> squares = make_matrix(shape.n_rows, 1, monitor);
  parallel_for(monitor, shape.n_rows, shape.rows_with(1 << 18),
               [&](int64_t begin, int64_t end, int) {
                 std::visit(
                     [&](const auto& x) {
                       for (; begin < end; ++begin) squares[begin] = squared_norm(x[begin]);
                     },
                     matrix);
               });
  return squares;
}

}  // namespace pyminer::decomposition

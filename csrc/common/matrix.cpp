#include "common/matrix.hpp"

#include "common/parallel.hpp"

namespace pyminer {
namespace {

constexpr int64_t kGrain = 1 << 19;  // entries

template <class T>
bool check_rows(const DenseView<T>&, Monitor&) {
  return true;
}

template <class T, class Index>
bool check_rows(const SparseView<T, Index>& x, Monitor& monitor) {
  using Unsigned = std::make_unsigned_t<Index>;  // a negative index counts as a huge one
  Index n_descents = 0;
  for (int64_t row = 0; row < x.n_rows; ++row) n_descents |= x.offsets[row + 1] < x.offsets[row];
  require(n_descents == 0 && x.offsets[0] >= 0 && x.offsets[x.n_rows] <= x.capacity,
          "the sparse matrix is damaged: its row offsets (indptr) are out of range or of order");
  std::atomic<bool> ascending{true};
  const int64_t grain = shape_of(x).rows_with(kGrain);
  parallel_for(monitor, x.n_rows, grain, [&](int64_t begin, int64_t end, int) {
    const int64_t first = x.offsets[begin], last = x.offsets[end];
    if (first == last) return;
    Unsigned highest = x.columns[first], n_drops = 0;
    for (int64_t at = first + 1; at < last; ++at) {
      highest = std::max<Unsigned>(highest, x.columns[at]);
      n_drops += x.columns[at] <= x.columns[at - 1];
    }
    require(Index(highest) >= 0 && int64_t(highest) < x.n_columns,
            "the sparse matrix is damaged: a column index is out of range");
    for (int64_t row = begin; row < end; ++row) {  // a drop where a row starts is no disorder
      const int64_t at = x.offsets[row];
      if (at > first && at < x.offsets[row + 1]) n_drops -= x.columns[at] <= x.columns[at - 1];
    }
    if (n_drops != 0) ascending = false;
  });
  return ascending;
}

template <class T>
bool all_finite(const T* values, int64_t n) {
  std::conditional_t<sizeof(T) == 4, int32_t, int64_t> wrong = 0;
  for (int64_t at = 0; at < n; ++at) wrong |= !(values[at] - values[at] == 0);
  return wrong == 0;
}

}  // namespace

bool check_structure(const MatrixView& matrix, Monitor& monitor) {
  return std::visit([&](const auto& x) { return check_rows(x, monitor); }, matrix);
}

bool has_duplicates(const MatrixView& matrix, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  if (shape.n_columns > 8 * shape.n_entries + (1 << 20)) return true;  // sorting is cheaper
  std::atomic<bool> found{false};
  PerWorker<Vector<uint32_t>> last_rows(monitor.n_threads());
  parallel_for(monitor, shape.n_rows, shape.rows_with(kGrain),
               [&](auto begin, auto end, int worker) {
                 Vector<uint32_t>& last_row = last_rows[worker];
                 last_row.resize(shape.n_columns, 0);
                 const auto search = [&](const auto& x) {
                   bool repeats = false;
                   for (int64_t i = begin; i < end; ++i) {
                     const auto row = x[i];
                     for (int64_t at = 0; at < row.size; ++at) {
                       repeats |= std::exchange(last_row[row.column(at)], i + 1) == uint32_t(i + 1);
                     }
                   }
                   return repeats;
                 };
                 if (std::visit(search, matrix)) found = true;
               });
  return found;
}

int64_t first_non_finite(const MatrixView& matrix, Monitor& monitor) {
  const Shape shape = shape_of(matrix);
  const int64_t grain = shape.rows_with(kGrain);
  Vector<int64_t> firsts(count_chunks(shape.n_rows, grain));
  parallel_for(monitor, shape.n_rows, grain, [&](int64_t begin, int64_t end, int) {
    const auto search = [&](const auto& x) -> int64_t {
      // One sweep clears rows that lie end to end, or nearly so.
      const int64_t extent = x[end - 1].values + x[end - 1].size - x[begin].values;
      const bool is_compact = extent >= x[begin].size && extent <= 4 * kGrain;
      if (is_compact && all_finite(x[begin].values, extent)) return -1;
      for (int64_t row = begin; row < end; ++row) {
        if (!all_finite(x[row].values, x[row].size)) return row;
      }
      return -1;
    };
    firsts[begin / grain] = std::visit(search, matrix);
  });
  const auto found = std::ranges::find_if(firsts, [](int64_t row) { return row >= 0; });
  return found == firsts.end() ? -1 : *found;
}

template <class T>
Vector<T> interleave(const std::vector<span<const T>>& columns, Monitor& monitor) {
  const int64_t width = std::ssize(columns), n_rows = width ? std::ssize(columns[0]) : 0;
  for (const auto& column : columns) require(std::ssize(column) == n_rows, "unequal columns");
  Vector<T> matrix(n_rows * width);
  const int64_t grain = std::max<int64_t>(kGrain / (width + 1), 64);
  parallel_for(monitor, n_rows, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t top = begin; top < end; top += 256) {  // in tiles that stay in the cache
      for (int64_t left = 0; left < width; left += 8) {
        for (int64_t row = top; row < std::min(top + 256, end); ++row) {
          for (int64_t at = left; at < std::min(left + 8, width); ++at) {
            matrix[row * width + at] = columns[at][row];
          }
        }
      }
    }
  });
  return matrix;
}

template Vector<float> interleave(const std::vector<span<const float>>&, Monitor&);
template Vector<double> interleave(const std::vector<span<const double>>&, Monitor&);

}  // namespace pyminer

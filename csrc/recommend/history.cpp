#include "recommend/history.hpp"

#include <cmath>

#include "common/sort.hpp"

namespace pyminer::recommend {
namespace {

struct Entry {
  int32_t column;
  float value;
};

struct TimedEntry : Entry {
  double time;
};

// Sorts a row, leaves one entry for each column at its front, and counts those.
template <class T>
int64_t settle(span<T> row, bool add_up) {
  const auto is_out_of_order = [](const T& a, const T& b) { return a.column >= b.column; };
  if (std::ranges::adjacent_find(row, is_out_of_order) == row.end()) return std::ssize(row);
  radix_sort(row, [](const T& entry) { return uint64_t(entry.column); });
  int64_t n_kept = 0;
  for (size_t at = 0; at < row.size();) {
    T kept = row[at++];
    double total = kept.value;
    for (; at < row.size() && row[at].column == kept.column; ++at) {
      total += row[at].value;
      if constexpr (std::is_same_v<T, TimedEntry>) {
        if (row[at].time < kept.time) continue;
      }
      kept = row[at];
    }
    if (add_up) kept.value = float(total);
    row[n_kept++] = kept;
  }
  return n_kept;
}

// Whether the events are in order and without repeats, as those of a matrix are.
bool is_settled(Events events) {
  const auto key = [&](size_t at) { return int64_t{events.rows[at]} << 32 | events.columns[at]; };
  for (size_t first = 1; first < events.rows.size(); first += 1024) {
    int n_descents = 0;
    const size_t end = std::min(first + 1024, events.rows.size());
    for (size_t at = first; at < end; ++at) n_descents += key(at) <= key(at - 1);
    if (n_descents > 0) return false;
  }
  return true;
}

Sparse copy_settled(Events events, int64_t n_rows) {
  Sparse result;
  Vector<int64_t>& offsets = result.columns.offsets;
  offsets.assign(n_rows + 1, 0);
  for (int64_t end = 0; const int32_t row : events.rows) offsets[row + 1] = ++end;
  for (int64_t row = 0; row < n_rows; ++row)
    offsets[row + 1] = std::max(offsets[row + 1], offsets[row]);
  append(result.columns.values, events.columns);
  append(result.values, events.values);
  append(result.times, events.times);
  return result;
}

template <class T>
Sparse collect_as(Events events, int64_t n_rows, bool add_up, Monitor& monitor) {
  constexpr bool kIsTimed = std::is_same_v<T, TimedEntry>;
  const int64_t n = std::ssize(events.rows);
  Vector<T> entries(n);
  const Vector<int64_t> starts = distribute(
      n, n_rows, monitor,
      [&](int64_t begin, int64_t end, auto emit) {
        for (int64_t at = begin; at < end; ++at) emit(events.rows[at], at);
      },
      [&](int64_t place, int64_t at) {
        static_cast<Entry&>(entries[place]) = {events.columns[at], events.values[at]};
        if constexpr (kIsTimed) entries[place].time = events.times[at];
      });

  Sparse result;
  Vector<int64_t>& offsets = result.columns.offsets;
  offsets.resize(n_rows + 1);
  const int64_t grain = 1 + (n_rows << 14) / (n + 1);
  parallel_for(monitor, n_rows, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      offsets[row + 1] =
          settle(span(entries).subspan(starts[row], starts[row + 1] - starts[row]), add_up);
    }
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  result.columns.values.resize(offsets.back());
  result.values.resize(offsets.back());
  result.times.resize(kIsTimed ? offsets.back() : 0);
  parallel_for(monitor, n_rows, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      const T* entry = entries.data() + starts[row];
      for (int64_t at = offsets[row], stop = offsets[row + 1]; at < stop; ++at, ++entry) {
        result.columns.values[at] = entry->column;
        result.values[at] = entry->value;
        if constexpr (kIsTimed) result.times[at] = entry->time;
      }
    }
  });
  return result;
}

}  // namespace

void SparseView::check() const {
  require(columns.offsets.front() == 0 && columns.offsets.back() == n_entries() &&
              columns.values.size() == values.size(),
          "each entry needs a column and a value");
  require(std::max(size(), n_columns) < int64_t{1} << 31 && n_columns >= 0,
          "more than 2**31 - 1 rows or columns");
  check_indices(columns.values, n_columns);
}

Sparse collect(Events events, int64_t n_rows, int64_t n_columns, bool add_up, Monitor& monitor) {
  const size_t n = events.rows.size();
  require(events.columns.size() == n && events.values.size() == n &&
              (events.times.empty() || events.times.size() == n),
          "the columns of the events differ in length");
  require(n_rows >= 0, "the number of rows is negative");
  check_indices(events.rows, n_rows);
  check_indices(events.columns, n_columns);
  if (is_settled(events)) return copy_settled(events, n_rows);
  return events.times.empty() ? collect_as<Entry>(events, n_rows, add_up, monitor)
                              : collect_as<TimedEntry>(events, n_rows, add_up, monitor);
}

Sparse transpose(const SparseView& matrix, Monitor& monitor) {
  Sparse result;
  result.columns.values.resize(matrix.n_entries());
  result.values.resize(matrix.n_entries());
  result.columns.offsets = distribute(
      matrix.n_entries(), matrix.n_columns, monitor,
      [&](int64_t begin, int64_t end, auto emit) {
        matrix.for_entries(begin, end, [&](int64_t row, int64_t at) {
          emit(matrix.columns.values[at], Entry{int32_t(row), matrix.values[at]});
        });
      },
      [&](int64_t place, Entry entry) {
        result.columns.values[place] = entry.column;
        result.values[place] = entry.value;
      });
  return result;
}

Vector<int64_t> count_columns(const SparseView& matrix, bool only_positive, Monitor& monitor) {
  Vector<int64_t> counts(matrix.n_columns, 0);
  for (int64_t at = 0; at < matrix.n_entries(); ++at) {
    if (at % (1 << 20) == 0) monitor.checkpoint();
    counts[matrix.columns.values[at]] += !only_positive | (matrix.values[at] > 0);
  }
  return counts;
}

Vector<float> normalize_columns(const SparseView& matrix, double negligible, Monitor& monitor) {
  const span<const int32_t> columns = matrix.columns.values;
  const span<const float> values = matrix.values;
  Vector<double> squares(matrix.n_columns, 0);
  for (size_t at = 0; at < values.size(); ++at) {
    if (at % (1 << 20) == 0) monitor.checkpoint();
    squares[columns[at]] += double{values[at]} * values[at];
  }
  Vector<float> scales(matrix.n_columns), units(values.size());
  std::ranges::transform(squares, scales.begin(), [&](double sum) {
    return std::sqrt(sum) > negligible ? float(1 / std::sqrt(sum)) : 0;
  });
  parallel_for(monitor, values.size(), 1 << 17, [&](int64_t begin, int64_t end, int) {
    for (int64_t at = begin; at < end; ++at) units[at] = values[at] * scales[columns[at]];
  });
  return units;
}

}  // namespace pyminer::recommend

#include "recommend/products.hpp"

#include <cmath>

#include "common/simd/factors.hpp"
#include "common/sort.hpp"

namespace pyminer::recommend {
namespace {

using namespace simd::factors;

constexpr float kTiny = std::numeric_limits<float>::min();
constexpr int64_t kTermsPerCheckpoint = 1 << 22;
// A scan costs this many times less for a column than a second visit does for a term.
constexpr int64_t kScanAdvantage = kWidth;
using Weighted = Two;  // a sum and its weight

bool is_blank(float cell) { return cell == 0; }
bool is_blank(Weighted cell) { return (cell[0] == 0) & (cell[1] == 0); }

struct Task {
  Product product;
  int64_t k;
  bool finds_neighbors;
  span<const int32_t> eligible, positions;
  const SparseView* seen;
};

// One thread's work. Between rows, all its cells are zero.
template <class Cell>
class Ranker {
 public:
  explicit Ranker(const Task& task)
      : task_(task),
        left_(task.product.left),
        right_(task.product.right),
        n_groups_(count_chunks(2 * task.k, 64) * 64),
        cells_(right_.n_columns, Cell{}),
        scores_(right_.n_columns + n_groups_),
        columns_(right_.n_columns + 1),
        maxima_(n_groups_) {}

  span<const Candidate> rank(int32_t row, Monitor& monitor) {
    n_terms_ = add_terms(row, monitor);
    barred_ = task_.seen ? task_.seen->columns[row] : span(&row, task_.finds_neighbors);
    for (const int32_t column : barred_) cells_[column] = Cell{kNever};
    best_.clear();
    const float constant = std::max(task_.product.constant, kTiny);
    const float* const per_column = task_.product.per_column.data();
    if constexpr (std::is_same_v<Cell, float>) {
      const auto length = float(left_.columns.length(row));
      if (task_.product.rule == Rule::kSum) {
        choose(row, [](float sum, int64_t) { return sum; });
      } else {
        choose(row, [=](float sum, int64_t column) {
          return sum * sum / ((length + per_column[column] - sum) * (sum + constant));
        });
      }
    } else if (task_.product.rule == Rule::kShrunk) {
      choose(row, [=](Cell cell, int64_t) { return cell[0] * cell[1] / (cell[1] + constant); });
    } else {
      choose(row, [=](Cell cell, int64_t column) {
        return per_column[column] + cell[0] / (cell[1] + constant);
      });
    }
    if (std::ssize(best_) > std::max<int64_t>(task_.k, 128)) {
      std::nth_element(best_.begin(), best_.begin() + task_.k, best_.end());
      best_.resize(task_.k);
    }
    radix_sort(span(best_), [](Candidate candidate) { return candidate.key; });
    return best_;
  }

 private:
  int64_t add_terms(int32_t row, Monitor& monitor) {
    const Rule rule = task_.product.rule;
    const span<const int32_t> middles = left_.columns[row];
    Cell* const cells = cells_.data();
    int64_t n_terms = 0;
    for (size_t next = 0; next < middles.size(); ++next) {
      const int32_t later = middles[std::min(next + 2, middles.size() - 1)];
      simd::prefetch(right_.columns[later].data());
      simd::prefetch(right_.values_of(later));
      const span<const int32_t> columns = right_.columns[middles[next]];
      const float left = left_.values_of(row)[next], *const values =
                                                         right_.values_of(middles[next]);
      const Weighted slope = {left, float(rule == Rule::kRightMean)};
      const Weighted base = {0, rule == Rule::kLeftMean ? left : float(rule == Rule::kShrunk)};
      const size_t n = columns.size();
#pragma GCC unroll 4
      for (size_t at = 0; at < n; ++at) {
        if constexpr (std::is_same_v<Cell, float>) {
          cells[columns[at]] += left * values[at];
        } else {
          cells[columns[at]] += slope * values[at] + base;
        }
      }
      n_terms += std::ssize(columns);
      if ((unchecked_ += std::ssize(columns)) > kTermsPerCheckpoint) {
        unchecked_ = 0;
        monitor.checkpoint();
      }
    }
    return n_terms;
  }

  // Fills best_ with the best k and some more, and clears the cells.
  template <class Score>
  void choose(int32_t row, Score score) {
    Cell* const cells = cells_.data();
    float* const scores = scores_.data();
    const int32_t* const positions = task_.positions.data();
    const int64_t n_columns = right_.n_columns;
    if (n_terms_ * kScanAdvantage >= n_columns) {
      for (int64_t column = 0; column < n_columns; ++column)
        scores[column] = score(cells[column], column);
      std::fill_n(cells, n_columns, Cell{});
      if (!task_.finds_neighbors && std::ssize(task_.eligible) < n_columns) {
        for (int64_t at = 0; at < n_columns; ++at)
          scores[at] = positions[at] < 0 ? kNever : scores[at];
      }
      return keep_highest(n_columns, [](int64_t at) { return int32_t(at); });
    }
    for (size_t at = 0; at < task_.eligible.size() && std::ssize(best_) < task_.k; ++at) {
      const int32_t column = task_.eligible[at];
      if (is_blank(cells[column])) best_.emplace_back(score(Cell{}, column), uint32_t(at));
    }
    for (const int32_t column : barred_) cells[column] = Cell{};
    // Barred columns and second visits find a blank cell.
    int64_t n = 0;
    for (const int32_t middle : left_.columns[row]) {
      for (const int32_t column : right_.columns[middle]) {
        const Cell cell = std::exchange(cells[column], Cell{});
        scores[n] = score(cell, column);
        columns_[n] = column;
        n += !is_blank(cell) & (task_.finds_neighbors || positions[column] >= 0);
      }
    }
    keep_highest(n, [&](int64_t at) { return columns_[at]; });
  }

  template <class Column>
  void keep_highest(int64_t n, Column column_at) {
    const Floats floor = repeat(find_floor(n));
    for (int64_t first = 0; first < n; first += kWidth) {
      for (uint32_t bits = bits_above(load(&scores_[first]), floor); bits != 0; bits &= bits - 1) {
        const int64_t at = first + std::countr_zero(bits);
        const int32_t column = column_at(at);
        best_.emplace_back(scores_[at], task_.finds_neighbors ? column : task_.positions[column]);
      }
    }
  }

  // A number that the best k of the n scores exceed, and few others.
  float find_floor(int64_t n) {
    const float lowest = task_.finds_neighbors ? 0 : kNever;
    std::fill_n(&scores_[n], n_groups_, kNever);
    if (n <= n_groups_) return lowest;
    for (int64_t group = 0; group < n_groups_; group += 4 * kWidth) {
      Floats highest[4] = {repeat(lowest), repeat(lowest), repeat(lowest), repeat(lowest)};
      for (int64_t first = group; first < n; first += n_groups_) {
        for (int part = 0; part < 4; ++part) {
          const Floats some = load(&scores_[first + part * kWidth]);
          highest[part] = some > highest[part] ? some : highest[part];
        }
      }
      std::memcpy(&maxima_[group], highest, sizeof highest);
    }
    std::nth_element(maxima_.begin(), maxima_.end() - task_.k, maxima_.end());
    return std::max(lowest, std::nextafter(maxima_.end()[-task_.k], kNever));
  }

  const Task& task_;
  const SparseView &left_, &right_;
  const int64_t n_groups_;
  Vector<Cell> cells_;
  Vector<float> scores_;
  Vector<int32_t> columns_;
  Vector<float> maxima_;
  Vector<Candidate> best_;
  span<const int32_t> barred_;
  int64_t n_terms_ = 0, unchecked_ = 0;
};

template <class Cell>
Sparse rank_with(const Task& task, span<const int32_t> rows, Monitor& monitor) {
  Rankings rankings(rows.size(), task.k, monitor);
  std::vector<std::unique_ptr<Padded<Ranker<Cell>>>> rankers(monitor.n_threads());
  parallel_for(monitor, task.k > 0 ? rows.size() : 0, 32,
               [&](int64_t begin, int64_t end, int worker) {
                 auto& ranker = rankers[worker];
                 if (!ranker) ranker = std::make_unique<Padded<Ranker<Cell>>>(task);
                 for (int64_t at = begin; at < end; ++at)
                   rankings.set(at, ranker->rank(rows[at], monitor), task.eligible);
                 monitor.advance(end - begin);
               });
  return std::move(rankings).finish();
}

Sparse rank(const Task& task, span<const int32_t> rows, Monitor& monitor) {
  const auto& [left, right, rule, constant, per_column] = task.product;
  require(left.n_columns == right.size(), "the matrices cannot be multiplied");
  require(rule == Rule::kSum || rule == Rule::kShrunk || std::ssize(per_column) == right.n_columns,
          "each column needs a number");
  check_indices(rows, left.size());
  return rule == Rule::kSum || rule == Rule::kJaccard ? rank_with<float>(task, rows, monitor)
                                                      : rank_with<Weighted>(task, rows, monitor);
}

}  // namespace

Sparse nearest(Product product, span<const int32_t> rows, int64_t k, Monitor& monitor) {
  require(product.left.size() == product.right.n_columns, "the product is not square");
  return rank({product, std::min(k, product.left.size()), true, {}, {}, nullptr}, rows, monitor);
}

Sparse best_products(Product product, span<const int32_t> rows, span<const int32_t> eligible,
                     const SparseView* seen, int64_t k, Monitor& monitor) {
  const int64_t n_columns = product.right.n_columns;
  require(!seen || (seen->size() == product.left.size() && seen->n_columns == n_columns),
          "what was seen does not match the product");
  const Vector<int32_t> positions = positions_in(eligible, n_columns);
  require(std::ranges::count(positions, -1) + std::ssize(eligible) == n_columns,
          "a column is eligible twice");
  k = std::min(k, int64_t(eligible.size()));
  return rank({product, k, false, eligible, positions, seen}, rows, monitor);
}

std::pair<Vector<float>, Vector<float>> match_pairs(const SparseView& left, const SparseView& right,
                                                    span<const int32_t> left_rows,
                                                    span<const int32_t> right_rows,
                                                    Monitor& monitor) {
  require(left_rows.size() == right_rows.size(), "the sizes differ");
  check_indices(left_rows, left.size());
  check_indices(right_rows, right.size());
  Vector<float> sums(left_rows.size(), 0), weights(left_rows.size(), 0);
  parallel_for(monitor, left_rows.size(), 256, [&](int64_t begin, int64_t end, int) {
    for (int64_t pair = begin; pair < end; ++pair) {
      const span<const int32_t> held = right.columns[right_rows[pair]];
      if (held.empty()) continue;
      const float *value = left.values_of(left_rows[pair]), *const others =
                                                                right.values_of(right_rows[pair]);
      for (const int32_t column : left.columns[left_rows[pair]]) {
        size_t at = 0;  // a binary search with no branch to mispredict
        for (size_t n = held.size(); n > 1; n -= n / 2)
          at += (held[at + n / 2] <= column) * (n / 2);
        const float weight = *value++ * (held[at] == column);
        sums[pair] += weight * others[at];
        weights[pair] += weight;
      }
    }
  });
  return {std::move(sums), std::move(weights)};
}

}  // namespace pyminer::recommend

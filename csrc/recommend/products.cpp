#include "recommend/products.hpp"

#include "common/simd/factors.hpp"
#include "common/sort.hpp"

namespace pyminer::recommend {
namespace {

using namespace simd::factors;

constexpr float kTiny = std::numeric_limits<float>::min();
constexpr int64_t kTermsPerCheckpoint = 1 << 22;
// A scan costs this many times less for a column than a second visit does for a term.
constexpr int64_t kScanAdvantage = kWidth / 2;
// Sorting this many more candidates costs no more than ruling them out.
constexpr int64_t kSpare = 6;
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
        columns_(right_.n_columns / kScanAdvantage + 1),
        places_(right_.n_columns + 16),
        maxima_(n_groups_) {}

  span<const Candidate> rank(int32_t row, Monitor& monitor) {
    n_terms_ = count_terms(row);
    has_few_terms() ? add_terms<true>(row, monitor) : add_terms<false>(row, monitor);
    barred_ = task_.seen ? task_.seen->columns[row] : span(&row, task_.finds_neighbors);
    for (const int32_t column : barred_) cells_[column] = Cell{kNever};
    best_.clear();
    const float constant = std::max(task_.product.constant, kTiny);
    const float* const per_column = task_.product.per_column.data();
    if constexpr (std::is_same_v<Cell, float>) {
      const auto length = float(left_.columns.length(row));
      if (task_.product.rule == Rule::kSum) {
        choose([](float sum, int64_t) { return sum; });
      } else {
        choose([=](float sum, int64_t column) {
          return sum * sum / ((length + per_column[column] - sum) * (sum + constant));
        });
      }
    } else if (task_.product.rule == Rule::kShrunk) {
      choose([=](Cell cell, int64_t) { return cell[0] * cell[1] / (cell[1] + constant); });
    } else {
      choose([=](Cell cell, int64_t column) {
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
  int64_t count_terms(int32_t row) const {
    int64_t n_terms = 0;
    for (const int32_t middle : left_.columns[row]) {
      n_terms += right_.columns.length(middle);
      simd::prefetch(right_.columns[middle].data());
      simd::prefetch(right_.values_of(middle));
    }
    return n_terms;
  }

  // Inlined, its loop would run short of registers.
  template <bool kNotesColumns>
  [[gnu::noinline]] void add_terms(int32_t row, Monitor& monitor) {
    const Rule rule = task_.product.rule;
    const float* lefts = left_.values_of(row);
    Cell* const cells = cells_.data();
    [[maybe_unused]] int32_t* noted = columns_.data();
    for (const int32_t middle : left_.columns[row]) {
      const int64_t n = right_.columns.length(middle);
      const int32_t* const columns = right_.columns[middle].data();
      const float left = *lefts++, *const values = right_.values_of(middle);
      const Weighted slope = {left, float(rule == Rule::kRightMean)};
      const Weighted base = {0, rule == Rule::kLeftMean ? left : float(rule == Rule::kShrunk)};
      const auto add = [&](int64_t at, int32_t column) {
        if constexpr (std::is_same_v<Cell, float>) {
          cells[column] += left * values[at];
        } else {
          cells[column] += slope * values[at] + base;
        }
      };
      if constexpr (kNotesColumns) {
        for (int64_t at = 0; at < n; ++at) add(at, *noted++ = columns[at]);
      } else {
#pragma GCC unroll 4
        for (int64_t at = 0; at < n; ++at) add(at, columns[at]);
      }
      if ((unchecked_ += n) > kTermsPerCheckpoint) {
        unchecked_ = 0;
        monitor.checkpoint();
      }
    }
  }

  bool has_few_terms() const { return n_terms_ * kScanAdvantage < right_.n_columns; }

  // Fills best_ with the best k and some more, and clears the cells.
  template <class Score>
  void choose(Score score) {
    Cell* const cells = cells_.data();
    float* const scores = scores_.data();
    const int32_t* const columns = columns_.data();
    const int32_t* const positions = task_.positions.data();
    const int64_t n_columns = right_.n_columns;
    const bool bars_some = !task_.finds_neighbors && std::ssize(task_.eligible) < n_columns;
    if (!has_few_terms()) {
      for (int64_t at = 0; at < n_columns; ++at)
        scores[at] = score(std::exchange(cells[at], Cell{}), at);
      for (int64_t at = 0; bars_some && at < n_columns; ++at)
        scores[at] = positions[at] < 0 ? kNever : scores[at];
      return keep_highest(n_columns, nullptr);
    }
    for (size_t at = 0; at < task_.eligible.size() && std::ssize(best_) < task_.k; ++at) {
      const int32_t column = task_.eligible[at];
      if (is_blank(cells[column])) best_.emplace_back(score(Cell{}, column), uint32_t(at));
    }
    for (const int32_t column : barred_) cells[column] = Cell{};
    // Barred columns and second visits find a blank cell, which scores 0 as a neighbour.
    const int64_t n = n_terms_;
    if (task_.finds_neighbors) {
      for (int64_t at = 0; at < n; ++at)
        scores[at] = score(std::exchange(cells[columns[at]], Cell{}), columns[at]);
    } else {
      for (int64_t at = 0; at < n; ++at) {
        const Cell cell = std::exchange(cells[columns[at]], Cell{});
        const float choices[2] = {score(cell, columns[at]), kNever};
        scores[at] = choices[is_blank(cell) | (positions[columns[at]] < 0)];
      }
    }
    keep_highest(n, columns);
  }

  // Without `columns`, a score's place is its column.
  void keep_highest(int64_t n, const int32_t* columns) {
    const Floats floor = repeat(find_floor(n));
    const float* const scores = scores_.data();
    uint32_t* const places = places_.data();
    int64_t n_kept = 0;
    for (int64_t first = 0; first < n; first += 16) {
      uint32_t bits = 0;
      for (int at = 0; at < 16; at += kWidth)
        bits |= bits_above(load(scores + first + at), floor) << at;
      n_kept += simd::list_bits(bits, uint32_t(first), places + n_kept);
    }
    best_.resize(best_.size() + n_kept);
    Candidate* next = best_.data() + best_.size() - n_kept;
    for (const uint32_t at : span(places, n_kept)) {
      const int32_t column = columns ? columns[at] : int32_t(at);
      *next++ = Candidate(scores[at], task_.finds_neighbors ? column : task_.positions[column]);
    }
  }

  // A number that the best k of the n scores exceed, and few others.
  float find_floor(int64_t n) {
    const float lowest = task_.finds_neighbors ? 0 : kNever;
    std::fill_n(&scores_[n], n_groups_, kNever);
    if (n <= task_.k + kSpare) return lowest;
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
    // Bisects on the leading bits of the floor.
    uint32_t code = Candidate::encode(lowest);
    for (uint32_t step = uint32_t{1} << 31; step >= 1 << 12; step /= 2) {
      if (step > code) continue;
      const Floats floor = repeat(Candidate::decode(code - step));
      int64_t n_above = 0;
      for (int64_t at = 0; at < n_groups_; at += kWidth)
        n_above += std::popcount(bits_above(load(&maxima_[at]), floor));
      code -= step * (n_above >= task_.k);
      if (uint64_t(n_above - task_.k) <= kSpare) break;
    }
    return Candidate::decode(code);
  }

  const Task& task_;
  const SparseView &left_, &right_;
  const int64_t n_groups_;
  Vector<Cell> cells_;
  Vector<float> scores_;
  Vector<int32_t> columns_;
  Vector<uint32_t> places_;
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

// Sparse rows expand |x - c|^2 into norms and a product. That would cancel far from the origin, so
// each column that all rows hold, such as a date, is taken relative to its first value.
#include "cluster/space.hpp"
#include "cluster/tile.hpp"

namespace pyminer::cluster {
namespace {

constexpr int64_t kPanel = 4 * kTileRows;  // centers whose products stay in registers

class SparseSpace final : public Space {
 public:
  SparseSpace(const MatrixView& matrix, Monitor& monitor)
      : Space(shape_of(matrix)),
        matrix_(matrix),
        origin_(shape.n_columns, 0),
        scratch_(monitor.n_threads()) {
    pair_cycles = 1 + shape.n_entries / (4.0 * shape.n_rows + 1);
    const auto find_longest = [&](const auto& x) {
      for (int64_t i = 0; i < x.n_rows; ++i) longest_row_ = std::max(longest_row_, x[i].size);
    };
    std::visit(find_longest, matrix);
    if (shape.n_rows > 0) find_origin();
  }

  void set_centers(span<const double> centers, Monitor& monitor) override {
    const int64_t width = shape.n_columns;
    centers_ = centers.data();
    n_centers_ = count_centers(centers, width);
    stride_ = count_chunks(n_centers_, kTileRows) * kTileRows;
    monitor.require_memory(8.0 * (stride_ + n_centers_) * width, "The centers",
                           "Use fewer clusters or features, or raise memory_limit.");
    turned_.resize(width * stride_);
    norms_.assign(stride_, 0);
    parallel_for(monitor, n_centers_, 1 + (1 << 17) / width, [&](int64_t begin, int64_t end, int) {
      for (int64_t c = begin; c < end; ++c) {
        norms_[c] = squared_distance(DenseRow<double>{&centers[c * width], width}, origin_.data());
      }
    });
    const DenseView<double> view{centers_, n_centers_, width, width};
    parallel_for(monitor, width, 256 + (1 << 16) / stride_, [&](int64_t begin, int64_t end, int) {
      const DenseView<double> part{view.values + begin, n_centers_, end - begin, width};
      for (int64_t c = 0; c < stride_; c += kTileRows) {
        load_tile(
            part, [&](int lane) { return std::min(c + lane, n_centers_ - 1); },
            reinterpret_cast<Doubles*>(&turned_[begin * stride_ + c]), stride_ / kTileRows);
      }
      for (int64_t j = begin; j < end; ++j) {
        for (int64_t c = 0; origin_[j] != 0 && c < stride_; ++c)
          turned_[j * stride_ + c] -= origin_[j];
      }
    });
  }

  void nearest(span<const int64_t> rows, span<const int32_t>, Matches& found, int worker) override {
    for (size_t at = 0; at < rows.size(); ++at) {
      const double* squares = measure(rows[at], scratch_[worker]);
      BestTwo<Doubles> lanes;
      int32_t c = 0;
      for (; c + kTileRows <= n_centers_; c += kTileRows) {
        lanes.offer(c, simd::load_as<Doubles>(squares + c));
      }
      double first = INFINITY, second = INFINITY;
      int32_t center = 0;
      const auto offer = [&](int32_t offered, double value) {
        center = (value < first) | ((value == first) & (offered < center)) ? offered : center;
        second = std::min(second, std::max(first, value));
        first = std::min(first, value);
      };
      for (int lane = 0; lane < kTileRows; ++lane) {
        offer(lanes.center[lane] + lane, lanes.first[lane]);
        second = std::min(second, lanes.second[lane]);
      }
      for (; c < n_centers_; ++c) offer(c, squares[c]);
      const double error = 1e-11 * (norms_[center] + first);
      found.centers[at] = center;
      found.upper[at] = first + error;
      found.lower[at] = second * (1 - 1e-11) - error;
    }
  }

  void estimate(int64_t begin, int64_t end, double* out, int worker) override {
    for (int64_t i = begin; i < end; ++i) {
      const double* squares = measure(i, scratch_[worker]);
      for (int64_t c = 0; c < n_centers_; ++c) out[c * kBlockRows + i - begin] = squares[c];
    }
  }

  double squared_distance_to(int64_t row, int32_t c) const override {
    const double* center = centers_ + c * shape.n_columns;
    double sum = norms_[c];
    for_entries(row, [&](int64_t j, double value) {
      sum += value * (value - 2 * (center[j] - origin_[j]));
    });
    return sum < kNoise * norms_[c] ? 0 : sum;
  }

  void apply(span<const Change> changes) const override {
    for (const Change& change : changes) {
      double squares = 0;
      for_entries(change.row, [&](int64_t j, double value) {
        change.sums->offsets[j] += change.weight * value;
        squares += value * value;
      });
      change.sums->note(change.weight, squares);
    }
  }

  void copy_row(int64_t row, double* out) const override {
    std::ranges::copy(origin_, out);
    for_entries(row, [&](int64_t j, double value) { out[j] += value; });
  }

  double* common_anchor() override { return origin_.data(); }

 private:
  static constexpr double kNoise = 1e-14;  // a smaller share of a norm is left by rounding alone
  struct Entry {
    const double* column;  // of the centers
    double value;
  };
  struct Scratch {
    Vector<Entry> entries;
    Vector<double> squares;
  };

  // Calls body(column, value less the origin's).
  template <class Body>
  [[gnu::always_inline]] void for_entries(int64_t i, Body body) const {
    const auto walk = [&](const auto& x) {
      const auto row = x[i];
      if constexpr (!row.kDense) {
        for (int64_t at = 0; at < row.size; ++at) {
          body(row.column(at), row.values[at] - (is_shifted_ ? origin_[row.column(at)] : 0));
        }
      }
    };
    std::visit(walk, matrix_);
  }

  void find_origin() {
    Vector<int64_t> counts(shape.n_columns, 0);
    int64_t n_common = 1;
    for (int64_t i = 0; i < shape.n_rows && n_common > 0; ++i) {
      n_common = 0;
      for_entries(i, [&](int64_t j, double) { n_common += counts[j]++ == i; });
    }
    for_entries(0, [&](int64_t j, double value) {
      if (n_common > 0 && counts[j] == shape.n_rows) origin_[j] = value;
    });
    is_shifted_ = n_common > 0;
  }

  template <int kRegisters>
  void measure_panel(span<const Entry> entries, int64_t first, double own, Scratch& scratch) const {
    Doubles dots[kRegisters] = {};
    for (const auto& [column, value] : entries) {
#pragma GCC unroll 4
      for (int r = 0; r < kRegisters; ++r) {
        dots[r] += value * simd::load_as<Doubles>(column + first + r * kTileRows);
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRegisters; ++r) {
      const Doubles norms = simd::load_as<Doubles>(&norms_[first + r * kTileRows]);
      const Doubles squares = (norms + own) - 2 * dots[r];
      simd::store_at(&scratch.squares[first + r * kTileRows],
                     squares < kNoise * norms ? Doubles{} : squares);
    }
  }

  // The squared distances of a row to all centers.
  const double* measure(int64_t row, Scratch& scratch) const {
    scratch.squares.resize(stride_);
    scratch.entries.resize(longest_row_);
    Entry* end = scratch.entries.data();
    double own = 0;
    const double* const turned = turned_.data();
    const int64_t stride = stride_;
    for_entries(row, [&](int64_t j, double value) {
      *end++ = {turned + j * stride, value};
      own += value * value;
    });
    const span<const Entry> entries(scratch.entries.data(), end);
    for (int64_t c = 0; c < stride; c += kPanel) {
      switch ((stride - c) / kTileRows) {
        case 1:
          measure_panel<1>(entries, c, own, scratch);
          break;
        case 2:
          measure_panel<2>(entries, c, own, scratch);
          break;
        case 3:
          measure_panel<3>(entries, c, own, scratch);
          break;
        default:
          measure_panel<4>(entries, c, own, scratch);
      }
    }
    return scratch.squares.data();
  }

  const MatrixView matrix_;
  Vector<double> origin_, turned_, norms_;  // turned_: the centers less the origin, by column
  PerWorker<Scratch> scratch_;
  bool is_shifted_ = false;
  const double* centers_ = nullptr;
  int64_t n_centers_ = 0, stride_ = 0, longest_row_ = 0;
};

}  // namespace

std::unique_ptr<Space> make_sparse_space(const MatrixView& matrix, Monitor& monitor) {
  monitor.require_memory(16.0 * shape_of(matrix).n_columns, "The centers",
                         "Use fewer features, or raise memory_limit.");
  return std::make_unique<SparseSpace>(matrix, monitor);
}

}  // namespace pyminer::cluster

#include "cluster/spaces.hpp"

#include <cmath>
#include <numeric>

#include "cluster/linkage_points.hpp"
#include "common/simd/registers.hpp"
#include "similarity/edit.hpp"

namespace pyminer::hierarchy {
namespace {

using namespace simd::registers;

// The cosine distance is half the squared distance of unit vectors, a form that does not cancel.
double from_square(double square, Metric metric) {
  return metric == Metric::kCosine ? square / 2 : std::sqrt(square);
}

class DenseSpace : public Space {
 public:
  DenseSpace(const Points& points, Metric metric, Monitor& monitor)
      : Space(points.size),
        width_(points.width),
        metric_(metric),
        monitor_(monitor),
        panels_(count_chunks(size, kPanel) * kPanel * width_, 0) {
    unit = metric == Metric::kCosine ? points.unit * points.unit : points.unit;
    for (int64_t item = 0; item < size; ++item) {
      for (int64_t d = 0; d < width_; ++d) column(item)[d * kPanel] = points[item][d];
    }
  }

  void measure(int32_t, span<const int32_t>, double*, int) override {
    throw std::invalid_argument("single linkage of points is the work of link_points");
  }

  void fill(int64_t begin, int64_t end, double* out, int64_t stride, int) override {
    for (int64_t first = 0; first < end; first += kPanel) {
      if (width_ > 256) monitor_.checkpoint();
      for (int64_t item = begin; item < end; item += kRows) {
        const double *own = column(item), *others = column(first);
        simd::Register<double> sums[kRows][2] = {};
        for (int64_t at = 0; at < width_ * kPanel; at += kPanel) {
#pragma GCC unroll 8
          for (int tile = 0; tile < 2 * kRows; ++tile) {
            const auto step = own[at + tile / 2] - load(others + at + tile % 2 * kLanes);
            sums[tile / 2][tile % 2] += step * step;
          }
        }
#pragma GCC unroll 8
        for (int tile = 0; tile < 2 * kRows; ++tile) {
          double* to = out + (item - begin + tile / 2) * stride + first + tile % 2 * kLanes;
          store(to, sums[tile / 2][tile % 2]);
        }
      }
    }
    for (int64_t item = begin; item < end; ++item, out += stride) {
      for (int64_t other = 0; other < item; ++other) out[other] = from_square(out[other], metric_);
    }
  }

 private:
  static constexpr int kLanes = simd::kLanes<double>, kPanel = 2 * kLanes, kRows = 4;
  double* column(int64_t item) { return &panels_[item / kPanel * kPanel * width_ + item % kPanel]; }

  const int64_t width_;
  const Metric metric_;
  Monitor& monitor_;
  Vector<double> panels_;  // panel, dimension, item
};

// One walk over the columns of a row gives its products with all other rows.
class SparseSpace : public Space {
 public:
  SparseSpace(const MatrixView& matrix, Metric metric, Monitor& monitor)
      : Space(shape_of(matrix).n_rows),
        metric_(metric),
        monitor_(monitor),
        squares_(size),
        products_(monitor.n_threads()) {
    const Shape shape = shape_of(matrix);
    require(shape.n_columns <= INT32_MAX, "X has too many columns");
    monitor.require_memory(32.0 * shape.n_entries + 24.0 * shape.n_columns, "An index of the rows",
                           "Raise memory_limit.");
    std::visit([&](const auto& x) { read(x); }, matrix);
    double largest = 0;
    for (const double value : values_) largest = std::max(largest, std::abs(value));
    const double scale = metric == Metric::kEuclidean ? scale_for(largest) : 1;
    unit = 1 / scale;
    for (double& value : values_) value *= scale;
    holders_ = transpose(rows_, shape.n_columns);
    held_.resize(values_.size());
    Vector<int64_t> next = holders_.offsets;
    for (int64_t item = 0; item < size; ++item) {
      squares_[item] = 0;
      for (int64_t at = rows_.offsets[item]; at < rows_.offsets[item + 1]; ++at) {
        held_[next[rows_.values[at]]++] = values_[at];
        squares_[item] += values_[at] * values_[at];
      }
    }
  }

  void measure(int32_t item, span<const int32_t> others, double* out, int worker) override {
    if (others.empty()) return;
    monitor_.checkpoint();
    products_[worker].assign(others.back() + 1, 0);
    double* products = products_[worker].data();
    for (int64_t at = rows_.offsets[item]; at < rows_.offsets[item + 1]; ++at) {
      const span<const int32_t> holders = holders_[rows_.values[at]];
      const double own = values_[at], *theirs = &held_[holders_.offsets[rows_.values[at]]];
      const int64_t count = std::ranges::upper_bound(holders, others.back()) - holders.begin();
#pragma GCC unroll 4
      for (int64_t next = 0; next < count; ++next) products[holders[next]] += own * theirs[next];
    }
    const double own = squares_[item], *squares = squares_.data();
    const size_t n = others.size();
    if (metric_ == Metric::kJaccard) {
      for (size_t at = 0; at < n; ++at) {
        const double common = products[others[at]], either = own + squares[others[at]] - common;
        out[at] = (either - common) / larger(either, 1.0);
      }
      return;
    }
    for (size_t at = 0; at < n; ++at) {
      const double both = own + squares[others[at]], square = both - 2 * products[others[at]];
      out[at] = square < 1e-4 * both ? exact_square(item, others[at]) : square;
    }
    for (size_t at = 0; at < n; ++at) out[at] = from_square(out[at], metric_);
  }

 private:
  template <class View>
  void read(const View& x) {
    for (int64_t item = 0; item < size; ++item) {
      const auto row = x[item];
      for (int64_t at = 0; at < row.size; ++at) rows_.values.push_back(row.column(at));
      values_.insert(values_.end(), row.values, row.values + row.size);
      rows_.end_row();
      if (metric_ == Metric::kCosine) normalize(span(values_).last(row.size), item);
    }
  }

  // For rows so close that their product cancels their lengths.
  double exact_square(int32_t a, int32_t b) const {
    int64_t left = rows_.offsets[a], right = rows_.offsets[b];
    const int64_t left_end = rows_.offsets[a + 1], right_end = rows_.offsets[b + 1];
    double sum = 0;
    while (left < left_end || right < right_end) {
      const int32_t x = left < left_end ? rows_.values[left] : INT32_MAX;
      const int32_t y = right < right_end ? rows_.values[right] : INT32_MAX;
      const double step = (x <= y ? values_[left++] : 0) - (y <= x ? values_[right++] : 0);
      sum += step * step;
    }
    return sum;
  }

  const Metric metric_;
  Monitor& monitor_;
  Sets rows_, holders_;
  Vector<double> values_, held_, squares_;  // the values of rows_ and of holders_
  std::vector<Vector<double>> products_;
};

[[noreturn]] void refuse(int64_t row, int64_t column, const char* problem) {
  throw std::invalid_argument("the precomputed distance in row " + std::to_string(row) +
                              ", column " + std::to_string(column) + " " + problem);
}

template <class T>
class GivenSpace : public Space {
 public:
  GivenSpace(DenseView<T> x, Monitor& monitor)
      : Space(x.n_rows == x.n_columns ? x.n_rows : (1 + std::sqrt(1 + 8.0 * x.n_columns)) / 2),
        x_(x),
        is_square_(x.n_rows == x.n_columns) {
    require(is_square_ || (x.n_rows == 1 && size * (size - 1) / 2 == x.n_columns),
            "precomputed distances must be a square matrix, or a vector as pdist returns");
    grain = is_square_ ? 2000 : 600;
    parallel_for(monitor, size, kTile, [&](int64_t begin, int64_t end, int) {
      if (!is_square_ && are_in_range(begin, end)) return;
      double largest[kTile] = {};  // of each row, once it is needed
      for (int64_t first = begin; first < size; first += kTile) check(begin, end, first, largest);
    });
  }

  void measure(int32_t item, span<const int32_t> others, double* out, int) override {
    const int64_t n = others.size();
    const int64_t n_in_column =
        is_square_ ? 0 : std::ranges::lower_bound(others, item) - others.begin();
    const auto in_column = [&](int64_t at) { return above_diagonal(others[at]) + item - 1; };
    for (int64_t at = 0; at < n_in_column; ++at) {
      if (at + kAhead < n_in_column) simd::prefetch(in_column(at + kAhead));
      out[at] = *in_column(at);
    }
    const T* const row = above_diagonal(item);
    for (int64_t at = n_in_column; at < n; ++at) out[at] = larger<double>(row[others[at] - 1], 0);
  }

  void fill(int64_t begin, int64_t end, double* out, int64_t stride, int worker) override {
    if (is_square_) return Space::fill(begin, end, out, stride, worker);
    for (int64_t other = 0; other < end; ++other) {
      if (other + 16 < begin)
        prefetch_bytes(above_diagonal(other + 16) + begin - 1, (end - begin) * sizeof(T));
      const T* const values = above_diagonal(other);
      for (int64_t item = std::max(begin, other + 1); item < end; ++item) {
        out[(item - begin) * stride + other] = values[item - 1];
      }
    }
  }

 private:
  static constexpr int64_t kTile = 64, kAhead = 32;

  // Column c > row is at c - 1.
  const T* above_diagonal(int64_t row) const {
    return is_square_ ? x_[row].values + 1 : x_.values + row * (2 * size - row - 3) / 2;
  }

  // A quick look at condensed rows, which are contiguous.
  bool are_in_range(int64_t begin, int64_t end) const {
    int64_t n_wrong = 0;
    const T* const last = above_diagonal(end - 1) + size - 1;
    for (const T* at = above_diagonal(begin) + begin; at < last; ++at) {
      n_wrong += !((*at >= 0) & (*at < 1e140));
    }
    return n_wrong == 0;
  }

  // Distances that were computed in floats are symmetric, and 0 for equal items, only roughly.
  void check(int64_t begin, int64_t end, int64_t first, double* largest) const {
    const int64_t last = std::min(first + kTile, size);
    for (int64_t row = begin; row < end; ++row) {
      const T* values = above_diagonal(row);
      const auto is_noise = [&](double error) {
        double& scale = largest[row - begin];
        if (error != 0 && scale == 0) scale = std::ranges::max(span(x_[row].values, size));
        return std::abs(error) <= 1e-3 * scale && scale < 1e140;
      };
      for (int64_t column = std::max(first, row + 1); column < last; ++column) {
        const double value = values[column - 1];
        const double mirrored = is_square_ ? x_[column].values[row] : value;
        if (!(value >= 0 ? value < 1e140 : is_square_ && is_noise(value))) {
          refuse(row, column, "is negative, NaN or too large");
        }
        if (value != mirrored && !is_noise(value - mirrored)) {
          refuse(row, column, "differs from its mirror image: the matrix must be symmetric");
        }
      }
      if (is_square_ && first == begin && !is_noise(x_[row].values[row])) {
        refuse(row, row, "is not 0: pass distances, not similarities");
      }
    }
  }

  const DenseView<T> x_;
  const bool is_square_;
};

class StringSpace : public Space {
 public:
  StringSpace(RaggedView<int32_t> strings, Monitor& monitor)
      : Space(strings.size()),
        monitor_(monitor),
        index_(similarity::edit_index(
            {strings.offsets, reinterpret_cast<const char*>(strings.values.data()), 4, {}}, 0x1p60,
            0, monitor)),
        matches_(monitor.n_threads()),
        hopefuls_(monitor.n_threads()),
        outlines_(size) {
    for (int64_t item = 0; item < size; ++item) {
      outlines_[item] = {0, strings.length(item)};
      for (const int32_t letter : strings[item]) {
        outlines_[item].letters |= uint64_t{1} << (letter & 63);
      }
    }
    for (int at = 0; at < monitor.n_threads(); ++at) matchers_.push_back(index_->matcher());
    const int64_t length = strings.values.size() / size + 1;
    grain = std::max<int64_t>((1 << 12) / (length * (length / 256 + 1)), 8);
  }

  void measure(int32_t item, span<const int32_t> others, double* out, int worker) override {
    matchers_[worker]->aim(index_->items[item]);
    for (int64_t first = 0, n = others.size(); first < n; first += 8 * grain) {
      monitor_.checkpoint();
      matches_[worker].clear();
      matchers_[worker]->add_matches(others.subspan(first, std::min(8 * grain, n - first)),
                                     matches_[worker]);
      for (const similarity::Match& match : matches_[worker]) *out++ = match.distance;
    }
  }

  // Each letter that the other string lacks must be deleted or replaced, and if that string is
  // longer, the difference must be inserted as well. Letters that share a bit only weaken the
  // bound.
  void measure_below(int32_t item, span<const int32_t> others, const double* bounds, double* out,
                     int worker) override {
    auto& [items, places, distances] = static_cast<Hopefuls&>(hopefuls_[worker]);
    items.resize(others.size());
    places.resize(others.size());
    const Outline own = outlines_[item];
    size_t n = 0;
    for (size_t at = 0; at < others.size(); ++at) {
      const Outline other = outlines_[others[at]];
      const int64_t longer = other.length - own.length;
      const int64_t least =
          std::max(std::popcount(own.letters & ~other.letters) + std::max<int64_t>(longer, 0),
                   std::popcount(other.letters & ~own.letters) + std::max<int64_t>(-longer, 0));
      items[n] = others[at];
      places[n] = at;
      n += least < bounds[at];
    }
    distances.resize(n);
    measure(item, span(items).first(n), distances.data(), worker);
    std::copy_n(bounds, others.size(), out);
    for (size_t at = 0; at < n; ++at) out[places[at]] = distances[at];
  }

 private:
  struct Outline {
    uint64_t letters;
    int64_t length;
  };
  struct Hopefuls {
    Vector<int32_t> items, places;
    Vector<double> distances;
  };

  Monitor& monitor_;
  const std::unique_ptr<similarity::Index> index_;
  std::vector<std::unique_ptr<similarity::Matcher>> matchers_;
  PerWorker<Vector<similarity::Match>> matches_;
  PerWorker<Hopefuls> hopefuls_;
  Vector<Outline> outlines_;
};

}  // namespace

Space::Space(int64_t size) : size(size) {
  require(size > 0 && size < 1 << 30, "X must have 1 to 2^30 rows");
  items_.resize(size);
  std::iota(items_.begin(), items_.end(), 0);
}

void Space::fill(int64_t begin, int64_t end, double* out, int64_t stride, int worker) {
  for (int64_t item = begin; item < end; ++item, out += stride) {
    measure(item, span(items_).first(item), out, worker);
  }
}

std::unique_ptr<Space> space_of_rows(const MatrixView& matrix, Metric metric, Monitor& monitor) {
  const auto* doubles = std::get_if<DenseView<double>>(&matrix);
  const auto* floats = std::get_if<DenseView<float>>(&matrix);
  if (metric == Metric::kPrecomputed) {
    require(doubles || floats, "precomputed distances must be dense, as a gap would count as 0");
    if (doubles) return std::make_unique<GivenSpace<double>>(*doubles, monitor);
    return std::make_unique<GivenSpace<float>>(*floats, monitor);
  }
  require(first_non_finite(matrix, monitor) < 0, "X holds NaN or infinity");
  if (!doubles && !floats) return std::make_unique<SparseSpace>(matrix, metric, monitor);
  require(metric != Metric::kJaccard, "sets must be sparse rows");
  const Points points(matrix, metric == Metric::kCosine, monitor);
  return std::make_unique<DenseSpace>(points, metric, monitor);
}

std::unique_ptr<Space> space_of_strings(RaggedView<int32_t> strings, Monitor& monitor) {
  return std::make_unique<StringSpace>(strings, monitor);
}

}  // namespace pyminer::hierarchy

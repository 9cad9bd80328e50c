#include "tree/bins.hpp"

#include <cmath>

#include "common/hash.hpp"
#include "common/parallel.hpp"
#include "common/sort.hpp"

namespace pyminer::tree {
namespace {

constexpr int64_t kBlockRows = 256;

class DistinctValues {
 public:
  bool is_full() const { return size_ == kBins; }

  void add(double value) {
    const uint64_t key = sort_key(value);
    size_t at = (key ^ key >> 32) * kGolden >> 54;
    if (slots_[at] == key || value != value || is_full()) return;
    while (slots_[at] != key && slots_[at] != 0) at = (at + 1) % slots_.size();
    if (std::exchange(slots_[at], key) == 0) values_[size_++] = value + 0.0;
  }

  span<const double> values() const { return span(values_).first(size_); }

 private:
  std::array<uint64_t, 1024> slots_{};  // no number has the key 0
  std::array<double, kBins> values_;
  int size_ = 0;
};

void sort_values(Vector<double>& values) {
  std::erase_if(values, [](double value) { return value != value; });
  radix_sort(span(values), sort_key);
}

// Each bin takes its share of the rows that are left, so a value that fills many wastes none.
int cut_equally(span<const double> sorted, int n_bins, double* tops) {
  int n_cuts = 0;
  for (size_t done = 0; n_bins > 1 && done < sorted.size(); --n_bins) {
    const double last = sorted[done + (sorted.size() - done - 1) / n_bins];
    const size_t first = std::ranges::lower_bound(sorted, last) - sorted.begin();
    const size_t end = std::ranges::upper_bound(sorted, last) - sorted.begin();
    const bool is_heavy = first > done && (end - first) * n_bins > sorted.size() - done;
    done = is_heavy ? first : end;  // a heavy value gets the next bin to itself
    if (done < sorted.size()) tops[n_cuts++] = midpoint(sorted[done - 1], sorted[done]);
  }
  return n_cuts + 1;
}

// Several binary searches at once, since each step of one must wait for the step before.
template <class T>
void search_bins(const DenseView<T>& rows, int64_t feature, int64_t begin, int64_t end,
                 const double* tops, int n_bins, uint8_t* bins) {
  constexpr int kLanes = 8;
  const int first_step = std::bit_floor(unsigned(n_bins - 1));
  const int64_t n_features = rows.n_columns, stride = rows.row_stride;
  for (int64_t row = begin; row < end; row += kLanes) {
    double values[kLanes];
    int64_t found[kLanes] = {};
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = rows.values[std::min(row + lane, end - 1) * stride + feature];
    for (int64_t step = first_step; step > 0; step /= 2) {
      const double* const probe = tops + step - 1;
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        found[lane] += step & -int64_t{values[lane] > probe[found[lane]]};
        asm("" : "+r"(found[lane]));  // keeps GCC from emulating gathers
      }
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      bins[std::min(row + lane, end - 1) * n_features + feature] =
          values[lane] != values[lane] ? kMissingBin : std::min<int64_t>(found[lane], n_bins - 1);
    }
  }
}

}  // namespace

double Bins::threshold(int64_t feature, int below, int above) const {
  const double* top = &tops[feature * kBins];
  return scale(feature) == Scale::kExact ? midpoint(top[below], top[above])
                                         : top[(below + above - 1) / 2];
}

void Bins::check() const {
  require(std::ssize(tops) == n_features() * kBins && sizes.size() == scales.size() &&
              std::ranges::count(sizes, 0) == 0,
          "the bins do not match the features");
}

Vector<double> distinct_values(const Features& rows, Monitor& monitor) {
  const Shape shape = shape_of(rows);
  Vector<double> result(kBins * shape.n_columns, NAN);
  const int64_t grain = shape.n_entries < 1 << 16
                            ? 64
                            : std::clamp<int64_t>(shape.n_columns / monitor.n_threads(), 1, 64);
  parallel_for(monitor, shape.n_columns, grain, [&](int64_t begin, int64_t end, int) {
    std::vector<DistinctValues> found(end - begin);
    for (int64_t first = 0; first < shape.n_rows; first += kBlockRows) {
      monitor.checkpoint();
      for (int64_t feature = begin; feature < end; ++feature) {
        DistinctValues& values = found[feature - begin];
        if (values.is_full()) continue;
        std::visit(
            [&](const auto x) {
              for (int64_t row = first; row < std::min(first + kBlockRows, x.n_rows); ++row)
                values.add(x[row].values[feature]);
            },
            rows);
      }
    }
    for (int64_t feature = begin; feature < end; ++feature) {
      for (int64_t at = 0; const double value : found[feature - begin].values())
        result[at++ * shape.n_columns + feature] = value;
    }
  });
  return result;
}

Vector<double> choose_bins(const Features& sample, span<const double> distinct, int max_bins,
                           span<uint8_t> scales, span<uint8_t> sizes, Monitor& monitor) {
  const auto [n_rows, n_features, n_entries] = shape_of(sample);
  require(std::ssize(distinct) == kBins * n_features && std::ssize(scales) == n_features &&
              sizes.size() == scales.size() && max_bins >= 2 && max_bins < kBins,
          "the sample does not match the features");
  Vector<double> tops(kBins * n_features, INFINITY);
  parallel_for(monitor, n_features, 1 + 16384 / (n_rows + 1),
               [&, n = n_features](int64_t begin, int64_t end, int) {
                 Vector<double> values;
                 for (int64_t feature = begin; feature < end; ++feature) {
                   values.resize(kBins);
                   for (int64_t at = 0; at < kBins; ++at) values[at] = distinct[at * n + feature];
                   sort_values(values);
                   sizes[feature] = std::clamp<size_t>(values.size(), 1, kMissingBin);
                   if (Scale{scales[feature]} == Scale::kCategories) {
                     if (!values.empty() && values.size() < kBins)
                       sizes[feature] = std::min(bin_of_category(values.back()) + 1, kMissingBin);
                     continue;
                   }
                   const bool is_exact = std::ssize(values) <= max_bins;
                   scales[feature] = uint8_t(is_exact ? Scale::kExact : Scale::kCoarse);
                   if (is_exact) {
                     std::ranges::copy(values, &tops[feature * kBins]);
                     continue;
                   }
                   std::visit(
                       [&](const auto x) {
                         values.resize(x.n_rows);
                         for (int64_t row = 0; row < x.n_rows; ++row)
                           values[row] = x[row].values[feature];
                       },
                       sample);
                   sort_values(values);
                   sizes[feature] = cut_equally(values, max_bins, &tops[feature * kBins]);
                 }
               });
  return tops;
}

Vector<uint8_t> to_bins(const Features& rows, Bins bins, Monitor& monitor) {
  const Shape shape = shape_of(rows);
  bins.check();
  require(shape.n_columns == bins.n_features(), "the rows do not match the bins");
  Vector<uint8_t> result(shape.n_entries);
  parallel_for(monitor, shape.n_rows, std::max(shape.rows_with(1 << 16), kBlockRows),
               [&](int64_t begin, int64_t end, int) {
                 std::visit(
                     [&](const auto x) {
                       for (int64_t first = begin; first < end; first += kBlockRows) {
                         const int64_t stop = std::min(first + kBlockRows, end);
                         for (int64_t feature = 0; feature < x.n_columns; ++feature) {
                           if (bins.scale(feature) != Scale::kCategories) {
                             search_bins(x, feature, first, stop, &bins.tops[feature * kBins],
                                         bins.n_bins(feature), result.data());
                             continue;
                           }
                           for (int64_t row = first; row < stop; ++row) {
                             const int bin = bin_of_category(x[row].values[feature]);
                             result[row * x.n_columns + feature] =
                                 bin < bins.n_bins(feature) ? bin : kMissingBin;
                           }
                         }
                       }
                     },
                     rows);
               });
  return result;
}

}  // namespace pyminer::tree

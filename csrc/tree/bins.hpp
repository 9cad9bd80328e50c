// Cuts each feature into at most 255 bins of equal depth, so that a value is one byte. A feature
// with no more distinct values than that gets a bin for each, and loses nothing.
#pragma once

#include <bit>

#include "common/sort_key.hpp"
#include "tree/trees.hpp"

namespace pyminer::tree {

enum class Scale : uint8_t { kExact, kCoarse, kCategories };

struct Bins {
  span<const double> tops;  // kBins for each feature: its bins' highest values, then infinities
  span<const uint8_t> scales;
  span<const uint8_t> sizes;  // how many bins each feature has, beside the one for gaps

  int64_t n_features() const { return scales.size(); }
  Scale scale(int64_t feature) const { return static_cast<Scale>(scales[feature]); }
  int n_bins(int64_t feature) const { return sizes[feature]; }
  // A threshold that parts the bin `below` from the next one in use.
  double threshold(int64_t feature, int below, int above) const;
  void check() const;
};

// A value in [low, high), midway where floats allow.
inline double midpoint(double low, double high) {
  const double middle = low / 2 + high / 2;
  return middle >= low && middle < high ? middle : low;
}

// kBins rows: up to that many distinct values of each feature, then NaN. The result for several
// such matrices, put below each other, is that for all their rows.
Vector<double> distinct_values(const Features& rows, Monitor& monitor);

// Returns the tops. Fills in the sizes, and the scale of each feature not marked as categories.
Vector<double> choose_bins(const Features& sample, span<const double> distinct, int max_bins,
                           span<uint8_t> scales, span<uint8_t> sizes, Monitor& monitor);

// A byte for each value, row after row.
Vector<uint8_t> to_bins(const Features& rows, Bins bins, Monitor& monitor);

inline Shape shape_of(const Features& rows) {
  return std::visit([](const auto& x) { return Shape{x.n_rows, x.n_columns, x.n_entries()}; },
                    rows);
}

}  // namespace pyminer::tree

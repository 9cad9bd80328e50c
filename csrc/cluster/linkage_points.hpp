// The points of a linkage: a copy of the rows that is safe to square, and their k-d order.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::hierarchy {

inline constexpr int kLeaf = 64;

// Rows as doubles, moved and scaled without rounding so that no square overflows or vanishes.
struct Points {
  Points(const MatrixView& matrix, bool unit_length, Monitor& monitor);
  double* operator[](int64_t point) { return values.data() + point * width; }
  const double* operator[](int64_t point) const { return values.data() + point * width; }

  int64_t size, width;
  Vector<double> values;
  double unit;  // what a distance of 1 stands for
};

// The power of two that brings this magnitude to about 2^40.
double scale_for(double largest);
// Divides a row by its length, and throws if it has none.
void normalize(span<double> values, int64_t row);
// Takes points in ascending order, and puts those that are close into runs of kLeaf.
void sort_spatially(const Points& points, span<int32_t> members, Monitor& monitor);

}  // namespace pyminer::hierarchy

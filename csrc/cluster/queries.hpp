// Single passes over rows, given centers or labels. Each is linear in the rows.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::cluster {

struct Nearest {
  Vector<int32_t> labels;
  Vector<double> squares;  // of the distances, if asked for
};

Nearest nearest_centers(const MatrixView& matrix, span<const double> centers, bool with_squares,
                        Monitor& monitor);

// The distance of each row to each center.
template <class T>
Vector<T> center_distances(const MatrixView& matrix, span<const double> centers, Monitor& monitor);

// The stored values, with each row scaled to unit length, and 0 or 1 for whether it has a length.
std::pair<Vector<double>, Vector<double>> unit_rows(const MatrixView& matrix, Monitor& monitor);

// The first row with each label, or the number of rows if there is none.
Vector<int64_t> first_rows(span<const int32_t> labels, int32_t n_labels);

struct Moments {
  Vector<double> weights, means, variances;  // of each group, and each of its columns
};

// Of dense rows. It takes two passes, so nothing cancels.
Moments group_moments(const MatrixView& matrix, span<const double> weights,
                      span<const int32_t> labels, int32_t n_groups, Monitor& monitor);

// Each dense row's squared Mahalanobis distance to its group, whose columns are independent.
Vector<double> group_distances(const MatrixView& matrix, span<const int32_t> labels,
                               span<const double> means, span<const double> variances,
                               Monitor& monitor);

}  // namespace pyminer::cluster

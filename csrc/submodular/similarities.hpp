// The sources of similarities for facility location. They borrow their arrays.
//
// Among rows, a similarity is their dot product, or `highest` minus their Euclidean distance.
// Each sums its terms in the order of the columns, whatever the width of the vectors.
#pragma once

#include "common/sparse.hpp"
#include "submodular/facility_location.hpp"

namespace pyminer::submodular {

struct Measure {
  bool is_distance;
  double highest;
};

// T is float or double, which is also the precision of the sums.
template <class T>
std::unique_ptr<Similarities> among_dense_rows(span<const T> values, int64_t n_rows,
                                               Measure measure);

std::unique_ptr<Similarities> among_sparse_rows(SetsView rows, span<const double> values,
                                                int64_t n_columns, Measure measure);

// A matrix of candidates by points.
template <class T>
std::unique_ptr<Similarities> from_matrix(span<const T> values, int64_t n_rows, double highest);

}  // namespace pyminer::submodular

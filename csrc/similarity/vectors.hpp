// An index of float32 or float64 vectors, under the cosine or the Euclidean distance. Distances are
// summed in float64, in one order on every instruction set. A zero vector has no cosine.
#pragma once

#include "similarity/index.hpp"
#include "similarity/projections.hpp"

namespace pyminer::similarity {

std::unique_ptr<Index> vector_index(Items vectors, const ProjectionOptions& options,
                                    Monitor& monitor);

// The largest magnitude, or NaN. If `copy` is given, the values are copied there in the same pass.
template <class Real>
double largest_magnitude(span<const Real> values, span<Real> copy, Monitor& monitor);

}  // namespace pyminer::similarity

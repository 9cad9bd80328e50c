// Scores of linear models.
#pragma once

#include <optional>

#include "common/matrix.hpp"

namespace pyminer::linear {

// Each row's score under each model, or nothing if one is not finite. So a NaN or an infinity in
// the matrix is found without a pass of its own.
std::optional<Vector<double>> scores(const MatrixView& matrix, span<const double> weights,
                                     span<const double> intercepts, Monitor& monitor);

// For each row, the first model with the highest score. Of a single model, whether it is positive.
Vector<int64_t> best_classes(span<const double> scores, int64_t n_models);

// Scores of one class against the rest, as probabilities that sum to 1 for each row.
Vector<double> probabilities(span<const double> scores, int64_t n_models);

}  // namespace pyminer::linear

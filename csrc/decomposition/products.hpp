// Products of a dense or sparse matrix X with blocks of vectors, in doubles. Results are matrices,
// row after row. Sums over the rows of X run in parts that depend on its shape alone.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::decomposition {

// block X' X, in one read of X for every few rows of the block.
Vector<double> gram_product(const MatrixView& x, DenseView<double> block, Monitor& monitor);

// X factors, for a sparse X.
Vector<double> project(const MatrixView& x, DenseView<double> factors, Monitor& monitor);

// weights X and block X', for a dense X.
Vector<double> combine_rows(const MatrixView& x, DenseView<double> weights, Monitor& monitor);
Vector<double> dot_rows(const MatrixView& x, DenseView<double> block, Monitor& monitor);

// Two rows: the sums of X - centre down the columns, and those of its squares. The centre may be
// empty.
Vector<double> column_moments(const MatrixView& x, span<const double> centre, Monitor& monitor);

Vector<double> row_squares(const MatrixView& x, Monitor& monitor);

}  // namespace pyminer::decomposition

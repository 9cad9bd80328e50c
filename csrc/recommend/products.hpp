// The k best columns in rows of the product of two sparse matrices. That finds neighbours, and also
// what neighbours recommend.
//
// A thread adds one row's terms into a dense array. It then revisits the terms if they are few, and
// else scans the array in registers. The maxima of interleaved groups bound the k-th best score, so
// few more than k are sorted. Time is linear in the terms, and memory in the columns.
#pragma once

#include "recommend/ranking.hpp"

namespace pyminer::recommend {

// How a column's n terms left * right, which add up to `sum`, make its score.
enum class Rule {
  kSum,        // sum
  kShrunk,     // sum * n / (n + constant)
  kJaccard,    // sum / (the left row's length + per_column - sum) * sum / (sum + constant)
  kLeftMean,   // per_column + sum / (constant + the sum of the left values)
  kRightMean,  // per_column + sum / (constant + the sum of the right values)
};

struct Product {
  const SparseView &left, &right;
  Rule rule;
  float constant;
  span<const float> per_column;  // for the rules that name it
};

// Only positive scores count, and ties go to the lower column. A row is not its own neighbour.
Sparse nearest(Product product, span<const int32_t> rows, int64_t k, Monitor& monitor);

// Any of the `eligible` columns counts, with terms or without, unless that row of `seen` holds it.
// Ties go to the earlier one. For a mean, they must be in descending order of per_column.
Sparse best_products(Product product, span<const int32_t> rows, span<const int32_t> eligible,
                     const SparseView* seen, int64_t k, Monitor& monitor);

// For each i, over the columns that left[left_rows[i]] shares with right[right_rows[i]]: the sum of
// the products, and the sum of the left values. The rows of `right` must be sorted.
std::pair<Vector<float>, Vector<float>> match_pairs(const SparseView& left, const SparseView& right,
                                                    span<const int32_t> left_rows,
                                                    span<const int32_t> right_rows,
                                                    Monitor& monitor);

}  // namespace pyminer::recommend

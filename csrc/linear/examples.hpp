// One two-class problem: minimise w.w / 2 + sum of cost * loss(margin), where a row's margin is
// sign * (w.x + b). Coefficients are passed as one vector, w and then b.
//
// Both losses have a slope in [-1, 0]. Its negative is called the row's pull. Pulls are the dual
// variables, divided by the costs: at the optimum, w is the sum of cost * pull * sign * x.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::linear {

struct Examples {
  MatrixView matrix;
  span<const int32_t> classes;
  span<const double> costs;
  Shape shape;

  Examples(const MatrixView& matrix, span<const int32_t> classes, span<const double> costs)
      : matrix(matrix), classes(classes), costs(costs), shape(shape_of(matrix)) {
    require(std::ssize(classes) == shape.n_rows && std::ssize(costs) == shape.n_rows,
            "each row needs a class and a cost");
  }

  void require_coefficients(span<const double> vector) const {
    require(std::ssize(vector) == shape.n_columns + 1, "the coefficients have the wrong size");
  }
};

struct Task {
  int32_t positive;  // the class with the sign +1
  bool logistic;     // or else the hinge
  bool fit_intercept;

  double sign(int32_t of_class) const { return 2 * int{of_class == positive} - 1; }
};

// Calls visit(i, row) for the first n rows of `order`, and has each in the cache by then.
// `expect(i)` may prefetch more.
template <class View, class Expect, class Visit>
[[gnu::always_inline]] inline void visit_in_order(const View& x, span<const int64_t> order,
                                                  size_t n, Expect expect, Visit visit) {
  for (size_t at = 0; at < n; ++at) {
    if (at + 16 < order.size()) {
      x.prefetch_offset(order[at + 16]);
      for (const void* address : expect(order[at + 16])) __builtin_prefetch(address);
      x[order[at + 6]].prefetch();
    }
    visit(order[at], x[order[at]]);
  }
}

}  // namespace pyminer::linear

// The passes of the batch solvers. Each returns sums over the rows, so the results for chunks,
// batches of a file and partitions of a cluster simply add up. They keep no state for a row.
//
// One pass gives the objective, its gradient, and a point of the dual problem, whose value bounds
// the optimum from below.
#pragma once

#include "linear/examples.hpp"

namespace pyminer::linear {

struct Probe {
  span<const double> coefficients;
  double smoothing = 1;  // of the hinge
  // The share of the rows that goes into the Hessian: a fixed sample, spread evenly. 0 for none.
  double rate = 0;
  span<const int64_t> block = {};  // the Hessian's columns
  span<const double> pulls = {};   // a dual point to use in place of the margins' own
  bool objective_only = false;
};

enum Scalar { kLoss, kSmoothed, kNegativeDual, kPositiveDual, kCurved, kScalars };

struct Sums {
  Vector<double> scalars;  // kCurved is about the number of rows with curvature
  // The sum of cost * pull * (x, 1) for the negative rows, and then for the positive ones.
  Vector<double> pulled;
  // With a whole block, how the hinge's gradient moves with its smoothing: the signed sum of
  // cost * (pull - 1/2) * (x, 1) over the curved rows. With a part, the Hessian's diagonal.
  Vector<double> extra;
  Vector<double> hessian;
};

Sums measure(const Examples& examples, const Task& task, const Probe& probe, Monitor& monitor);

// Moves the pulls of the Hessian's sample as if the Newton step `direction` had been taken, and
// returns the change in the dual scalars and in `pulled`. That cancels the gradient in the duality
// gap, so the bound becomes about as tight as the Newton decrement, whatever the features' scale.
Sums repair(const Examples& examples, const Task& task, const Probe& probe,
            span<const double> direction, Monitor& monitor);

// The margins of all rows, and then their changes along `direction`.
Vector<double> project(const Examples& examples, const Task& task, span<const double> coefficients,
                       span<const double> direction, Monitor& monitor);

// The slope and the curvature of the summed loss, at each step along a projection.
Vector<double> slopes(span<const double> projection, span<const double> costs, const Task& task,
                      double smoothing, span<const double> steps, Monitor& monitor);

// For each column: the sum of its values, the sum of their squares, and how many are not zero.
Vector<double> column_moments(const MatrixView& matrix, Monitor& monitor);

}  // namespace pyminer::linear

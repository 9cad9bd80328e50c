// Averaged stochastic gradient descent, by epochs or online. A step costs only the row's entries.
//
// No learning rate is asked for. Each column has its own, from its scale and from how often it
// occurs, and dense rows are centred, so the steps do not depend on the features' units. A step is
// cut short where it would carry its own row far beyond the margin.
//
// The penalty and the average touch every column, so they are settled once for a run of steps.
#pragma once

#include "linear/examples.hpp"

namespace pyminer::linear {

enum Column { kSum, kSquares, kCount, kRate, kCentre, kColumnFields };
// The first three describe the rows behind the columns' moments.
enum Clock { kRows, kEntries, kCost, kEarlierRows, kSteps, kUnsettled, kAveraged, kClockFields };

// The caller owns the state, so that it can be saved. It starts as zeros.
struct SgdState {
  span<double> clock;
  span<double> columns;              // kColumnFields x n_columns
  span<double> iterates;             // for each two-class problem, the weights and the intercept
  span<double> weights, intercepts;  // their averages, which are the result
};

// One epoch in random order on one problem. The moments of all rows are in the state already.
// Returns the sum of the losses met on the way.
double sgd_epoch(const Examples& examples, const Task& task, const SgdState& state,
                 int64_t batch_size, uint64_t seed, Monitor& monitor);

// Learns from each row once, in order, on the problems task.positive, task.positive + 1 and so on.
// The result does not depend on how a stream of rows is cut into calls.
void sgd_online(const Examples& examples, const Task& task, const SgdState& state,
                Monitor& monitor);

}  // namespace pyminer::linear

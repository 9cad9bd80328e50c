// Dual coordinate descent: visit the rows in random order, and move each one's pull to raise the
// dual objective (Hsieh and others, 2008). A visit costs two sweeps over the row's entries.
//
// An unpenalised intercept adds the constraint that the signed pulls sum to zero, which no single
// coordinate can keep. So the intercept is that constraint's multiplier in an augmented Lagrangian:
// within a sweep it acts as a penalised feature, and between sweeps the penalty's centre moves to
// it.
//
// For the hinge, rows that sit firmly at a bound are set aside until the others have converged.
#pragma once

#include "common/random.hpp"
#include "linear/examples.hpp"

namespace pyminer::linear {

class DualDescent {
 public:
  // `carries` is empty, or has 1 - s * s for each column that the caller has scaled by s < 1. Such
  // a column's penalty is centred anew for each sweep, like the intercept's, so that the optimum is
  // that of the columns before scaling.
  DualDescent(const Examples& examples, const Task& task, span<const double> carries, uint64_t seed,
              Monitor& monitor);

  // Makes about as many visits as there are rows, or fewer if the gap seems to be below `goal`.
  // Returns that estimate of the duality gap, which proves nothing.
  double run_epoch(double goal, Monitor& monitor);

  // The dual objective, if the signed pulls summed to zero.
  double objective() const;

  // Brings back the rows that were set aside.
  void restore();

  Vector<double> coefficients() const { return coefficients_; }
  Vector<double> pulls() const;

 private:
  struct alignas(32) RowState {
    double pull, signed_cost, squared_norm;
  };

  double sweep(Monitor& monitor);

  const Examples examples_;
  const Task task_;
  Random random_;
  Vector<RowState> rows_;
  Vector<int64_t> active_;
  Vector<double> coefficients_, carries_, centres_;
  double penalty_ = 0, imbalance_ = 0, firm_slack_;
};

}  // namespace pyminer::linear

// What the optimiser needs of a set function: the gain of each candidate over a current set.
//
// Gains must not grow as the set does, even after rounding, by more than rounding(). A sum in a
// fixed order of terms that never grow has this property, since rounding is monotone.
#pragma once

#include <limits>

#include "common/monitor.hpp"

namespace pyminer::submodular {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Candidates = span<const int32_t>;

class Objective {
 public:
  virtual ~Objective() = default;

  virtual int64_t n_candidates() const = 0;
  // Empties the current set, and returns its value. It comes before the next two.
  virtual double clear() = 0;
  // Adds a candidate that is not in the set, and returns the new value.
  virtual double add(int32_t candidate, Monitor& monitor) = 0;
  // The candidates are distinct, and not in the set.
  virtual void gains(Candidates candidates, span<double> out, Monitor& monitor) = 0;

  // No set is worth more.
  virtual double ceiling() const { return kInfinity; }
  virtual double rounding() const { return 0; }
  // How many gains it pays to ask for at once.
  virtual int64_t batch_size() const { return 1; }
};

}  // namespace pyminer::submodular

// A sum of objectives with non-negative factors, which is again monotone and submodular.
#pragma once

#include <memory>

#include "submodular/objective.hpp"

namespace pyminer::submodular {

struct Term {
  double factor;
  Objective* objective;  // borrowed, and in no other term
  Candidates numbers;    // the objective's own, distinct number for each candidate of the sum
};

std::unique_ptr<Objective> combination(std::vector<Term> terms);

}  // namespace pyminer::submodular

// Beta distributions with both parameters at least 1: beliefs about a rate of success.
#pragma once

#include "common/random.hpp"

namespace pyminer::bandits {

struct Beta {
  double a, b;
};

// From two gamma variates, each by the method of Marsaglia and Tsang (2000).
double draw(Beta belief, Random& random);

// The probability that beliefs[chosen] gives the highest draw, to about four digits, and never 0.
// It integrates that density times the others' distribution functions by Simpson's rule, over the
// log-odds, where all are smooth. Steps follow the narrowest density at hand, so there are about
// a hundred, however much the counts differ.
double chance_of_highest(span<const Beta> beliefs, size_t chosen);

}  // namespace pyminer::bandits

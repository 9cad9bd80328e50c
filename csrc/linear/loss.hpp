// The losses as functions of the margin, without branches or library calls, so that loops over them
// vectorise. The exponential and the logarithm are good to a few units in the last place.
#pragma once

#include <bit>
#include <cmath>

#include "common/vector.hpp"

namespace pyminer::linear {

// A choice by bit masks, which GCC never turns back into a branch.
inline double select(bool condition, double chosen, double other) {
  const uint64_t mask = -uint64_t{condition};
  return std::bit_cast<double>((std::bit_cast<uint64_t>(chosen) & mask) |
                               (std::bit_cast<uint64_t>(other) & ~mask));
}

inline double at_least(double x, double low) { return select(x < low, low, x); }
inline double clip_to_unit(double x) { return select(x > 1, 1, at_least(x, 0)); }

// e^x for x <= 0. It never falls below 1e-282, which keeps later sums clear of subnormal numbers.
inline double exp_of_negative(double x) {
  constexpr double kRounder = 0x1.8p52;
  x = at_least(x, -650);
  const double rounded = x * 0x1.71547652b82fep0 + kRounder, power = rounded - kRounder;
  const double r = (x - power * 0x1.62e42feep-1) - power * 0x1.a39ef35793c76p-33;
  const double r2 = r * r;  // the Pade approximant of order 6
  const double even = 665280 + r2 * (75600 + r2 * (840 + r2));
  const double odd = r * (332640 + r2 * (10080 + r2 * 42));
  return (even + odd) / (even - odd) *
         std::bit_cast<double>((std::bit_cast<uint64_t>(rounded) + 1023) << 52);
}

// log((1 + s) / (1 - s)) for 0 <= s <= 1/3.
inline double log_of_ratio(double s) {
  double sum = 0;
#pragma GCC unroll 16
  for (int odd = 31; odd > 0; odd -= 2) sum = sum * (s * s) + 2.0 / odd;
  return s * sum;
}

// x log x for 0 <= x <= 1.
inline double x_log_x(double x) {
  const uint64_t bits = std::bit_cast<uint64_t>(x);
  const double power = std::bit_cast<double>(bits >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
  const double fraction = std::bit_cast<double>((bits << 12 >> 12) | 0x3ff0000000000000);
  return x * (power * 0x1.62e42fefa39efp-1 + log_of_ratio((fraction - 1) / (fraction + 1)));
}

struct Terms {
  double loss, smoothed;  // the true loss, and the one that the other terms belong to
  double pull, curvature;
  double dual;  // the row's term in the dual objective, at that pull
};

struct Logistic {
  Terms operator()(double margin) const {
    const double tail = exp_of_negative(-std::abs(margin)), larger = 1 / (1 + tail);
    const double loss = at_least(-margin, 0) + log_of_ratio(tail / (2 + tail));
    const double pull = select(margin < 0, larger, tail * larger);
    return {loss, loss, pull, tail * larger * larger, loss + pull * margin};
  }
  static double dual(double pull) { return -x_log_x(pull) - x_log_x(1 - pull); }
};

// Its corner is rounded by a parabola, over margins within smoothing / 2 of 1.
struct Hinge {
  double smoothing;

  Terms operator()(double margin) const {
    const double steepness = 1 / smoothing, place = (1 - margin) * steepness + 0.5;
    const double pull = clip_to_unit(place);
    return {at_least(1 - margin, 0), pull * (1 - margin + smoothing / 2 * (1 - pull)), pull,
            select(pull == place, steepness, 0), pull};
  }
  static double dual(double pull) { return pull; }
};

template <class Use>
auto with_loss(bool logistic, double smoothing, Use use) {
  return logistic ? use(Logistic{}) : use(Hinge{smoothing});
}

}  // namespace pyminer::linear

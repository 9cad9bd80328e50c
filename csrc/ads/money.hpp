// Exact amounts. A double stands for the decimal that it prints as, so ten bids of 0.1 make 1.
#pragma once

#include "common/vector.hpp"

namespace pyminer::ads {

// A count of units, each a power of ten that is chosen for the amounts at hand.
using Money = __int128;

inline constexpr double kLargestAmount = 1e19;
inline constexpr int kMostDecimals = 18;

// digits * 10^exponent
struct Decimal {
  Money digits;
  int exponent;

  // The shortest one that reads back as this number, which is in [0, kLargestAmount].
  static Decimal of(double number);
  Decimal operator*(Decimal other) const {
    return {digits * other.digits, exponent + other.exponent};
  }
  // In units of 10^-decimals, rounded down.
  Money in_units(int decimals) const;
};

// For amounts that are not negative.
inline double to_double(Money amount) {
  return amount >> 63 == 0 ? double(int64_t(amount)) : double(amount);
}

}  // namespace pyminer::ads

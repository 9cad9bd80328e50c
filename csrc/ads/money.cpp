#include "ads/money.hpp"

#include <charconv>

namespace pyminer::ads {

Decimal Decimal::of(double number) {
  if (number == 0) return {0, 0};
  char text[32];  // as in 1.25e-03
  const char* end = std::to_chars(text, std::end(text), number, std::chars_format::scientific).ptr;
  int64_t digits = 0;
  int n_digits = 0, exponent = 0;
  const char* at = text;
  for (; *at != 'e'; ++at) {
    if (*at != '.') digits = 10 * digits + (*at - '0'), ++n_digits;
  }
  std::from_chars(at + (at[1] == '+' ? 2 : 1), end, exponent);
  return {digits, exponent + 1 - n_digits};
}

Money Decimal::in_units(int decimals) const {
  const int shift = exponent + decimals;
  if (shift < -36) return 0;  // a product has at most 34 digits
  Money power = 1;
  for (int step = 0; step < std::max(shift, -shift); ++step) power *= 10;
  return shift >= 0 ? digits * power : digits / power;
}

}  // namespace pyminer::ads

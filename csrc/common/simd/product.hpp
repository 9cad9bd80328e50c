// fold_product for the tightest loops.
#pragma once

#include "common/hash.hpp"

namespace pyminer::simd {

// GCC moves the halves of an __int128 through the stack, which costs a quarter of a short hash.
[[gnu::always_inline]] inline uint64_t fold_product(uint64_t a, uint64_t b) {
#if defined(__x86_64__)
  uint64_t low, high;
  asm("mulq %3" : "=a"(low), "=d"(high) : "%0"(a), "r"(b) : "cc");
  return low ^ high;
#else
  return pyminer::fold_product(a, b);
#endif
}

}  // namespace pyminer::simd

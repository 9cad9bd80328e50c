// `sums += multiply_pairs(a, b)` as one instruction, which not every processor with AVX-512 has.
#pragma once

#include "common/simd/tiles.hpp"

namespace pyminer::simd {

#if defined(__AVX512BW__)
inline bool has_fused_pairs() { return __builtin_cpu_supports("avx512vnni"); }

[[gnu::always_inline]] inline Register<int32_t> add_fused_pairs(Register<int32_t> sums,
                                                                Register<int32_t> a,
                                                                Register<int32_t> b) {
  // Volatile, so that it is never moved ahead of the test for it.
  asm volatile("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}
#else
inline bool has_fused_pairs() { return false; }

inline Register<int32_t> add_fused_pairs(Register<int32_t> sums, Register<int32_t> a,
                                         Register<int32_t> b) {
  return sums + multiply_pairs(a, b);
}
#endif

}  // namespace pyminer::simd

// The width of this instruction set's vectors. No result depends on it.
#pragma once

namespace pyminer::simd {

#if defined(__AVX512F__)
inline constexpr int kRegisterBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kRegisterBytes = 32;
#else
inline constexpr int kRegisterBytes = 16;
#endif

template <class T>
inline constexpr int kLanes = kRegisterBytes / sizeof(T);

}  // namespace pyminer::simd

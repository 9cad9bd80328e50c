#pragma once

// Promises that no iteration of the next loop reads what another writes, so that it can be
// vectorised without a check for overlap.
#if defined(__clang__)
#define PYMINER_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define PYMINER_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

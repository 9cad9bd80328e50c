// The one random generator: SplitMix64. Give each chunk or sample its own stream, never each
// thread, so that results do not depend on the thread count.
#pragma once

#include "common/hash.hpp"

namespace pyminer {

class Random {
 public:
  explicit Random(uint64_t seed, uint64_t stream = 0)
      : state_(hash_integer(stream, hash_integer(seed))) {}

  uint64_t next() { return mix(state_ += kGolden); }
  uint64_t below(uint64_t n) { return scale_to(next(), n); }
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }  // in [0, 1)

  template <class T>
  void shuffle(span<T> values) {
    for (size_t n = values.size(); n > 1; --n) std::swap(values[n - 1], values[below(n)]);
  }

 private:
  uint64_t state_;
};

}  // namespace pyminer

#pragma once

#include <bit>
#include <cstdint>

namespace pyminer {

// A number that sorts as the value does.
inline std::uint64_t sort_key(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
  return bits ^ (static_cast<std::int64_t>(bits) >> 63 | std::uint64_t{1} << 63);
}

}  // namespace pyminer

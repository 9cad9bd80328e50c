// What the targets share: the check that fails a run, its input, and its time limit.
#pragma once

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "common/monitor.hpp"
#include "common/sparse.hpp"

#define EXPECT(condition) \
  ((condition) ? void() : (std::fprintf(stderr, "%d: %s\n", __LINE__, #condition), std::abort()))

namespace pyminer::fuzz {

// A copy in a block of exactly its size, so that a read beyond either end is caught.
inline std::vector<uint8_t> exact_copy(span<const uint8_t> bytes) {
  return {bytes.begin(), bytes.end()};
}

inline Strings cut_at(span<const uint8_t> bytes, uint8_t separator) {
  Strings parts;
  for (const uint8_t byte : bytes) {
    byte == separator ? parts.end_row() : parts.values.push_back(byte);
  }
  parts.end_row();
  return parts;
}

// libFuzzer's own limit is on the clock, which says little on a busy machine.
inline void stop_when_time_is_up() {
  static const char* const seconds = std::getenv("FUZZ_SECONDS");
  if (seconds && std::clock() / CLOCKS_PER_SEC >= std::atol(seconds)) std::raise(SIGUSR1);
}

void check(uint8_t options, span<const uint8_t> text, Monitor& monitor);

}  // namespace pyminer::fuzz

// The first byte picks the options, and the rest is the text.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static pyminer::Monitor monitor(1, int64_t{1} << 30, [](int64_t, int64_t) {});
  if (size > 0) pyminer::fuzz::check(data[0], {data + 1, size - 1}, monitor);
  pyminer::fuzz::stop_when_time_is_up();
  return 0;
}

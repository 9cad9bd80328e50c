#include "graph/skipgram.hpp"

#include "common/hash.hpp"
#include "common/simd/width.hpp"

namespace pyminer::graph {
namespace {

constexpr int kLanes = simd::kLanes<float>;
constexpr int kParts = kRowAlign / kLanes;
typedef float Lanes __attribute__((vector_size(4 * kLanes), may_alias));
typedef float Eight __attribute__((vector_size(32)));
typedef float Four __attribute__((vector_size(16)));

inline Lanes& lanes_at(float* row, int64_t at) { return *reinterpret_cast<Lanes*>(row + at); }

// Sixteen partial sums s to the four (s[i] + s[i + 8]) + (s[i + 4] + s[i + 12]).
template <class Part>
inline Four fold(const Part* sums) {
  if constexpr (sizeof(Part) == sizeof(Four)) {
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
  } else {
    Eight half;
    if constexpr (sizeof(Part) == sizeof(Eight)) {
      half = sums[0] + sums[1];
    } else {
      half = __builtin_shufflevector(*sums, *sums, 0, 1, 2, 3, 4, 5, 6, 7) +
             __builtin_shufflevector(*sums, *sums, 8, 9, 10, 11, 12, 13, 14, 15);
    }
    return __builtin_shufflevector(half, half, 0, 1, 2, 3) +
           __builtin_shufflevector(half, half, 4, 5, 6, 7);
  }
}

inline Four add_pairs(Four a, Four b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

inline void score(float* input, const std::array<float*, kTargets>& targets, int64_t width,
                  float* scores) {
  Lanes sums[kTargets][kParts] = {};
  for (int64_t at = 0; at < width; at += kRowAlign) {
    for (int part = 0; part < kParts; ++part) {
      const Lanes values = lanes_at(input, at + part * kLanes);
      for (int t = 0; t < kTargets; ++t)
        sums[t][part] += values * lanes_at(targets[t], at + part * kLanes);
    }
  }
  const auto pairs = [&](int t) { return add_pairs(fold(sums[t]), fold(sums[t + 1])); };
  const Four first = add_pairs(pairs(0), pairs(2)), last = add_pairs(pairs(4), Four{});
  std::memcpy(scores, &first, sizeof first);
  std::memcpy(scores + 4, &last, sizeof last);
}

// A Padé approximation of tanh(x / 2), which is 2 sigmoid(x) - 1, to within 0.002.
inline Four centred_sigmoid(Four x) {
  const Four end = Four{} + 3.64f, half = 0.5f * x;
  const Four above = half < -end ? -end : half, y = above > end ? end : above, square = y * y;
  return y * (945 + square * (105 + square)) / (945 + square * (420 + 15 * square));
}

}  // namespace

void train_window(span<float* const> inputs, const Targets& targets, int64_t width, float rate,
                  span<float> scratch) {
  float* steps = scratch.data();
  for (size_t i = 0; i < inputs.size(); ++i)
    score(inputs[i], targets.rows, width, steps + kScratchPerInput * i);

  const Four signs[2] = {{1, -1, -1, -1}, {-1, -1}};
  for (size_t at = 0; at < 2 * inputs.size(); ++at) {
    const Four step =
        (signs[at % 2] - centred_sigmoid(load_unaligned<Four>(steps + 4 * at))) * (rate / 2);
    std::memcpy(steps + 4 * at, &step, sizeof step);
  }

  for (int64_t at = 0; at < width; at += kLanes) {
    Lanes target[kTargets], moved[kTargets] = {};
    for (int t = 0; t < kTargets; ++t) target[t] = lanes_at(targets.rows[t], at);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const float* step = steps + kScratchPerInput * i;
      Lanes& input = lanes_at(inputs[i], at);
      const Lanes before = input;
      Lanes terms[kTargets];
      for (int t = 0; t < kTargets; ++t) {
        moved[t] += step[t] * before;
        terms[t] = step[t] * target[t];
      }
      input = before + (((terms[0] + terms[1]) + (terms[2] + terms[3])) + (terms[4] + terms[5]));
    }
    for (int t = 0; t < kTargets; ++t) lanes_at(targets.changes[t], at) += moved[t];
  }
}

}  // namespace pyminer::graph

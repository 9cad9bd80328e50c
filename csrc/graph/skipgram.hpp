// One step of skip-gram with negative sampling (Mikolov and others, 2013), for a whole window.
//
// The nodes of the window share their negative samples (Ji and others, 2016), which makes the step
// three small matrix products. Sums are taken in the same order on each instruction set.
#pragma once

#include <array>

#include "common/vector.hpp"

namespace pyminer::graph {

inline constexpr int kNegatives = 5, kTargets = 1 + kNegatives;
inline constexpr int64_t kRowAlign = 16;  // rows are padded with zeros to a multiple of this
inline constexpr int64_t kScratchPerInput = 8;

// The node at the centre, and then the negative samples. What a row should move by is added to its
// change, which may be the row itself.
struct Targets {
  std::array<float*, kTargets> rows, changes;
};

// Raises the logistic score of each input row with the first target, and lowers it with the others.
// Rows are aligned to 64 bytes.
void train_window(span<float* const> inputs, const Targets& targets, int64_t width, float rate,
                  span<float> scratch);

}  // namespace pyminer::graph

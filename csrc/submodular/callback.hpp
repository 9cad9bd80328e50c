// An objective that is known only by its values. A gain is the difference of two of them, so it
// costs one call, and carries the rounding error of the whole value.
#pragma once

#include <memory>

#include "submodular/objective.hpp"

namespace pyminer::submodular {

struct Callback {
  // Writes the value of the members. It returns -1 if it fails, and keeps the reason itself.
  int (*evaluate)(void* context, const int32_t* members, int64_t n_members, double* value);
  void* context;
  int64_t n_candidates;
};

// It makes every call on the calling thread.
std::unique_ptr<Objective> from_callback(Callback callback);

}  // namespace pyminer::submodular

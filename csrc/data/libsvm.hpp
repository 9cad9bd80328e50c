// Reads LIBSVM text: on each line a number, then pairs index:value. Indices stay as they are
// written. A `qid:` pair is skipped, and so is everything after a #.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::data {

struct LibsvmRows {
  Vector<double> targets;  // NaN for a line that starts with a pair
  Sets indices;
  Vector<double> values;
  int64_t bad_byte = -1;  // where the first word starts that is malformed or not finite
};

LibsvmRows parse_libsvm(std::string_view text, Monitor& monitor);

}  // namespace pyminer::data

// ResultKeeps<n>: the result of a function keeps its nth argument alive.
//
// Use it in place of py::keep_alive<0, n>, which in pybind11 3.1 crashes when an argument has the
// wrong type: it takes the marker of that failure for the result.
#pragma once

#include <pybind11/pybind11.h>

namespace pyminer {

template <size_t kArgument>
struct ResultKeeps {};

}  // namespace pyminer

namespace pybind11::detail {

template <size_t kArgument>
struct process_attribute<pyminer::ResultKeeps<kArgument>>
    : process_attribute_default<pyminer::ResultKeeps<kArgument>> {
  static void postcall(function_call& call, handle result) {
    if (result && result.ptr() != PYBIND11_TRY_NEXT_OVERLOAD) {
      keep_alive_impl(0, kArgument, call, result);
    }
  }
};

}  // namespace pybind11::detail

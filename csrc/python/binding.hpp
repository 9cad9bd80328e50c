// What every pybind11 file needs: arrays in, arrays out, and `run`, which releases the GIL.
//
//   span<const T>, span<T>   from a C-contiguous array of exactly T, of any shape
//   RaggedView<T>            from a tuple that starts with (offsets, values); offsets are checked
//   Vector<T>, Ragged<T>     to an array, or to (offsets, values), that takes over the memory
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "common/sparse.hpp"
#include "python/monitor.hpp"

namespace py = pybind11;

namespace pyminer {

// Runs kernel(monitor) without the GIL.
template <class Kernel>
auto run(Kernel&& kernel) {
  try {
    PythonMonitor monitor;
    const ReleasedGil released;
    return kernel(static_cast<Monitor&>(monitor));
  } catch (...) {
    if (PyErr_Occurred()) throw py::error_already_set();
    throw;
  }
}

// Binds a kernel whose last parameter is the Monitor, and which checks its own indices.
template <class Result, class... Parameters>
auto monitored(Result (*kernel)(Parameters...)) {
  using All = std::tuple<Parameters...>;
  return [kernel]<size_t... kAt>(std::index_sequence<kAt...>) {
    return [kernel](std::tuple_element_t<kAt, All>... arguments) {
      return run([&](Monitor& monitor) { return kernel(arguments..., monitor); });
    };
  }(std::make_index_sequence<sizeof...(Parameters) - 1>{});
}

}  // namespace pyminer

namespace pybind11::detail {

template <class T>
struct type_caster<std::span<T>> {
  PYBIND11_TYPE_CASTER(std::span<T>, const_name("ndarray"));

  bool load(handle source, bool) {
    using Exact = array_t<std::remove_const_t<T>, array::c_style>;
    if (!Exact::check_(source)) return false;
    auto values = reinterpret_borrow<array>(source);
    const bool is_aligned = values.flags() & npy_api::NPY_ARRAY_ALIGNED_;
    if (!std::is_const_v<T> && !(values.writeable() && is_aligned)) return false;
    if (!is_aligned) {  // as an array can be that came over the network
      values = values.attr("copy")();
      loader_life_support::add_patient(values);
    }
    value = {static_cast<T*>(const_cast<void*>(values.data())), static_cast<size_t>(values.size())};
    return true;
  }
};

template <class T>
struct type_caster<pyminer::RaggedView<T>> {
  PYBIND11_TYPE_CASTER(pyminer::RaggedView<T>, const_name("tuple[ndarray, ndarray]"));

  bool load(handle source, bool) {
    if (!PyTuple_Check(source.ptr()) || PyTuple_GET_SIZE(source.ptr()) < 2) return false;
    make_caster<std::span<const int64_t>> offsets;
    make_caster<std::span<const T>> values;
    if (!offsets.load(PyTuple_GET_ITEM(source.ptr(), 0), false) ||
        !values.load(PyTuple_GET_ITEM(source.ptr(), 1), false)) {
      return false;
    }
    value.offsets = cast_op<std::span<const int64_t>>(offsets);
    value.values = cast_op<std::span<const T>>(values);
    pyminer::check_offsets(value.offsets, std::ssize(value.values));
    return true;
  }
};

template <class T>
struct type_caster<pyminer::Vector<T>> {
  static constexpr auto name = const_name("ndarray");

  static handle cast(pyminer::Vector<T>&& values, return_value_policy, handle) {
    auto owned = std::make_unique<pyminer::Vector<T>>(std::move(values));
    const capsule owner(owned.get(), [](void* p) { delete static_cast<pyminer::Vector<T>*>(p); });
    const pyminer::Vector<T>& kept = *owned.release();
    return array_t<T>(std::ssize(kept), kept.data(), owner).release();
  }
};

template <class T>
struct type_caster<pyminer::Ragged<T>> {
  static constexpr auto name = const_name("tuple[ndarray, ndarray]");

  static handle cast(pyminer::Ragged<T>&& rows, return_value_policy, handle) {
    return pybind11::make_tuple(std::move(rows.offsets), std::move(rows.values)).release();
  }
};

}  // namespace pybind11::detail

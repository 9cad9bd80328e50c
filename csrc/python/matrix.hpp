// MatrixView from Python, never by a copy. It takes
//
//   a 2-D array of float32 or float64 whose rows are contiguous;
//   a CSR matrix of those, with 32- or 64-bit indices, which are checked on each call;
//   the `view` of a pyminer._matrices.Matrix, which was checked once.
#pragma once

#include "common/matrix.hpp"
#include "python/binding.hpp"

namespace pyminer {

// A view, and the arrays that keep it valid.
struct HeldMatrix {
  static constexpr const char* kCapsuleName = "pyminer.HeldMatrix";
  MatrixView view;
  py::object arrays[3];

  // Leaves the structure unchecked. Returns false for anything that needs converting.
  bool load(py::handle source) {
    if (py::isinstance<py::array>(source)) {
      arrays[0] = py::reinterpret_borrow<py::object>(source);
      return load_dense<double>() || load_dense<float>();
    }
    const py::object format = py::getattr(source, "format", py::none());
    if (!py::isinstance<py::str>(format) || format.cast<std::string_view>() != "csr") return false;
    const py::tuple shape = source.attr("shape");
    if (shape.size() != 2) return false;
    const auto n_rows = shape[0].cast<int64_t>(), n_columns = shape[1].cast<int64_t>();
    arrays[0] = source.attr("data");
    arrays[1] = source.attr("indices");
    arrays[2] = source.attr("indptr");
    return load_sparse<double, int32_t>(n_rows, n_columns) ||
           load_sparse<float, int32_t>(n_rows, n_columns) ||
           load_sparse<double, int64_t>(n_rows, n_columns) ||
           load_sparse<float, int64_t>(n_rows, n_columns);
  }

 private:
  template <class T>
  bool load_dense() {
    if (!py::array_t<T, 0>::check_(arrays[0])) return false;
    const auto array = py::reinterpret_borrow<py::array>(arrays[0]);
    constexpr int64_t kSize = sizeof(T);
    if (array.ndim() != 2 || !(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) ||
        (array.shape(1) > 1 && array.shape(0) > 0 && array.strides(1) != kSize)) {
      return false;
    }
    view = DenseView<T>{static_cast<const T*>(array.data()), array.shape(0), array.shape(1),
                        array.strides(0) / kSize};
    return true;
  }

  template <class T, class Index>
  bool load_sparse(int64_t n_rows, int64_t n_columns) {
    py::detail::make_caster<span<const T>> read_values;
    py::detail::make_caster<span<const Index>> read_columns, read_offsets;
    if (!read_values.load(arrays[0], false) || !read_columns.load(arrays[1], false) ||
        !read_offsets.load(arrays[2], false)) {
      return false;
    }
    const span<const T>& values = read_values;
    const span<const Index>&columns = read_columns, &offsets = read_offsets;
    require(n_rows >= 0 && n_columns >= 0 && std::ssize(offsets) == n_rows + 1,
            "the sparse matrix is damaged: its row offsets (indptr) do not match its shape");
    const int64_t capacity = std::min(columns.size(), values.size());
    view = SparseView<T, Index>{offsets.data(), columns.data(), values.data(),
                                n_rows,         n_columns,      capacity};
    return true;
  }
};

// For work so short that threads, Ctrl-C and releasing the GIL would cost more than it does.
inline Monitor serial_monitor() {
  return Monitor(1, INT64_MAX, [](int64_t, int64_t) {});
}

}  // namespace pyminer

namespace pybind11::detail {

template <>
struct type_caster<pyminer::MatrixView> {
  PYBIND11_TYPE_CASTER(pyminer::MatrixView, const_name("ndarray | csr_array"));

  bool load(handle source, bool) {
    constexpr const char* kName = pyminer::HeldMatrix::kCapsuleName;
    if (PyCapsule_IsValid(source.ptr(), kName)) {
      value = static_cast<pyminer::HeldMatrix*>(PyCapsule_GetPointer(source.ptr(), kName))->view;
      return true;
    }
    if (!held_.load(source)) return false;
    value = held_.view;
    pyminer::Monitor monitor = pyminer::serial_monitor();
    pyminer::check_structure(value, monitor);
    return true;
  }

 private:
  pyminer::HeldMatrix held_;
};

}  // namespace pybind11::detail

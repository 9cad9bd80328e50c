#include "python/matrix.hpp"

#include "data/libsvm.hpp"

using namespace pyminer;

namespace {

py::object hold(py::handle source) {
  auto held = std::make_unique<HeldMatrix>();
  if (!held->load(source)) return py::none();
  const bool is_canonical = run([&](Monitor& monitor) {
    return check_structure(held->view, monitor) || !has_duplicates(held->view, monitor);
  });
  const py::capsule view(held.release(), HeldMatrix::kCapsuleName,
                         [](void* pointer) { delete static_cast<HeldMatrix*>(pointer); });
  return py::make_tuple(view, is_canonical);
}

template <class T>
Vector<T> interleave_arrays(const py::tuple& arrays) {
  std::vector<span<const T>> columns;
  for (const py::handle array : arrays) columns.push_back(array.cast<span<const T>>());
  return run([&](Monitor& monitor) { return interleave(columns, monitor); });
}

}  // namespace

PYBIND11_MODULE(matrix, module) {
  module.def("hold", hold);
  module.def("first_non_finite", monitored(first_non_finite));
  module.def("interleave_float32", interleave_arrays<float>);
  module.def("interleave_float64", interleave_arrays<double>);
  module.def("parse_libsvm", [](span<const uint8_t> text) {
    auto rows = run([&](Monitor& monitor) { return data::parse_libsvm(as_text(text), monitor); });
    return py::make_tuple(std::move(rows.targets), std::move(rows.indices), std::move(rows.values),
                          rows.bad_byte);
  });
}

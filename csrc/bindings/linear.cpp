#include "linear/batch.hpp"
#include "linear/dual.hpp"
#include "linear/predict.hpp"
#include "linear/sgd.hpp"
#include "python/matrix.hpp"

using namespace pyminer;
using namespace pyminer::linear;

namespace {

using Doubles = span<const double>;

template <class T>
T item(const py::tuple& tuple, size_t at) {
  py::detail::make_caster<T> caster;
  require(caster.load(tuple[at], false), "an argument has the wrong type or layout");
  return py::detail::cast_op<T>(caster);
}

// Python passes these structs as tuples, which keep their arrays alive.
Examples as_examples(const py::tuple& t) {
  return {item<MatrixView>(t, 0), item<span<const int32_t>>(t, 1), item<Doubles>(t, 2)};
}

Task as_task(const py::tuple& t) {
  return {item<int32_t>(t, 0), item<bool>(t, 1), item<bool>(t, 2)};
}

SgdState as_state(const py::tuple& t) {
  const auto part = [&](size_t at) { return item<span<double>>(t, at); };
  return {part(0), part(1), part(2), part(3), part(4)};
}

py::tuple from_sums(Sums sums) {
  return py::make_tuple(std::move(sums.scalars), std::move(sums.pulled), std::move(sums.extra),
                        std::move(sums.hessian));
}

// The paths for a few rows skip Python's checks and keep the GIL. They take only input that needs
// no conversion and has no fault, and leave all else to the general path, which names the fault.
bool load_small(HeldMatrix& held, py::handle X, py::handle weights, py::handle intercepts,
                Monitor& monitor) {
  using Exact = py::array_t<double, py::array::c_style>;
  if (!Exact::check_(weights) || !Exact::check_(intercepts) || !held.load(X)) return false;
  const int64_t n_models = py::reinterpret_borrow<py::array>(intercepts).size();
  const Shape shape = shape_of(held.view);
  return shape.n_rows > 0 && double(shape.n_entries + shape.n_rows) * n_models <= 1 << 16 &&
         py::reinterpret_borrow<py::array>(weights).size() == n_models * shape.n_columns &&
         (check_structure(held.view, monitor) || !has_duplicates(held.view, monitor));
}

py::object score_small(py::handle X, py::handle weights, py::handle intercepts, bool classify) {
  HeldMatrix held;
  Monitor monitor = serial_monitor();
  if (!load_small(held, X, weights, intercepts, monitor)) return py::none();
  const auto offsets = intercepts.cast<Doubles>();
  auto found = scores(held.view, weights.cast<Doubles>(), offsets, monitor);
  if (!found) return py::none();
  return classify ? py::cast(best_classes(*found, offsets.size())) : py::cast(std::move(*found));
}

// Whether all values are finite, and so far from overflow that their steps are too.
bool is_moderate(const MatrixView& matrix) {
  const auto check = [](const auto& x) {
    double squares = 0;
    for (int64_t i = 0; i < x.n_rows; ++i) squares += squared_norm(x[i]);
    return squares < 1e100;
  };
  return std::visit(check, matrix);
}

bool learn_small(py::handle X, const py::list& labels, const py::dict& known, const py::tuple& task,
                 const py::tuple& state) {
  HeldMatrix held;
  Monitor monitor = serial_monitor();
  for (const py::handle part : state) {
    if (!py::detail::make_caster<span<double>>().load(part, false)) return false;
  }
  if (!load_small(held, X, state[3], state[4], monitor) ||
      shape_of(held.view).n_rows != py::ssize_t(labels.size()) || !is_moderate(held.view)) {
    return false;
  }
  Vector<int32_t> classes;
  Vector<double> costs;
  for (const py::handle label : labels) {
    const py::handle entry = PyDict_GetItem(known.ptr(), label.ptr());
    if (!entry) return false;
    classes.push_back(item<int32_t>(entry.cast<py::tuple>(), 0));
    costs.push_back(item<double>(entry.cast<py::tuple>(), 1));
  }
  sgd_online({held.view, classes, costs}, as_task(task), as_state(state), monitor);
  return true;
}

}  // namespace

PYBIND11_MODULE(linear, module) {
  module.def("measure",
             [](py::tuple examples, py::tuple task, Doubles coefficients, double smoothing,
                double rate, span<const int64_t> block, Doubles pulls, bool objective_only) {
               const Probe probe{coefficients, smoothing, rate, block, pulls, objective_only};
               return from_sums(monitored(measure)(as_examples(examples), as_task(task), probe));
             });
  module.def("repair", [](py::tuple examples, py::tuple task, Doubles coefficients,
                          double smoothing, double rate, Doubles direction) {
    const Probe probe{coefficients, smoothing, rate};
    return from_sums(monitored(repair)(as_examples(examples), as_task(task), probe, direction));
  });
  module.def("project", [](py::tuple examples, py::tuple task, Doubles from, Doubles direction) {
    return monitored(project)(as_examples(examples), as_task(task), from, direction);
  });
  module.def("slopes",
             [](Doubles line, Doubles costs, py::tuple task, double smoothing, Doubles steps) {
               return monitored(slopes)(line, costs, as_task(task), smoothing, steps);
             });
  module.def("column_moments", monitored(column_moments));

  py::class_<DualDescent>(module, "DualDescent")
      .def(py::init([](py::tuple examples, py::tuple task, Doubles carries, uint64_t seed) {
             return run([&, rows = as_examples(examples), goal = as_task(task)](Monitor& monitor) {
               return std::make_unique<DualDescent>(rows, goal, carries, seed, monitor);
             });
           }),
           py::keep_alive<1, 2>())
      .def("run_epoch",
           [](DualDescent& self, double goal) {
             return run([&](Monitor& monitor) { return self.run_epoch(goal, monitor); });
           })
      .def("objective", &DualDescent::objective)
      .def("restore", &DualDescent::restore)
      .def("coefficients", &DualDescent::coefficients)
      .def("pulls", &DualDescent::pulls);

  module.attr("CLOCK_FIELDS") = int{kClockFields};
  module.attr("COLUMN_FIELDS") = int{kColumnFields};
  module.def("sgd_epoch", [](py::tuple examples, py::tuple task, py::tuple state,
                             int64_t batch_size, uint64_t seed) {
    return monitored(sgd_epoch)(as_examples(examples), as_task(task), as_state(state), batch_size,
                                seed);
  });
  module.def("sgd_online", [](py::tuple examples, py::tuple task, py::tuple state) {
    monitored(sgd_online)(as_examples(examples), as_task(task), as_state(state));
  });
  module.def("learn_small", learn_small);

  module.def("scores", [](const MatrixView& matrix, Doubles weights, Doubles intercepts) {
    auto found = monitored(scores)(matrix, weights, intercepts);
    return found ? py::cast(std::move(*found)) : py::none();
  });
  module.def("score_small", score_small);
  module.def("best_classes", best_classes);
  module.def("probabilities", probabilities);
}

#include "python/binding.hpp"
#include "submodular/callback.hpp"
#include "submodular/combination.hpp"
#include "submodular/coverage.hpp"
#include "submodular/greedy.hpp"

using namespace pyminer;
using namespace pyminer::submodular;

namespace {

using Numbers = span<const double>;

// An objective for one call, with the Python objects whose memory it borrows.
struct Bound {
  py::object borrowed;
  std::unique_ptr<Objective> objective;
  bool calls_python = false;

  // Python functions run with the GIL held throughout: regaining it for each can take 5 ms.
  template <class Kernel>
  auto use(Kernel kernel) {
    return run([&](Monitor& monitor) {
      if (!calls_python) return kernel(*objective, monitor);
      const py::gil_scoped_acquire acquire;
      return kernel(*objective, monitor);
    });
  }
};

template <class... Parameters>
void define_objective(py::module_& module, const char* name,
                      std::unique_ptr<Objective> (*make)(Parameters...)) {
  module.def(name, [make = py::cpp_function([make](Parameters... arguments) {
                      return Bound{{}, run([&](Monitor&) { return make(arguments...); })};
                    })](py::args arguments) {
    py::object bound = make(*arguments);
    bound.cast<Bound&>().borrowed = arguments;
    return bound;
  });
}

Optimizer to_optimizer(std::string_view name) {
  return name == "naive"  ? Optimizer::kNaive
         : name == "lazy" ? Optimizer::kLazy
                          : Optimizer::kStochastic;
}

void define_optimizer(py::module_& module) {
  py::class_<Bound>(module, "Objective")
      .def("evaluate",
           [](Bound& bound, Candidates members) {
             return bound.use([&](Objective& f, Monitor& m) { return evaluate(f, members, m); });
           })
      .def("greedy",
           [](Bound& bound, int64_t k, double budget, Numbers costs, std::string_view optimizer,
              double epsilon, uint64_t seed, int64_t bound_interval) {
             const GreedyOptions options{k,       budget, costs,         to_optimizer(optimizer),
                                         epsilon, seed,   bound_interval};
             Selection found =
                 bound.use([&](Objective& f, Monitor& m) { return greedy(f, options, m); });
             return py::make_tuple(std::move(found.chosen), std::move(found.gains), found.value,
                                   found.upper_bound, found.n_evaluations, found.gain_grew);
           });
}

void define_objectives(py::module_& module) {
  define_objective(module, "coverage", coverage);
  define_objective(module, "sparse_probabilistic_coverage", sparse_probabilistic_coverage);
  define_objective(module, "dense_probabilistic_coverage", dense_probabilistic_coverage);
  define_objective(module, "best_reward", best_reward);
  module.def("from_function", [](py::object function) {
    const auto* callback = py::capsule(function.attr("capsule")()).get_pointer<Callback>();
    return Bound{function, from_callback(*callback), true};
  });
  module.def("combination", [](py::tuple parts) {
    std::vector<Term> terms;
    bool calls_python = false;
    for (const py::handle part : parts) {
      const auto [factor, bound, numbers] = part.cast<std::tuple<double, Bound&, Candidates>>();
      terms.push_back({factor, bound.objective.get(), numbers});
      calls_python |= bound.calls_python;
    }
    return Bound{parts, combination(std::move(terms)), calls_python};
  });
}

}  // namespace

PYBIND11_MODULE(submodular, module) {
  define_optimizer(module);
  define_objectives(module);
}

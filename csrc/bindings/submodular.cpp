#include "python/binding.hpp"
#include "submodular/callback.hpp"
#include "submodular/combination.hpp"
#include "submodular/coverage.hpp"
#include "submodular/greedy.hpp"
#include "submodular/influence.hpp"
#include "submodular/online.hpp"
#include "submodular/similarities.hpp"
#include "submodular/visits.hpp"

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

// Binds `make`, which may also take the Monitor, and keeps the arguments alive with its result.
template <class... Parameters>
void define_objective(py::module_& module, const char* name, auto make) {
  const py::object convert = py::cpp_function([make](Parameters... arguments) {
    return Bound{{}, run([&](Monitor& monitor) {
                   if constexpr (requires { make(arguments...); }) {
                     return make(arguments...);
                   } else {
                     return make(arguments..., monitor);
                   }
                 })};
  });
  module.def(name, [convert](py::args arguments) {
    py::object bound = convert(*arguments);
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
  define_objective<SetsView, int64_t, Numbers>(module, "coverage", coverage);
  define_objective<SetsView, Numbers, Numbers>(module, "sparse_probabilistic_coverage",
                                               sparse_probabilistic_coverage);
  define_objective<int64_t, Numbers, Numbers>(module, "dense_probabilistic_coverage",
                                              dense_probabilistic_coverage);
  define_objective<SetsView, Numbers, Numbers>(module, "best_reward", best_reward);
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

template <class T>
std::unique_ptr<Objective> facilities_among(span<const T> rows, int64_t n_rows, bool is_distance,
                                            double highest, Numbers weights, Monitor& monitor) {
  return facility_location(among_dense_rows(rows, n_rows, {is_distance, highest}), weights,
                           monitor);
}

template <class T>
std::unique_ptr<Objective> facilities_from(span<const T> matrix, int64_t n_rows, double highest,
                                           Numbers weights, Monitor& monitor) {
  return facility_location(from_matrix(matrix, n_rows, highest), weights, monitor);
}

template <class T>
void define_dense_facilities(py::module_& module, const char* among, const char* from) {
  define_objective<span<const T>, int64_t, bool, double, Numbers>(module, among,
                                                                  facilities_among<T>);
  define_objective<span<const T>, int64_t, double, Numbers>(module, from, facilities_from<T>);
}

void define_facilities(py::module_& module) {
  define_dense_facilities<float>(module, "facilities_among_float32", "facilities_from_float32");
  define_dense_facilities<double>(module, "facilities_among_float64", "facilities_from_float64");
  define_objective<SetsView, Numbers, int64_t, bool, double, Numbers>(
      module, "facilities_among_sparse",
      [](SetsView rows, Numbers values, int64_t n_columns, bool is_distance, double highest,
         Numbers weights, Monitor& monitor) {
        return facility_location(among_sparse_rows(rows, values, n_columns, {is_distance, highest}),
                                 weights, monitor);
      });
}

void define_influence(py::module_& module) {
  py::class_<Network>(module, "Network")
      .def(py::init([](SetsView in_edges, Numbers probabilities, double probability,
                       bool is_threshold, bool is_reversed) {
        const Diffusion diffusion{in_edges, probabilities, probability, is_threshold};
        return run([&](Monitor&) { return Network(diffusion, is_reversed); });
      }));
  module.def("simulate", [](const Network& forward, Candidates seeds, int64_t n, uint64_t seed) {
    Spread spread = run([&](Monitor& m) { return simulate(forward, seeds, n, seed, m); });
    return py::make_tuple(std::move(spread.gains), spread.variance);
  });
  module.def("reverse_reachable", monitored(reverse_reachable));
  module.def("first_visits", monitored(first_visits));
  module.def("count_met", monitored(count_met));
  define_objective<const Network&, int64_t, uint64_t>(module, "spread_in_worlds", spread_in_worlds);
}

// These keep the GIL, which is the lock of the arrays that they change.
void define_online(py::module_& module) {
  using Own = span<double>;
  using Arrays = std::tuple<Own, Own, Own, Own, Own, span<int32_t>>;
  module.def("select", [](Arrays arrays, uint64_t seed, uint64_t round) {
    select(std::make_from_tuple<Learners>(arrays), seed, round);
  });
  module.def("update", [](Arrays arrays, Numbers rewards) {
    update(std::make_from_tuple<Learners>(arrays), rewards);
  });
}

}  // namespace

PYBIND11_MODULE(submodular, module) {
  define_optimizer(module);
  define_objectives(module);
  define_facilities(module);
  define_influence(module);
  define_online(module);
}

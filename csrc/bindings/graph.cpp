#include "graph/adjacency.hpp"
#include "graph/pagerank.hpp"
#include "graph/pull.hpp"
#include "python/binding.hpp"

using namespace pyminer;
using namespace pyminer::graph;

// From (offsets, neighbors, weights or None). `on_graph` checks the neighbours.
template <>
struct py::detail::type_caster<AdjacencyView> {
  PYBIND11_TYPE_CASTER(AdjacencyView, const_name("Adjacency"));

  bool load(handle source, bool) {
    make_caster<SetsView> rows;
    make_caster<span<const double>> weights;
    if (!rows.load(source, false) || PyTuple_GET_SIZE(source.ptr()) != 3) return false;
    const handle given = PyTuple_GET_ITEM(source.ptr(), 2);
    if (!given.is_none() && !weights.load(given, false)) return false;
    value = {cast_op<SetsView>(rows), cast_op<span<const double>>(weights)};
    return true;
  }
};

namespace {

using Nodes = span<const int32_t>;
using Numbers = span<const double>;

template <class Kernel>
auto on_graph(AdjacencyView rows, Kernel kernel) {
  return run([&](Monitor& monitor) {
    check_adjacency(rows, rows.size(), monitor);
    return kernel(monitor);
  });
}

py::tuple to_python(Ranking ranking) {
  return py::make_tuple(std::move(ranking.scores), ranking.error_bound, ranking.n_sweeps,
                        ranking.converged);
}

void define_ranking(py::module_& module) {
  module.def("rank_nodes", [](AdjacencyView incoming, Numbers out_weights, Numbers loop_weights,
                              Numbers teleport, double damping, double tol, int64_t max_sweeps) {
    const RankProblem problem{out_weights, loop_weights, teleport, damping, tol, max_sweeps};
    return to_python(on_graph(
        incoming, [&](Monitor& monitor) { return rank_nodes(incoming, problem, monitor); }));
  });
  module.def("rank_nodes", [](py::function pass, Numbers out_weights, Numbers loop_weights,
                              Numbers teleport, double damping, double tol, int64_t max_sweeps) {
    const Spread spread = [&](Numbers shares, span<double> sums) {
      const py::gil_scoped_acquire gil;
      const py::object result = pass(py::array_t<double>(shares.size(), shares.data()));
      const auto found = result.cast<Numbers>();
      require(found.size() == sums.size(), "each node needs a sum");
      std::ranges::copy(found, sums.begin());
    };
    const RankProblem problem{out_weights, loop_weights, teleport, damping, tol, max_sweeps};
    return to_python(run([&](Monitor& monitor) { return rank_nodes(spread, problem, monitor); }));
  });
  module.def("multiply", [](AdjacencyView rows, Numbers values) {
    return run([&](Monitor& monitor) {
      check_adjacency(rows, values.size(), monitor);
      return multiply(rows, values, monitor);
    });
  });
}

}  // namespace

PYBIND11_MODULE(graph, module) {
  module.def("build_adjacency", [](Nodes rows, Nodes columns, Numbers weights, int64_t step,
                                   int64_t n_nodes, bool mirror, bool sum) {
    auto [built, unequal] = run([&](Monitor& monitor) {
      return build_adjacency({rows, columns, weights, step}, n_nodes, {mirror, sum}, monitor);
    });
    return py::make_tuple(std::move(built.offsets), std::move(built.values),
                          std::move(built.weights), unequal ? py::cast(*unequal) : py::none());
  });
  module.def("sum_out_weights", [](AdjacencyView incoming) {
    return on_graph(incoming, [&](Monitor& monitor) { return sum_out_weights(incoming, monitor); });
  });
  define_ranking(module);
}

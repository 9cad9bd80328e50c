#include "graph/adjacency.hpp"
#include "graph/bipartite.hpp"
#include "graph/local.hpp"
#include "graph/node2vec.hpp"
#include "graph/pagerank.hpp"
#include "graph/pull.hpp"
#include "graph/triangles.hpp"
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
using Walking = std::tuple<int64_t, int64_t, double, double, uint64_t>;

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

py::tuple to_python(Adjacency lists) {
  return py::make_tuple(std::move(lists.offsets), std::move(lists.values),
                        std::move(lists.weights));
}

void define_communities(py::module_& module) {
  module.def("count_triangles", [](AdjacencyView lists) {
    return on_graph(lists, [&](Monitor& monitor) { return count_triangles(lists, monitor); });
  });
  module.def("weigh_by_triangles", [](AdjacencyView lists, uint64_t wanted) {
    return to_python(on_graph(
        lists, [&](Monitor& monitor) { return weigh_by_triangles(lists, wanted, monitor); }));
  });
  module.def("common_neighbors", [](AdjacencyView lists, SetsView groups) {
    return on_graph(lists,
                    [&](Monitor& monitor) { return common_neighbors(lists, groups, monitor); });
  });
  module.def("sweep", [](AdjacencyView lists, Numbers degrees, double volume, Nodes order) {
    return on_graph(lists, [&](Monitor& monitor) {
      require(std::ssize(degrees) == lists.size(), "each node needs a degree");
      check_indices(order, lists.size());
      Vector<uint8_t> is_inside(lists.size(), 0);
      return sweep({lists, degrees, volume}, order, is_inside, 1, false, monitor);
    });
  });
  module.attr("CLEAR_RISE") = kClearRise;
  py::class_<LocalSearch>(module, "LocalSearch")
      .def(py::init([](AdjacencyView lists, double damping, double eps) {
             return on_graph(lists, [&](Monitor& monitor) {
               return std::make_unique<LocalSearch>(lists, damping, eps, monitor);
             });
           }),
           py::keep_alive<1, 2>())
      .def("query", [](LocalSearch& search, Nodes seeds, int64_t max_size) {
        Swept swept = run([&](Monitor& monitor) { return search.query(seeds, max_size, monitor); });
        return py::make_tuple(std::move(swept.nodes), std::move(swept.scores),
                              std::move(swept.conductances));
      });
}

WalkOptions to_options(Walking given) {
  return {get<0>(given), get<1>(given), get<2>(given), get<3>(given), get<4>(given)};
}

void define_walks(py::module_& module) {
  module.def("random_walks", [](AdjacencyView lists, Walking walking) {
    return on_graph(
        lists, [&](Monitor& monitor) { return random_walks(lists, to_options(walking), monitor); });
  });
  module.def("embed_nodes", [](AdjacencyView lists, Walking walking, int64_t n_components,
                               int64_t window, int64_t epochs, double learning_rate) {
    return on_graph(lists, [&](Monitor& monitor) {
      return embed_nodes(lists, to_options(walking), {n_components, window, epochs, learning_rate},
                         monitor);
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
  define_communities(module);
  define_walks(module);
}

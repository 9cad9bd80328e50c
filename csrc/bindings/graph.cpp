#include "graph/adjacency.hpp"
#include "python/binding.hpp"

using namespace pyminer;
using namespace pyminer::graph;

namespace {

using Nodes = span<const int32_t>;
using Numbers = span<const double>;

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
}

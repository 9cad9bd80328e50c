#include "cluster/matrix_linkage.hpp"
#include "cluster/point_linkage.hpp"
#include "python/matrix.hpp"

using namespace pyminer;
using namespace pyminer::hierarchy;

// Linkages and metrics go by their place in the enumerations.
PYBIND11_MODULE(hierarchy, module) {
  module.def("link_points", [](const MatrixView& matrix, int linkage, bool by_cosine) {
    return run([&](Monitor& monitor) {
      return link_points(matrix, Linkage(linkage), by_cosine, monitor);
    });
  });
  module.def("link_rows", [](const MatrixView& matrix, int linkage, int metric) {
    return run([&](Monitor& monitor) {
      return link_space(*space_of_rows(matrix, Metric(metric), monitor), Linkage(linkage), monitor);
    });
  });
  module.def("link_strings", [](RaggedView<int32_t> strings, int linkage) {
    return run([&](Monitor& monitor) {
      return link_space(*space_of_strings(strings, monitor), Linkage(linkage), monitor);
    });
  });
  module.def("cut", cut);
}

#include "decomposition/basis.hpp"
#include "decomposition/products.hpp"
#include "python/matrix.hpp"

using namespace pyminer;
using namespace pyminer::decomposition;

namespace {

// Returns the product as a matrix, which has the rows of the block or else its columns.
auto bind_product(Vector<double> (*product)(const MatrixView&, DenseView<double>, Monitor&),
                  bool has_rows_of_block = true) {
  return [=](const MatrixView& x, const MatrixView& operand) {
    const auto* block = std::get_if<DenseView<double>>(&operand);
    require(block != nullptr, "the block must be an array of float64");
    auto values = run([&](Monitor& monitor) { return product(x, *block, monitor); });
    const py::object flat = py::cast(std::move(values));
    return has_rows_of_block ? flat.attr("reshape")(block->n_rows, -1)
                             : flat.attr("reshape")(-1, block->n_columns);
  };
}

}  // namespace

PYBIND11_MODULE(decomposition, module) {
  module.def("gram_product", bind_product(gram_product));
  module.def("project", bind_product(project, false));
  module.def("combine_rows", bind_product(combine_rows));
  module.def("dot_rows", bind_product(dot_rows));
  module.def("column_moments", monitored(column_moments));
  module.def("row_squares", monitored(row_squares));
  module.def("extend_basis", monitored(extend_basis));
}

#include "python/binding.hpp"
#include "recommend/als.hpp"
#include "recommend/biases.hpp"
#include "recommend/catalog.hpp"
#include "recommend/products.hpp"
#include "recommend/sgd.hpp"

using namespace pyminer;
using namespace pyminer::recommend;

using Codes = span<const int32_t>;
using Singles = span<const float>;

// The matrix, or a copy if kernels cannot read its rows in place.
static py::array with_plain_rows(const py::array& matrix) {
  const bool is_aligned = matrix.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  return is_aligned && matrix.strides(1) == sizeof(float) ? matrix
                                                          : py::array(matrix.attr("copy")());
}

// From a two-dimensional array of float32.
template <>
struct py::detail::type_caster<DenseView> {
  PYBIND11_TYPE_CASTER(DenseView, const_name("ndarray"));

  bool load(handle source, bool) {
    if (!array_t<float>::check_(source)) return false;
    auto matrix = reinterpret_borrow<array>(source);
    if (matrix.ndim() != 2) return false;
    matrix = with_plain_rows(matrix);
    loader_life_support::add_patient(matrix);
    value = {static_cast<const float*>(matrix.data()), matrix.shape(0), matrix.shape(1),
             matrix.strides(0) / int64_t{sizeof(float)}};
    return true;
  }
};

// To (offsets, columns, values, times).
template <>
struct py::detail::type_caster<Sparse> {
  static constexpr auto name = const_name("tuple");

  static handle cast(Sparse&& matrix, return_value_policy, handle) {
    return pybind11::make_tuple(std::move(matrix.columns.offsets), std::move(matrix.columns.values),
                                std::move(matrix.values), std::move(matrix.times))
        .release();
  }
};

namespace {

// A view outlives the call that makes it, so it cannot be of a temporary copy.
template <class T>
span<const T> in_place(const py::array& array) {
  const auto values = array.cast<span<const T>>();
  require(values.data() == array.data(), "the array is not aligned");
  return values;
}

struct HeldCatalog {
  py::array factors;
  std::unique_ptr<Catalog> catalog;
};

void define_matrices(py::module_& module) {
  py::class_<SparseView>(module, "SparseView")
      .def(py::init([](py::array offsets, py::array columns, py::array values, int64_t n_columns) {
             const SparseView view{{in_place<int64_t>(offsets), in_place<int32_t>(columns)},
                                   in_place<float>(values),
                                   n_columns};
             check_offsets(view.columns.offsets, view.n_entries());
             view.check();
             return view;
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  module.def("collect", [](Codes rows, Codes columns, Singles values, span<const double> times,
                           int64_t n_rows, int64_t n_columns, bool add_up) {
    return run([&](Monitor& monitor) {
      return collect({rows, columns, values, times}, n_rows, n_columns, add_up, monitor);
    });
  });
  module.def("transpose", monitored(recommend::transpose));
  module.def("count_columns", monitored(count_columns));
  module.def("normalize_columns", monitored(normalize_columns));
  module.def("subtract", monitored(subtract));
}

void define_training(py::module_& module) {
  module.def("fit_biases",
             [](const SparseView& ratings, double user_ridge, double item_ridge, int64_t n_sweeps) {
               Biases biases = run([&](Monitor& monitor) {
                 return fit_biases(ratings, {user_ridge, item_ridge, n_sweeps}, monitor);
               });
               return py::make_tuple(biases.mean, biases.spread, biases.lowest, biases.highest,
                                     std::move(biases.users), std::move(biases.items));
             });
  module.attr("BIAS_FACTOR") = kBiasFactor;
  module.def("arrange", monitored(arrange));
  using GivenSide = std::tuple<DenseView, Singles, Singles>;
  module.def("descend", [](RaggedView<int32_t> blocks, int64_t side, GivenSide users,
                           GivenSide items, int64_t n_epochs, float learning_rate,
                           float regularization, float spread, bool learns_biases, uint64_t seed) {
    const auto to_side = [](GivenSide given) {
      return Side{get<0>(given), get<1>(given), get<2>(given)};
    };
    const SgdOptions options{side,   n_epochs,      learning_rate, regularization,
                             spread, learns_biases, seed};
    auto [of_users, of_items] = run([&](Monitor& monitor) {
      return descend(blocks, to_side(users), to_side(items), options, monitor);
    });
    return py::make_tuple(std::move(of_users.factors), std::move(of_users.biases),
                          std::move(of_items.factors), std::move(of_items.biases));
  });
  module.def("alternate",
             [](const SparseView& by_user, DenseView of_users, Codes users,
                const SparseView& by_item, DenseView of_items, Codes items, int64_t n_sweeps,
                float regularization, bool has_biases, uint64_t seed) {
               return run([&](Monitor& monitor) {
                 return alternate({by_user, of_users, users}, {by_item, of_items, items},
                                  {n_sweeps, regularization, has_biases, seed}, monitor);
               });
             });
}

void define_searches(py::module_& module) {
  py::class_<HeldCatalog>(module, "Catalog")
      .def(py::init([](const py::array& given, Singles biases, Codes eligible) {
        const py::array factors = with_plain_rows(given);
        const auto view = factors.cast<DenseView>();
        return HeldCatalog{factors, run([&](Monitor& monitor) {
                             return std::make_unique<Catalog>(view, biases, eligible, monitor);
                           })};
      }))
      .def("best", [](const HeldCatalog& held, DenseView users, Codes rows, const SparseView* seen,
                      int64_t k) {
        return run(
            [&](Monitor& monitor) { return held.catalog->best(users, rows, seen, k, monitor); });
      });
  py::enum_<Rule>(module, "Rule")
      .value("SUM", Rule::kSum)
      .value("SHRUNK", Rule::kShrunk)
      .value("JACCARD", Rule::kJaccard)
      .value("LEFT_MEAN", Rule::kLeftMean)
      .value("RIGHT_MEAN", Rule::kRightMean);
  module.def("nearest", [](const SparseView& left, const SparseView& right, Rule rule,
                           float constant, Singles per_column, Codes rows, int64_t k) {
    return run([&](Monitor& monitor) {
      return nearest({left, right, rule, constant, per_column}, rows, k, monitor);
    });
  });
  module.def("best_products",
             [](const SparseView& left, const SparseView& right, Rule rule, float constant,
                Singles per_column, Codes rows, Codes eligible, const SparseView* seen, int64_t k) {
               return run([&](Monitor& monitor) {
                 return best_products({left, right, rule, constant, per_column}, rows, eligible,
                                      seen, k, monitor);
               });
             });
  module.def("dot_pairs", monitored(dot_pairs));
  module.def("match_pairs", monitored(match_pairs));
}

}  // namespace

PYBIND11_MODULE(recommend, module) {
  define_matrices(module);
  define_training(module);
  define_searches(module);
}

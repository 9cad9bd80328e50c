#include "python/matrix.hpp"
#include "tree/grow.hpp"
#include "tree/linear_leaves.hpp"
#include "tree/planet.hpp"
#include "tree/predict.hpp"

using namespace pyminer;
using namespace pyminer::tree;

namespace {

using Floats = span<const double>;
using Integers = span<const int64_t>;
using Bytes = span<const uint8_t>;
using TreeArrays = std::tuple<span<const int32_t>, Floats, span<const uint64_t>, int64_t>;
using BinArrays = std::tuple<Floats, Bytes, Bytes>;
using Examples = std::tuple<MatrixView, Floats, Floats, Integers>;

// The rows of a matrix of plain numbers, as the structs that they spell.
template <class Row, class T>
span<const Row> as_rows(span<const T> cells) {
  return {reinterpret_cast<const Row*>(cells.data()), cells.size_bytes() / sizeof(Row)};
}

template <class T, class Row>
py::array as_matrix(Vector<Row>&& rows) {
  auto* kept = new Vector<Row>(std::move(rows));
  const py::capsule owner(kept, [](void* p) { delete static_cast<Vector<Row>*>(p); });
  const std::vector<size_t> shape{kept->size(), sizeof(Row) / sizeof(T)};
  return py::array_t<T>(shape, reinterpret_cast<const T*>(kept->data()), owner);
}

Features dense(const MatrixView& matrix) {
  require(as_dense(matrix).has_value(), "this step needs dense rows");
  return *as_dense(matrix);
}

Features rows_of(const Examples& examples) { return dense(get<0>(examples)); }
Targets targets_of(const Examples& examples) {
  return {get<1>(examples), get<2>(examples), get<3>(examples)};
}
Bins to_bins(const BinArrays& arrays) { return {get<0>(arrays), get<1>(arrays), get<2>(arrays)}; }

TreesView to_trees(const TreeArrays& arrays) {
  return {as_rows<Link>(get<0>(arrays)), get<1>(arrays), as_rows<Subset>(get<2>(arrays)),
          get<3>(arrays)};
}

py::tuple to_python(Trees&& trees) {
  const py::object numbers =
      py::cast(std::move(trees.numbers)).attr("reshape")(-1, kValues + trees.n_values);
  return py::make_tuple(as_matrix<int32_t>(std::move(trees.links)), numbers,
                        as_matrix<uint64_t>(std::move(trees.subsets)), trees.n_values);
}

py::tuple to_python(Forest&& forest) {
  return py::make_tuple(to_python(std::move(forest.trees)), std::move(forest.starts));
}

Problem to_problem(const py::object& settings) {
  Problem problem;
  const auto read = [&]<class T>(const char* name, T& field) {
    field = settings.attr(name).cast<T>();
  };
  read("n_classes", problem.n_classes);
  read("uses_entropy", problem.uses_entropy);
  read("weight_unit", problem.weight_unit);
  read("target_unit", problem.target_unit);
  read("centre", problem.centre);
  read("max_depth", problem.max_depth);
  read("max_features", problem.max_features);
  read("min_rows_to_split", problem.min_rows_to_split);
  read("min_leaf_rows", problem.min_leaf_rows);
  read("min_leaf_weight", problem.min_leaf_weight);
  read("min_gain", problem.min_gain);
  read("seed", problem.seed);
  read("bag_rate", problem.bag_rate);
  read("counts_rows", problem.counts_rows);
  return problem;
}

// The prediction for a single row, as its values or as the number of the likeliest class. None for
// any other input. A call through pybind11's dispatch would take longer than the row does.
template <bool kLikeliest>
PyObject* predict_one(PyObject* capsule, PyObject* source) noexcept {
  const Predictor& predictor = *static_cast<Predictor*>(PyCapsule_GetPointer(capsule, nullptr));
  auto& numpy = py::detail::npy_api::get();
  if (Py_TYPE(source) != numpy.PyArray_Type_ || predictor.n_values > 64) Py_RETURN_NONE;
  const auto& array = *py::detail::array_proxy(source);
  constexpr int kPlain = int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (array.nd != 2 || array.dimensions[0] != 1 || array.dimensions[1] != predictor.n_features ||
      (array.flags & kPlain) != kPlain) {
    Py_RETURN_NONE;
  }
  double values[64];
  const auto predict = [&]<class T>(T) {
    if (!py::array_t<T, 0>::check_(source)) return false;
    const span<const T> row(reinterpret_cast<const T*>(array.data), predictor.n_features);
    if (std::ranges::any_of(row, [](T value) { return std::isinf(value); })) return false;
    predictor.predict_one(row.data(), values);
    return true;
  };
  if (!predict(0.0) && !predict(0.0f)) Py_RETURN_NONE;
  if (kLikeliest)
    return PyLong_FromLong(std::max_element(values, values + predictor.n_values) - values);
  Py_intptr_t size = predictor.n_values;
  PyObject* result = numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_,
                                                 numpy.PyArray_DescrFromType_(numpy.NPY_DOUBLE_), 1,
                                                 &size, nullptr, nullptr, 0, nullptr);
  if (result)
    std::copy_n(values, size, reinterpret_cast<double*>(py::detail::array_proxy(result)->data));
  return result;
}

template <bool kLikeliest>
py::object bind_one(const py::object& predictor) {
  static PyMethodDef definition{"predict_one", predict_one<kLikeliest>, METH_O, nullptr};
  const auto release = [](PyObject* capsule) { Py_DECREF(PyCapsule_GetContext(capsule)); };
  const py::capsule self(predictor.cast<Predictor*>(), nullptr, +release);
  PyCapsule_SetContext(self.ptr(), predictor.inc_ref().ptr());
  return py::reinterpret_steal<py::object>(PyCFunction_New(&definition, self.ptr()));
}

void define_growth(py::module_& module) {
  module.def("distinct_values", [](MatrixView rows) {
    return run([&](Monitor& monitor) { return distinct_values(dense(rows), monitor); });
  });
  module.def("choose_bins", [](MatrixView sample, Floats distinct, int max_bins,
                               span<uint8_t> scales, span<uint8_t> sizes) {
    return run([&](Monitor& monitor) {
      return choose_bins(dense(sample), distinct, max_bins, scales, sizes, monitor);
    });
  });
  module.def("draws", [](Examples examples, py::object settings, int64_t tree) {
    const Problem problem = to_problem(settings);
    const Targets targets = targets_of(examples);
    const Bag bag(problem, tree);
    Vector<double> draws(pyminer::shape_of(get<0>(examples)).n_rows);
    targets.check(problem, draws.size());
    for (size_t row = 0; row < draws.size(); ++row) draws[row] = targets.draws(bag, row);
    return draws;
  });
  module.def("roots", [](py::object settings, int64_t n_trees) {
    const Problem problem = to_problem(settings);
    Vector<OpenLeaf> roots;
    for (int64_t at = 0; at < n_trees; ++at)
      roots.push_back({at, at, 0, problem.root_seed(at), kCandidates});
    return as_matrix<int64_t>(std::move(roots));
  });
  module.def("grow", [](Examples examples, BinArrays bins, py::object settings, Integers leaves,
                        Floats root_weights, Integers begins, Integers ends, int64_t max_leaves,
                        double alpha) {
    const Problem problem = to_problem(settings);
    std::vector<Start> starts;
    for (const OpenLeaf& leaf : as_rows<OpenLeaf>(leaves)) {
      const size_t at = starts.size();
      require(at < std::min({root_weights.size(), begins.size(), ends.size()}),
              "a leaf has no rows");
      starts.push_back({leaf.tree, leaf.depth, leaf.seed, root_weights[at], begins[at], ends[at]});
    }
    return to_python(run([&](Monitor& monitor) {
      return grow(get<0>(examples), targets_of(examples), to_bins(bins), problem, starts,
                  {max_leaves, alpha}, monitor);
    }));
  });
}

void define_planet(py::module_& module) {
  module.def(
      "count_level", [](Examples examples, BinArrays bins, py::object settings, TreeArrays trees,
                        Integers leaves, span<double> histograms, span<double> extremes) {
        const Problem problem = to_problem(settings);
        run([&](Monitor& monitor) {
          count_level(rows_of(examples), targets_of(examples), to_bins(bins), problem,
                      to_trees(trees), as_rows<OpenLeaf>(leaves), histograms, extremes, monitor);
        });
      });
  module.def("split_level", [](TreeArrays arrays, Integers leaves, Floats histograms,
                               Floats extremes, BinArrays bins, py::object settings) {
    const Problem problem = to_problem(settings);
    Trees trees(to_trees(arrays));
    auto open = run([&](Monitor& monitor) {
      return split_level(trees, as_rows<OpenLeaf>(leaves), histograms, extremes, to_bins(bins),
                         problem, monitor);
    });
    return py::make_tuple(to_python(std::move(trees)), as_matrix<int64_t>(std::move(open)));
  });
  module.def("rows_of_leaves",
             [](Examples examples, py::object settings, TreeArrays trees, Integers leaves) {
               const Problem problem = to_problem(settings);
               return run([&](Monitor& monitor) {
                 return rows_of_leaves(rows_of(examples), targets_of(examples), problem,
                                       to_trees(trees), as_rows<OpenLeaf>(leaves), monitor);
               });
             });
  module.def("assemble", [](TreeArrays tops, int64_t n_trees, py::list finished, int64_t max_leaves,
                            double alpha) {
    std::vector<Branches> parts;
    for (const py::handle part : finished) {
      const auto [leaves, trees, starts] = part.cast<std::tuple<Integers, TreeArrays, Integers>>();
      parts.push_back({leaves, to_trees(trees), starts});
    }
    return to_python(run([&](Monitor& monitor) {
      return assemble(to_trees(tops), n_trees, parts, {max_leaves, alpha}, monitor);
    }));
  });
}

}  // namespace

PYBIND11_MODULE(tree, module) {
  define_growth(module);
  define_planet(module);
  module.def("add_grams",
             [](MatrixView rows, Floats targets, Floats weights, span<const int32_t> groups,
                Floats centres, Floats factors, span<double> grams) {
               run([&](Monitor& monitor) {
                 add_grams(dense(rows), targets, weights, groups, centres, factors, grams, monitor);
               });
             });
  py::class_<Predictor>(module, "Predictor")
      .def(py::init([](TreeArrays trees, Integers starts, int64_t n_features) {
        return std::make_unique<Predictor>(to_trees(trees), starts, n_features);
      }))
      .def("predict",
           [](const Predictor& predictor, MatrixView rows) {
             return run([&](Monitor& monitor) { return predictor.predict(rows, monitor); });
           })
      .def("apply",
           [](const Predictor& predictor, MatrixView rows, int64_t begin, int64_t end) {
             return run(
                 [&](Monitor& monitor) { return predictor.apply(rows, begin, end, monitor); });
           })
      .def("values_of_one", bind_one<false>)
      .def("class_of_one", bind_one<true>);
}

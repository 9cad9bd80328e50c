#include "cluster/lloyd.hpp"
#include "cluster/mixture.hpp"
#include "cluster/queries.hpp"
#include "python/matrix.hpp"

using namespace pyminer;
using namespace pyminer::cluster;
using Values = span<const double>;

PYBIND11_MODULE(cluster, module) {
  module.def("kmeans", [](const MatrixView& matrix, Values weights, Values start,
                          int32_t n_clusters, int64_t n_init, int64_t max_iter, double tol,
                          bool spherical, int n_trials, uint64_t seed) {
    const KMeansOptions options{n_clusters, n_init, max_iter, tol, spherical, n_trials, seed};
    Clustering found = monitored(kmeans)(matrix, weights, start, options);
    return py::make_tuple(std::move(found.centers), std::move(found.labels),
                          std::move(found.weights), std::move(found.means),
                          std::move(found.history), found.converged);
  });
  module.def("nearest_centers", [](const MatrixView& matrix, Values centers, bool with_squares) {
    Nearest found = monitored(nearest_centers)(matrix, centers, with_squares);
    return py::make_tuple(std::move(found.labels), std::move(found.squares));
  });
  module.def("distances_float32", monitored(center_distances<float>));
  module.def("distances_float64", monitored(center_distances<double>));
  module.def("unit_rows", [](const MatrixView& matrix) {
    auto [values, has_length] = monitored(unit_rows)(matrix);
    return py::make_tuple(std::move(values), std::move(has_length));
  });
  module.def("first_rows", first_rows);
  module.def("group_moments", [](const MatrixView& matrix, Values weights,
                                 span<const int32_t> labels, int32_t n_groups) {
    Moments found = monitored(group_moments)(matrix, weights, labels, n_groups);
    return py::make_tuple(std::move(found.weights), std::move(found.means),
                          std::move(found.variances));
  });
  module.def("group_distances", monitored(group_distances));

  module.def("mixture_sums",
             [](const MatrixView& matrix, Values weights, span<const int32_t> labels, Values means,
                Values factors, Values log_scales, bool is_full) {
               return monitored(mixture_sums)(matrix, weights, labels,
                                              Mixture{means, factors, log_scales, is_full});
             });
  module.def("mixture_posterior",
             [](const MatrixView& matrix, bool with_probabilities, Values means, Values factors,
                Values log_scales, bool is_full) {
               const Mixture mixture{means, factors, log_scales, is_full};
               Posterior found = monitored(mixture_posterior)(matrix, mixture, with_probabilities);
               return py::make_tuple(std::move(found.labels), std::move(found.log_densities),
                                     std::move(found.probabilities));
             });
}

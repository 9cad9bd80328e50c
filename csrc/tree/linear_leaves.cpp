#include "tree/linear_leaves.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "data/sets.hpp"

namespace pyminer::tree {

void add_grams(const Features& rows, span<const double> targets, span<const double> weights,
               span<const int32_t> groups, span<const double> centres, span<const double> factors,
               span<double> grams, Monitor& monitor) {
  const Shape shape = shape_of(rows);
  const int64_t side = shape.n_columns + 2, n_groups = grams.size() / (side * side);
  require(std::ssize(targets) == shape.n_rows && weights.size() == targets.size() &&
              shape.n_rows <= INT32_MAX && std::ssize(centres) == shape.n_columns &&
              factors.size() == centres.size(),
          "the rows do not match the leaves");
  Vector<int32_t> numbers(shape.n_rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Sets members = data::group(groups, numbers, n_groups);
  parallel_for(monitor, n_groups, 1 + n_groups / 64, [&](int64_t begin, int64_t end, int) {
    Vector<double> terms(side, 1.0);
    for (int64_t group = begin, n_done = 0; group < end; ++group) {
      for (const int64_t row : members[group]) {
        if (++n_done % 64 == 0) monitor.checkpoint();
        std::visit(
            [&](const auto x) {
              for (int64_t at = 0; at < x.n_columns; ++at) {
                const double term = (x[row].values[at] - centres[at]) * factors[at];
                terms[at + 1] = term == term ? term : 0;
              }
            },
            rows);
        terms.back() = targets[row];
        for (int64_t at = 0; at < side && weights[row] > 0; ++at) {
          add_scaled(DenseRow<double>{terms.data(), side}, weights[row] * terms[at],
                     &grams[(group * side + at) * side]);
        }
      }
    }
  });
}

}  // namespace pyminer::tree

#include "tree/predict.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace pyminer::tree {
namespace {

constexpr int64_t kLanes = 8, kBlockRows = 256, kStepsBetweenChecks = 4;

double boxed(uint32_t number) { return std::bit_cast<double>(uint64_t{0x7ff8} << 48 | number); }

// Returns whether there are no gaps. Throws at an infinity.
template <class T>
bool is_complete(const DenseView<T>& rows, int64_t begin, int64_t end) {
  const bool is_contiguous = rows.row_stride == rows.n_columns;
  int n_gaps = 0, n_infinities = 0;
  for (int64_t row = begin; row < (is_contiguous ? begin + 1 : end); ++row) {
    for (const T value :
         span(rows[row].values, rows.n_columns * (is_contiguous ? end - begin : 1))) {
      n_gaps |= value != value;
      n_infinities |= std::abs(value) == T(INFINITY);
    }
  }
  require(n_infinities == 0, "X holds infinity");
  return n_gaps == 0;
}

}  // namespace

Predictor::Predictor(TreesView trees, span<const int64_t> starts, int64_t n_features)
    : n_features(n_features),
      n_values(trees.n_values),
      nodes_(trees.links.size()),
      subsets_{{0, 0, 0, 0}, {0, 0, 0, uint64_t{1} << 63}} {
  require(n_features >= 1 && n_features < 1 << 24 && starts.size() >= 2, "the forest is not valid");
  trees.check(n_features);
  for (const int64_t root : starts.first(starts.size() - 1)) {
    require(root >= 0 && root < std::ssize(nodes_), "the forest is not valid");
    roots_.push_back(root);
  }
  for (size_t tree = 0; tree < roots_.size(); ++tree) {
    double n_steps = 0;
    for (int64_t node = roots_[tree]; node < std::min(starts[tree + 1], std::ssize(nodes_));
         ++node) {
      n_steps += trees.links[node].feature >= 0 ? trees.numbers_of(node)[kRows] : 0;
    }
    const double mean = n_steps / trees.numbers_of(roots_[tree])[kRows];
    usual_depths_.push_back(mean > 1 && mean < 64 ? std::ceil(mean) : kStepsBetweenChecks);
  }
  append(subsets_, trees.subsets);
  values_.reserve((nodes_.size() + roots_.size()) / 2 * n_values);
  for (size_t at = 0; at < nodes_.size(); ++at) {
    const Link link = trees.links[at];
    const double* numbers = trees.numbers_of(at);
    const bool has_subset = link.subset >= 0;
    if (link.feature < 0) {
      nodes_[at] = {boxed(values_.size() / n_values), uint32_t(at), 0, 0, 0};
      append(values_, span(numbers + kValues, n_values));
    } else {
      nodes_[at] = {has_subset ? boxed(link.subset + 2u) : numbers[kThreshold], uint32_t(link.left),
                    uint32_t(link.feature), has_subset, link.gaps_go_right && !has_subset};
    }
  }
}

inline const double* Predictor::values_of(uint32_t leaf) const {
  return &values_[uint32_t(std::bit_cast<uint64_t>(nodes_[leaf].threshold)) * n_values];
}

[[gnu::always_inline]] inline uint32_t Predictor::step(const Node& node, double value,
                                                       const Subset* subsets, uint32_t bin) {
  const uint32_t subset =
      std::bit_cast<uint64_t>(node.threshold) * node.has_subset + node.gaps_go_right;
  return node.left + (value > node.threshold) + (subsets[subset][bin >> 6] >> (bin & 63) & 1);
}

template <class T>
void Predictor::descend(int64_t tree, const DenseView<T>& rows, const uint8_t* bins,
                        uint32_t* leaves) const {
  uint16_t active[kBlockRows + kLanes];
  uint32_t reached[kBlockRows + kLanes];
  for (int64_t row = 0; row < rows.n_rows; ++row) active[row] = row, reached[row] = roots_[tree];
  const Node* const nodes = nodes_.data();
  // A few rows at a time keep their nodes in registers.
  const auto advance = [&](int64_t n, int n_steps, auto next_of) {
    std::fill_n(active + n, kLanes, active[0]);
    std::fill_n(reached + n, kLanes, reached[0]);
    for (int64_t first = 0; first < n; first += kLanes) {
      uint64_t at[kLanes];
      const T* values[kLanes];
      const uint8_t* own_bins[kLanes];
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) {
        at[lane] = reached[first + lane];
        values[lane] = rows[active[first + lane]].values;
        own_bins[lane] = bins ? bins + active[first + lane] * rows.n_columns : nullptr;
      }
      for (int n_left = n_steps; n_left > 0; --n_left) {
#pragma GCC unroll 8
        for (int lane = 0; lane < kLanes; ++lane) {
          at[lane] = next_of(nodes[at[lane]], values[lane], own_bins[lane]);
          asm("" : "+r"(at[lane]));  // keeps GCC from emulating gathers
        }
      }
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) reached[first + lane] = at[lane];
    }
  };
  for (int64_t n = rows.n_rows, n_steps = usual_depths_[tree]; n > 0;
       n_steps = kStepsBetweenChecks) {
    if (bins == nullptr) {
      advance(n, n_steps, [](const Node& node, const T* row, const uint8_t*) {
        return node.left + (row[node.feature] > node.threshold);
      });
    } else {
      advance(n, n_steps,
              [subsets = subsets_.data()](const Node& node, const T* row, const uint8_t* bin) {
                return step(node, row[node.feature], subsets, bin[node.feature]);
              });
    }
    int64_t n_left = 0;
    for (int64_t at = 0; at < n; ++at) {
      const uint32_t node = leaves[active[at]] = reached[at];
      active[n_left] = active[at];
      reached[n_left] = node;
      n_left += nodes[node].left != node;
    }
    n = n_left;
  }
}

template <class T>
[[gnu::always_inline]] inline void Predictor::descend_together(const T* row, int64_t first_tree,
                                                               span<uint32_t> reached) const {
  std::copy_n(&roots_[first_tree], reached.size(), reached.begin());
  for (uint32_t moved = 1; std::exchange(moved, 0) != 0;) {
    for (uint32_t& node : reached) {
      const double value = row[nodes_[node].feature];
      const uint32_t next =
          step(nodes_[node], value, subsets_.data(),
               subsets_.size() > 2 ? bin_of_category(value) : kMissingBin * (value != value));
      moved |= std::exchange(node, next) ^ next;
    }
  }
}

// Each row in turn is spread over a dense one, which is zero again afterwards.
template <class Visit>
void Predictor::for_each_sparse_row(const MatrixView& rows, int64_t first_tree, int64_t end_tree,
                                    Monitor& monitor, Visit visit) const {
  PerWorker<Vector<double>> dense_rows(monitor.n_threads());
  parallel_for(monitor, pyminer::shape_of(rows).n_rows, 64,
               [&](int64_t begin, int64_t end, int worker) {
                 Vector<double>& dense = dense_rows[worker];
                 dense.resize(n_features, 0);
                 for (int64_t row = begin; row < end; ++row) {
                   const auto spread = [&](bool is_wanted) {
                     std::visit(
                         [&](const auto& x) {
                           for (int64_t at = 0; at < x[row].size; ++at) {
                             require(!std::isinf(x[row].values[at]), "X holds infinity");
                             dense[x[row].column(at)] = is_wanted ? x[row].values[at] : 0;
                           }
                         },
                         rows);
                   };
                   spread(true);
                   for (int64_t first = first_tree; first < end_tree; first += kLanes) {
                     uint32_t leaves[kLanes];
                     const int64_t n = std::min(kLanes, end_tree - first);
                     descend_together(dense.data(), first, span(leaves, n));
                     for (int64_t at = 0; at < n; ++at)
                       visit(first + at, row, span<const uint32_t>(leaves + at, 1));
                   }
                   spread(false);
                 }
                 monitor.advance(end - begin);
               });
}

// Calls visit(tree, first row, leaves) for each block of rows, with the trees in order.
template <class Visit>
void Predictor::for_each_block(const MatrixView& rows, int64_t first_tree, int64_t end_tree,
                               Monitor& monitor, Visit visit) const {
  const Shape shape = pyminer::shape_of(rows);
  require(shape.n_columns == n_features, "the rows do not match the trees");
  monitor.expect(shape.n_rows);
  const std::optional<Features> dense = as_dense(rows);
  if (!dense) return for_each_sparse_row(rows, first_tree, end_tree, monitor, visit);
  // Large trees stay in cache for many rows. Small ones leave the cache to the rows.
  const bool are_large = nodes_.size() > 1 << 15;
  const int64_t grain = std::clamp<int64_t>(shape.n_rows / (8 * monitor.n_threads() * kBlockRows),
                                            1, are_large ? 32 : 8) *
                        kBlockRows;
  const int64_t tile = are_large && roots_.size() > 1 ? grain : kBlockRows;
  parallel_for(monitor, shape.n_rows, grain, [&](int64_t begin, int64_t end, int) {
    uint32_t leaves[kBlockRows];
    Vector<uint8_t> bins;
    std::visit(
        [&](const auto x) {
          for (int64_t first = begin; first < end; first += tile) {
            const int64_t stop = std::min(first + tile, end);
            const bool is_plain = is_complete(x, first, stop) && subsets_.size() == 2;
            bins.resize(is_plain ? 0 : (stop - first) * x.n_columns);
            for (int64_t row = first; row < stop && !is_plain; ++row) {
              std::transform(x[row].values, x[row].values + x.n_columns,
                             &bins[(row - first) * x.n_columns], bin_of_category);
            }
            for (int64_t tree = first_tree; tree < end_tree; ++tree) {
              if (tree % 16 == 15) monitor.checkpoint();
              for (int64_t row = first; row < stop; row += kBlockRows) {
                const int64_t n = std::min(kBlockRows, stop - row);
                descend(tree, decltype(x){x[row].values, n, x.n_columns, x.row_stride},
                        is_plain ? nullptr : &bins[(row - first) * x.n_columns], leaves);
                visit(tree, row, span<const uint32_t>(leaves, n));
              }
            }
          }
        },
        *dense);
    monitor.advance(end - begin);
  });
}

Vector<double> Predictor::predict(const MatrixView& rows, Monitor& monitor) const {
  const int64_t n_trees = roots_.size(), n_rows = pyminer::shape_of(rows).n_rows;
  monitor.require_memory(8.0 * n_rows * n_values, "The predictions",
                         "Predict fewer rows at a time.");
  Vector<double> sums(n_rows * n_values);
  for_each_block(rows, 0, n_trees, monitor,
                 [&](int64_t tree, int64_t row, span<const uint32_t> leaves) {
                   const span<double> block(&sums[row * n_values], leaves.size() * n_values);
                   if (tree == 0) std::ranges::fill(block, 0.0);
                   const auto add = [&](auto width) {
                     double* __restrict to = block.data();
                     for (const int64_t leaf : leaves) {
                       for (const double value : span(values_of(leaf), size_t(width)))
                         *to++ += value;
                     }
                   };
                   n_values == 1   ? add(std::integral_constant<int64_t, 1>{})
                   : n_values == 2 ? add(std::integral_constant<int64_t, 2>{})
                                   : add(n_values);
                   if (tree + 1 < n_trees) return;
                   for (double& sum : block) sum /= n_trees;
                 });
  return sums;
}

Vector<int32_t> Predictor::apply(const MatrixView& rows, int64_t begin, int64_t end,
                                 Monitor& monitor) const {
  require(0 <= begin && begin <= end && end <= std::ssize(roots_), "there is no such tree");
  const int64_t width = end - begin, n_rows = pyminer::shape_of(rows).n_rows;
  monitor.require_memory(4.0 * n_rows * width, "The leaves of the rows",
                         "Pass fewer rows at a time.");
  Vector<int32_t> result(n_rows * width);
  for_each_block(rows, begin, end, monitor,
                 [&](int64_t tree, int64_t row, span<const uint32_t> leaves) {
                   for (const uint32_t leaf : leaves) result[row++ * width + tree - begin] = leaf;
                 });
  return result;
}

template <class T>
void Predictor::predict_one(const T* row, double* prediction) const {
  std::fill_n(prediction, n_values, 0.0);
  for (size_t first = 0; first < roots_.size(); first += kLanes) {
    const size_t n = std::min<size_t>(kLanes, roots_.size() - first);
    uint32_t reached[kLanes];
    descend_together(row, first, span(reached, n));
    for (const int64_t leaf : span(reached, n)) {
      for (int64_t at = 0; at < n_values; ++at) prediction[at] += values_of(leaf)[at];
    }
  }
  for (int64_t at = 0; at < n_values; ++at) prediction[at] /= roots_.size();
}

template void Predictor::predict_one(const double*, double*) const;
template void Predictor::predict_one(const float*, double*) const;

}  // namespace pyminer::tree

#include "tree/sparse_rows.hpp"

#include <numeric>

#include "common/sort.hpp"

namespace pyminer::tree {
namespace {

constexpr int kFeatureBits = 24, kRankBits = 24;
// Sorting an entry costs about as much as looking at this many in a column.
constexpr double kSortCost = 12;

}  // namespace

SparseRows::SparseRows(const MatrixView& matrix, Monitor& monitor) {
  const Shape shape = pyminer::shape_of(matrix);
  require(shape.n_columns < 1 << kFeatureBits, "trees take fewer than 2**24 features");
  monitor.require_memory(2.0 * sizeof(Entry) * shape.n_entries + 8.0 * shape.n_columns,
                         "The sparse rows, by row and by column,", "Pass fewer rows.");
  columns.offsets.assign(shape.n_columns + 2, 0);
  rows.values.reserve(shape.n_entries);
  std::visit(
      [&](const auto& x) {
        for (int64_t row = 0; row < x.n_rows; ++row) {
          if (row % 256 == 0) monitor.checkpoint();
          for (int64_t at = 0; at < x[row].size; ++at) {
            if (x[row].values[at] == 0) continue;
            rows.values.push_back({uint32_t(x[row].column(at)), x[row].values[at]});
            ++columns.offsets[x[row].column(at) + 2];
          }
          rows.end_row();
        }
      },
      matrix);
  std::partial_sum(columns.offsets.begin(), columns.offsets.end(), columns.offsets.begin());
  columns.values.resize(rows.values.size());
  for (int64_t row = 0; row < shape.n_rows; ++row) {
    if (row % 256 == 0) monitor.checkpoint();
    for (const auto [column, value] : rows[row]) {
      columns.values[columns.offsets[column + 1]++] = {uint32_t(row), value};
    }
  }
  columns.offsets.pop_back();
}

void SparseNode::offer_features(const SparseRows& matrix, span<const Sample> samples,
                                int64_t n_wanted, uint64_t seed, const Offer& offer) {
  const int64_t n_features = matrix.columns.size();
  bool is_found = false;
  const auto offer_gathered = [&](int32_t feature) {
    const bool has_zeros = valued_.size() < samples.size();
    if (has_zeros) valued_.push_back({});
    if (valued_.size() > 1) is_found = offer(feature, valued_, has_zeros);
    valued_.clear();
  };

  valued_.clear();
  places_.resize(matrix.rows.size(), 0);
  int64_t n_entries = 0;
  for (uint32_t place = 0; const Sample& sample : samples) {
    places_[sample.row] = place++;
    n_entries += matrix.rows[sample.row].size();
  }
  const double share = double(n_wanted) / n_features;
  if (share * matrix.rows.values.size() + 4 * n_wanted < kSortCost * n_entries) {
    for (const int32_t feature : order_.first(n_wanted, n_features, seed)) {
      for (const auto [row, value] : matrix.columns[feature]) {
        const uint32_t place = places_[row];
        if (place < samples.size() && samples[place].row == row) {
          valued_.push_back({value, samples[place]});
        }
      }
      offer_gathered(feature);
    }
    if (is_found || n_wanted == n_features) return;
  }

  keyed_.clear();
  for (const Sample& sample : samples) {
    for (const auto [feature, value] : matrix.rows[sample.row]) {
      const uint64_t rank = share < 1 ? hash_integer(feature, seed) >> (64 - kRankBits) : 0;
      keyed_.push_back({rank << kFeatureBits | feature, {value, sample}});
    }
  }
  radix_sort(span(keyed_), [](const Keyed& entry) { return entry.key; });
  for (size_t at = 0; at < keyed_.size();) {
    const uint64_t key = keyed_[at].key;
    if (is_found && key >> kFeatureBits >= share * (1 << kRankBits)) break;
    for (; at < keyed_.size() && keyed_[at].key == key; ++at) valued_.push_back(keyed_[at].valued);
    offer_gathered(key & ((1 << kFeatureBits) - 1));
  }
}

const double* SparseNode::values_of(const SparseRows& matrix, span<const Sample> samples,
                                    int32_t feature) {
  values_.resize(matrix.rows.size());
  for (const Sample& sample : samples) values_[sample.row] = 0;
  if (matrix.columns[feature].size() <= 64 * samples.size()) {
    for (const auto [row, value] : matrix.columns[feature]) values_[row] = value;
    return values_.data();
  }
  for (const Sample& sample : samples) {
    for (const auto [column, value] : matrix.rows[sample.row]) {
      if (column == uint32_t(feature)) values_[sample.row] = value;
    }
  }
  return values_.data();
}

}  // namespace pyminer::tree

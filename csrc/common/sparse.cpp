#include "common/sparse.hpp"

#include <limits>
#include <numeric>

namespace pyminer {

void check_offsets(span<const int64_t> offsets, int64_t n_values) {
  require(!offsets.empty() && offsets.front() >= 0 && offsets.back() <= n_values,
          "row offsets point outside their values");
  int64_t n_descents = 0;
  for (size_t i = 1; i < offsets.size(); ++i) n_descents += offsets[i] < offsets[i - 1];
  require(n_descents == 0, "row offsets must not decrease");
}

void check_indices(span<const int32_t> indices, int64_t bound) {
  uint32_t highest = 0;  // unsigned, so that a negative index counts as a huge one
  for (const int32_t index : indices) highest = std::max(highest, static_cast<uint32_t>(index));
  require(indices.empty() || highest < std::min(bound, int64_t{1} << 31),
          "an index is out of range");
}

Sets transpose(SetsView rows, int64_t n_columns) {
  require(rows.size() <= std::numeric_limits<int32_t>::max(), "more than 2**31 - 1 rows");
  Sets columns;
  // Shifted by one, the offsets serve as write positions and end up in their place.
  columns.offsets.assign(n_columns + 2, 0);
  for (int64_t at = rows.offsets.front(); at < rows.offsets.back(); ++at) {
    ++columns.offsets[int64_t{rows.values[at]} + 2];
  }
  std::partial_sum(columns.offsets.begin(), columns.offsets.end(), columns.offsets.begin());
  columns.values.resize(columns.offsets.back());
  int64_t* next = columns.offsets.data() + 1;
  for (int64_t row = 0; row < rows.size(); ++row) {
    for (const int32_t column : rows[row]) columns.values[next[column]++] = int32_t(row);
  }
  columns.offsets.pop_back();
  return columns;
}

}  // namespace pyminer

#include "data/sets.hpp"

#include <numeric>

#include "common/parallel.hpp"

namespace pyminer::data {

Vector<int64_t> keep_distinct(span<const int64_t> offsets, span<int32_t> values, int64_t n_labels,
                              Monitor& monitor) {
  constexpr int64_t kGrain = 8192;
  const int64_t n_rows = std::ssize(offsets) - 1;
  Vector<int64_t> ends(n_rows + 1);
  // The last row that held each label, shifted by one: position 0 takes the missing values.
  PerWorker<Vector<uint32_t>> last_rows(monitor.n_threads());
  require(n_rows < int64_t{1} << 32, "more than 2**32 - 1 rows in memory");
  parallel_for(monitor, n_rows, kGrain, [&](int64_t begin, int64_t end, int worker) {
    last_rows[worker].resize(n_labels + 1, 0);
    uint32_t* last_row = last_rows[worker].data() + 1;
    int32_t* out = values.data() + offsets[begin];
    for (int64_t row = begin; row < end; ++row) {
      const auto stamp = static_cast<uint32_t>(row + 1);
      last_row[-1] = stamp;
      for (int64_t at = offsets[row], stop = offsets[row + 1]; at < stop; ++at) {
        const int32_t value = values[at];
        require(value >= -1 && value < n_labels, "a label number is out of range");
        if (std::exchange(last_row[value], stamp) != stamp) *out++ = value;
      }
      ends[row + 1] = out - values.data();
    }
  });
  ends[0] = 0;
  for (int64_t begin = 0; begin < n_rows; begin += kGrain) {
    const int64_t end = std::min(begin + kGrain, n_rows), gap = offsets[begin] - ends[begin];
    if (gap == 0) continue;
    std::copy(values.begin() + offsets[begin], values.begin() + ends[end],
              values.begin() + ends[begin]);
    for (int64_t row = begin; row < end; ++row) ends[row + 1] -= gap;
  }
  return ends;
}

Sets group(span<const int32_t> groups, span<const int32_t> values, int64_t n_groups) {
  require(groups.size() == values.size(), "each value needs one group");
  check_indices(groups, n_groups);
  Sets rows{Vector<int64_t>(n_groups + 2, 0), Vector<int32_t>(values.size())};
  for (const int64_t row : groups) ++rows.offsets[row + 2];
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  int64_t* next = rows.offsets.data() + 1;
  for (size_t i = 0; i < values.size(); ++i) rows.values[next[groups[i]]++] = values[i];
  rows.offsets.pop_back();
  return rows;
}

}  // namespace pyminer::data

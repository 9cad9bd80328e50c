#include "data/take.hpp"

#include <cstring>
#include <numeric>

#include "common/parallel.hpp"

namespace pyminer::data {

Vector<int64_t> take(span<const int64_t> values, span<const int32_t> indices, Monitor& monitor) {
  monitor.require_memory(8.0 * indices.size(), "The labels of the result", "Ask for fewer rows.");
  Vector<int64_t> taken(indices.size());
  parallel_for(monitor, indices.size(), 1 << 18, [&](int64_t begin, int64_t end, int) {
    check_indices(indices.subspan(begin, end - begin), values.size());
    for (int64_t i = begin; i < end; ++i) taken[i] = values[indices[i]];
  });
  return taken;
}

template <class T, class Index>
Ragged<T> take_rows(RaggedView<T> rows, span<const Index> indices, Monitor& monitor) {
  constexpr int64_t kGrain = 1 << 15, kShort = 32 / sizeof(T);
  const int64_t n = indices.size();
  Vector<int64_t> starts(count_chunks(n, kGrain) + 1, 0);
  parallel_for(monitor, n, kGrain, [&](int64_t begin, int64_t end, int) {
    int64_t size = 0;
    for (int64_t i = begin; i < end; ++i) {
      require(indices[i] >= 0 && indices[i] < rows.size(), "a row number is out of range");
      size += rows.length(indices[i]);
    }
    starts[begin / kGrain + 1] = size;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  monitor.require_memory(8.0 * n + 1.0 * sizeof(T) * starts.back(), "The result",
                         "Ask for fewer rows.");
  Ragged<T> taken{Vector<int64_t>(n + 1), Vector<T>(starts.back())};
  taken.offsets[0] = 0;
  parallel_for(monitor, n, kGrain, [&, rows](int64_t begin, int64_t end, int) {
    int64_t at = starts[begin / kGrain];
    const int64_t stop = starts[begin / kGrain + 1], n_values = rows.values.size();
    T* const to = taken.values.data();
    int64_t* const ends = taken.offsets.data() + 1;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t from = rows.offsets[indices[i]], length = rows.length(indices[i]);
      // A copy of fixed size has no branch on the length. The next row overwrites its excess.
      if (length <= kShort && at + kShort <= stop && from + kShort <= n_values) {
        std::memcpy(to + at, &rows.values[from], kShort * sizeof(T));
      } else {
        std::copy_n(rows.values.data() + from, length, to + at);
      }
      ends[i] = at += length;
    }
  });
  return taken;
}

template Sets take_rows(SetsView, span<const int64_t>, Monitor&);
template Strings take_rows(StringsView, span<const int32_t>, Monitor&);

}  // namespace pyminer::data

#include "graph/pull.hpp"

#include <array>
#include <numeric>

#include "common/parallel.hpp"
#include "common/simd.hpp"

namespace pyminer::graph {
namespace {

// Not inlined, so that the loop keeps all its values in registers.
template <bool kWeighted>
[[gnu::noinline]] void pull_all(const AdjacencyView rows, int64_t begin, span<const uint16_t> order,
                                const double* values, double* sums) {
  constexpr size_t kAhead = 8;
  for (size_t at = 0; at < order.size(); ++at) {
    const int64_t ahead = rows.offsets[begin + order[std::min(at + kAhead, order.size() - 1)]];
    simd::prefetch(rows.values.data() + ahead);
    if (kWeighted) simd::prefetch(rows.weights.data() + ahead);
    sums[order[at]] = pull<kWeighted>(rows, begin + order[at], values);
  }
}

}  // namespace

double pull_long(const AdjacencyView& rows, int64_t at, int64_t end, const double* values) {
  if (end - at > kShortList) {
    const int64_t middle = at + (end - at) / 2;
    return pull_long(rows, at, middle, values) + pull_long(rows, middle, end, values);
  }
  return (rows.is_weighted() ? pull_short<true> : pull_short<false>)(rows, at, end, values);
}

void order_by_length(const AdjacencyView& rows, int64_t begin, span<uint16_t> order) {
  constexpr int64_t kLongest = 31;
  std::array<int, kLongest + 1> next{};
  const auto key = [&](size_t i) { return std::min(rows.length(begin + i), kLongest); };
  for (size_t i = 0; i < order.size(); ++i) ++next[key(i)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  for (size_t i = 0; i < order.size(); ++i) order[next[key(i)]++] = static_cast<uint16_t>(i);
}

void pull_in_order(AdjacencyView rows, int64_t begin, span<const uint16_t> order,
                   const double* values, double* sums) {
  (rows.is_weighted() ? pull_all<true> : pull_all<false>)(rows, begin, order, values, sums);
}

Vector<double> multiply(AdjacencyView rows, span<const double> values, Monitor& monitor) {
  constexpr int64_t kBlock = 2048, kChunkEdges = 400'000;
  Vector<double> sums(rows.size());
  const int64_t grain = rows.size() / (std::ssize(rows.values) / kChunkEdges + 1) + 1;
  parallel_for(monitor, rows.size(), grain, [&](int64_t begin, int64_t end, int) {
    for (uint16_t block[kBlock]; begin < end; begin += kBlock) {
      const span order(block, std::min(kBlock, end - begin));
      order_by_length(rows, begin, order);
      pull_in_order(rows, begin, order, values.data(), &sums[begin]);
    }
  });
  return sums;
}

}  // namespace pyminer::graph

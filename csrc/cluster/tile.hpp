// A tile is a few dense rows, turned so that each register holds one column, in double precision.
// Sums over the columns then need no shuffles, and round alike on every instruction set.
#pragma once

#include <cmath>

#include "common/matrix.hpp"
#include "common/simd/tiles.hpp"

namespace pyminer::cluster {

using Doubles = simd::Register<double>;
inline constexpr int kTileRows = simd::kLanes<double>;

template <class T, int kSize>
using Fixed [[gnu::vector_size(kSize * sizeof(T))]] = T;
using Four = Fixed<double, 4>;  // for sums along a row that round alike on every instruction set

template <class T>
[[gnu::always_inline]] inline Four load_four(const T* values) {
  return Four{values[0], values[1], values[2], values[3]};
}

// Writes column j of the rows row_at(0), ..., row_at(kTileRows - 1) to tile[j * stride].
template <class T, class RowAt>
[[gnu::always_inline]] inline void load_tile(const DenseView<T>& x, RowAt row_at, Doubles* tile,
                                             int64_t stride = 1) {
  typedef T Piece [[gnu::vector_size(kTileRows * sizeof(T))]];
  const T* rows[kTileRows];
  for (int lane = 0; lane < kTileRows; ++lane) rows[lane] = x[row_at(lane)].values;
  const int64_t width = x.n_columns;
  if (width < kTileRows) {
    for (int64_t j = 0; j < width; ++j) {
      tile[j * stride] = [&]<size_t... kLane>(std::index_sequence<kLane...>) {
        return __builtin_convertvector((Piece{rows[kLane][j]...}), Doubles);
      }(std::make_index_sequence<kTileRows>{});
    }
    return;
  }
  for (int64_t next = 0; next < width; next += kTileRows) {
    const int64_t j = std::min(next, width - kTileRows);  // the last square overlaps
    Doubles square[kTileRows];
#pragma GCC unroll 8
    for (int lane = 0; lane < kTileRows; ++lane) {
      square[lane] = __builtin_convertvector(simd::load_as<Piece>(rows[lane] + j), Doubles);
    }
    simd::transpose(square);
#pragma GCC unroll 8
    for (int lane = 0; lane < kTileRows; ++lane) tile[(j + lane) * stride] = square[lane];
  }
}

// Calls visit(center, squared distances of the tile's rows) for the candidates, in order.
template <int kAtOnce = 4, class Visit>
[[gnu::always_inline]] inline void sweep_tile(const Doubles* tile, int64_t width,
                                              const double* centers, span<const int32_t> candidates,
                                              Visit visit) {
  size_t at = 0;
  for (; at + kAtOnce <= candidates.size(); at += kAtOnce) {
    Doubles sums[kAtOnce] = {};
    for (int64_t j = 0; j < width; ++j) {
#pragma GCC unroll 4
      for (int c = 0; c < kAtOnce; ++c) {
        const Doubles difference = tile[j] - centers[candidates[at + c] * width + j];
        sums[c] += difference * difference;
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < kAtOnce; ++c) visit(candidates[at + c], sums[c]);
  }
  if constexpr (kAtOnce > 1)
    sweep_tile<kAtOnce / 2>(tile, width, centers, candidates.subspan(at), visit);
}

// The two smallest values that each lane has met, and the first center that gave the smallest.
template <class Values>
struct BestTwo {
  using Centers = decltype(Values{} < Values{});
  Values first = Values{} + INFINITY, second = first;
  Centers center = {};

  [[gnu::always_inline]] void offer(int32_t offered, Values values) {
    const Centers is_better = values < first;
    const Values loser = is_better ? first : values;
    center = is_better ? Centers{} + offered : center;
    second = loser < second ? loser : second;
    first = is_better ? values : first;
  }
};

template <class Row>
inline double squared_distance(const Row& row, const double* center) {
  return sum_over(row, [&](int64_t j) {
    const double difference = row.values[j] - center[j];
    return difference * difference;
  });
}

// Calls body(x) if the matrix is dense, and refuses it otherwise.
template <class Body>
void visit_dense(const MatrixView& matrix, Body body) {
  if (const auto* x = std::get_if<DenseView<float>>(&matrix)) return body(*x);
  require(std::holds_alternative<DenseView<double>>(matrix), "the matrix must be dense");
  body(std::get<DenseView<double>>(matrix));
}

}  // namespace pyminer::cluster

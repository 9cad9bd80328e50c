#include "streams/hyperloglog.hpp"

#include <cmath>

namespace pyminer::streams {
namespace {

int count_tail_bits(const Grid& grid) { return 64 - std::countr_zero(uint64_t(grid.n_columns)); }

uint8_t rank_of(uint64_t hash, int tail_bits) {
  return static_cast<uint8_t>(std::countr_zero(hash | uint64_t{1} << tail_bits) + 1);
}

void add(const Grid& grid, Hashes hashes, const int64_t*) {
  auto* ranks = static_cast<uint8_t*>(grid.cells);
  const int tail_bits = count_tail_bits(grid);
  for (const uint64_t hash : hashes) {
    uint8_t& longest = ranks[hash >> tail_bits];
    const uint8_t rank = rank_of(hash, tail_bits), before = longest;
    longest = rank > before ? rank : before;
  }
}

bool allows(const Grid& grid) {
  return grid.n_rows == 1 && grid.n_columns >= 16 && std::has_single_bit(uint64_t(grid.n_columns));
}

using Larger = decltype([](uint8_t a, uint8_t b) { return a > b ? a : b; });

}  // namespace

const Method kHyperLogLog{1, allows, add, merge_cells<uint8_t, Larger>};

void hyperloglog_add(const Grid& grid, uint64_t hash) { add(grid, {&hash, 1}, nullptr); }

Distinct hyperloglog_estimate(const Grid& grid) {
  // Four tallies, so that a run of equal ranks does not wait on one counter.
  int64_t tallies[4][64] = {};
  const span<const uint8_t> ranks = grid.as<uint8_t>();
  for (size_t at = 0; at < ranks.size(); at += 4) {
    for (int lane = 0; lane < 4; ++lane) ++tallies[lane][ranks[at + lane] & 63];
  }
  const int tail_bits = count_tail_bits(grid);
  std::vector<Outcome> outcomes;
  for (int rank = 0; rank <= tail_bits + 1; ++rank) {
    const double share = std::ldexp(1, -std::min(rank, tail_bits));
    const int64_t n = tallies[0][rank] + tallies[1][rank] + tallies[2][rank] + tallies[3][rank];
    outcomes.push_back({rank <= tail_bits ? share : 0, rank > 0 ? share : 0, n});
  }
  return most_likely(outcomes, grid.n_columns);
}

}  // namespace pyminer::streams

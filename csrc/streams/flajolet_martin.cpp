#include "streams/flajolet_martin.hpp"

#include <cmath>

namespace pyminer::streams {
namespace {

void add(const Grid& grid, Hashes hashes, const int64_t*) {
  const span<uint64_t> bitmaps = grid.as<uint64_t>();
  for (const uint64_t hash : hashes) bitmaps[scale_to(hash, bitmaps.size())] |= hash & -hash;
}

bool allows(const Grid& grid) { return grid.n_rows == 1; }

}  // namespace

const Method kFlajoletMartin{8, allows, add, merge_cells<uint64_t, std::bit_or<>>};

void flajolet_martin_add(const Grid& grid, uint64_t hash) { add(grid, {&hash, 1}, nullptr); }

Distinct flajolet_martin_estimate(const Grid& grid) {
  std::vector<Outcome> outcomes;
  for (int tail = 0; tail < 64; ++tail) {
    int64_t n_seen = 0;
    for (const uint64_t bitmap : grid.as<uint64_t>()) n_seen += bitmap >> tail & 1;
    const double share = std::ldexp(1, -tail - 1);
    outcomes.push_back({0, share, n_seen});
    outcomes.push_back({share, 0, grid.n_columns - n_seen});
  }
  return most_likely(outcomes, grid.n_columns);
}

}  // namespace pyminer::streams

#include "streams/counters.hpp"

namespace pyminer::streams {
namespace {

// Calls visit(counter, hash for its row). Counters are unsigned here, so no input can overflow
// them.
template <class Visit>
void for_each_counter(const Grid grid, uint64_t hash, Visit visit) {
  auto* row = static_cast<uint64_t*>(grid.cells);
  for (int64_t left = grid.n_rows; left > 0; --left, row += grid.n_columns) {
    visit(row[scale_to(hash, grid.n_columns)], hash);
    hash = next_probe(hash);
  }
}

template <bool kHasSign>
uint64_t step_of(uint64_t hash, uint64_t count) {
  const uint64_t negative = kHasSign ? -(hash >> 31 & 1) : 0;
  return (count ^ negative) - negative;
}

template <bool kHasSign>
void add_one(const Grid& grid, uint64_t hash, uint64_t count) {
  for_each_counter(grid, hash, [=](uint64_t& counter, uint64_t probe) {
    counter += step_of<kHasSign>(probe, count);
  });
}

// Row by row: the places are then found with vectors, and one row at a time fills the cache.
template <bool kHasSign>
void add(const Grid& grid, Hashes hashes, const int64_t* counts) {
  const size_t n = hashes.size();
  const uint64_t n_columns = grid.n_columns;
  uint64_t probes[kBlockRows], steps[kBlockRows];
  std::copy(hashes.begin(), hashes.end(), probes);
  auto* row = static_cast<uint64_t*>(grid.cells);
  for (int64_t left = grid.n_rows; left > 0; --left, row += n_columns) {
    if (kHasSign || counts) {
      for (size_t at = 0; at < n; ++at) {
        steps[at] = step_of<kHasSign>(probes[at], counts ? counts[at] : 1);
      }
      for (size_t at = 0; at < n; ++at) row[scale_to(probes[at], n_columns)] += steps[at];
    } else {
#pragma GCC unroll 4
      for (size_t at = 0; at < n; ++at) ++row[scale_to(probes[at], n_columns)];
    }
    for (size_t at = 0; at < n; ++at) probes[at] = next_probe(probes[at]);
  }
}

void query(const Grid& grid, Hashes hashes, void* answers) {
  const Grid local = grid;
  auto* counts = static_cast<int64_t*>(answers);
  for (size_t at = 0; at < hashes.size(); ++at) counts[at] = count_min_query(local, hashes[at]);
}

bool allows(const Grid& grid) { return grid.n_probes == grid.n_rows; }

}  // namespace

const Method kCountMin{8, allows, add<false>, merge_cells<uint64_t, std::plus<>>, 8, query};
const Method kSigned{8, allows, add<true>, merge_cells<uint64_t, std::plus<>>};

void count_min_add(const Grid& grid, uint64_t hash, int64_t count) {
  add_one<false>(grid, hash, count);
}

int64_t count_min_query(const Grid& grid, uint64_t hash) {
  uint64_t smallest = UINT64_MAX;
  for_each_counter(grid, hash,
                   [&](uint64_t counter, uint64_t) { smallest = std::min(smallest, counter); });
  return static_cast<int64_t>(smallest);
}

void signed_add(const Grid& grid, uint64_t hash, int64_t count) {
  add_one<true>(grid, hash, count);
}

}  // namespace pyminer::streams

#include "streams/bloom.hpp"

#include "common/simd/bit_block.hpp"

namespace pyminer::streams {
namespace {

// Into the second cache, which can wait for more lines at a time than the first. That pays only
// for a filter that outgrows the caches.
void fetch_far(const uint64_t* row) { __builtin_prefetch(row, 0, 2); }

uint64_t* row_of(const Grid& grid, uint64_t hash) {
  return static_cast<uint64_t*>(grid.cells) + 8 * scale_to(hash, grid.n_rows);
}

// The hashes in one row share their high bits, so the product brings up the low ones.
template <class Bits = simd::BitBlock>
Bits bits_of(uint64_t hash) {
  return Bits(next_probe(hash));
}

// A probe uses up to 48 bits of its hash beside the row's, so the next needs a full mixing.
uint64_t rehash(uint64_t hash) { return mix(hash + kGolden); }

// Calls use(hashes) with those of each probe, for at most kBlockRows items.
template <class Use>
void for_each_probe(const Grid& grid, Hashes hashes, Use use) {
  uint64_t later[kBlockRows];
  use(hashes);
  for (int64_t probe = 1; probe < grid.n_probes; ++probe) {
    for (size_t at = 0; at < hashes.size(); ++at) later[at] = rehash(hashes[at]);
    use(hashes = {later, hashes.size()});
  }
}

template <size_t kAhead, class Fetch, class Visit>
void pipeline(const Grid grid, Hashes hashes, Fetch fetch, Visit visit) {
  uint64_t* rows[kBlockRows];
  const size_t n = hashes.size();
  size_t at = 0;
  for (size_t first = 0; first < std::min(kAhead, n); ++first) {
    fetch(rows[first] = row_of(grid, hashes[first]));
  }
#pragma GCC unroll 2
  for (; at + kAhead < n; ++at) {
    fetch(rows[at + kAhead] = row_of(grid, hashes[at + kAhead]));
    visit(at, rows[at], bits_of(hashes[at]));
  }
  for (; at < n; ++at) visit(at, rows[at], bits_of(hashes[at]));
}

// Calls visit(position, row, bits) for each hash, once its row has had time to arrive.
template <class Visit>
void for_each_row(const Grid& grid, Hashes hashes, Visit visit) {
  if (grid.n_rows > 1 << 18) {
    pipeline<96>(grid, hashes, [](const uint64_t* row) { fetch_far(row); }, visit);
  } else {
    pipeline<48>(grid, hashes, [](const uint64_t* row) { simd::prefetch(row); }, visit);
  }
}

void add(const Grid& grid, Hashes hashes, const int64_t*) {
  for_each_probe(grid, hashes, [&](Hashes probes) {
    for_each_row(grid, probes, [](size_t, uint64_t* row, auto bits) { bits.set_in(row); });
  });
}

void add_to_rows(const Grid& shared, Hashes hashes, int64_t first_row, int64_t end_row) {
  for_each_probe(shared, hashes, [=, grid = shared](Hashes probes) {
    // Rows load while the rest are picked. For another thread's row, the first one stands in.
    const auto* first = static_cast<uint64_t*>(grid.cells) + 8 * first_row;
    uint64_t own[kBlockRows];
    size_t n_own = 0;
    for (const uint64_t probe : probes) {
      const uint64_t row = scale_to(probe, grid.n_rows) - first_row;
      const uint64_t is_own = row < uint64_t(end_row - first_row);
      fetch_far(first + 8 * (row & -is_own));
      own[n_own] = probe;
      n_own += is_own;
    }
    for (const uint64_t probe : span(own, n_own)) bits_of(probe).set_in(row_of(grid, probe));
  });
}

void query(const Grid& grid, Hashes hashes, void* answers) {
  auto* found = static_cast<uint8_t*>(answers);
  std::fill_n(found, hashes.size(), 1);
  for_each_probe(grid, hashes, [&](Hashes probes) {
    for_each_row(grid, probes, [found](size_t at, const uint64_t* row, simd::BitBlock bits) {
      found[at] &= bits.is_in(row);
    });
  });
}

bool allows(const Grid& grid) { return grid.n_columns == 8 && grid.n_probes <= 64; }

}  // namespace

const Method kBloom{8, allows, add, merge_cells<uint64_t, std::bit_or<>>, 1, query, add_to_rows};

bool bloom_add(const Grid& grid, uint64_t hash) {
  bool was_in = true;
  for (int64_t left = grid.n_probes;; hash = rehash(hash)) {
    uint64_t* row = row_of(grid, hash);
    const auto bits = bits_of<simd::NarrowBitBlock>(hash);
    was_in &= bits.is_in(row);
    bits.set_in(row);
    if (--left == 0) return !was_in;
  }
}

bool bloom_contains(const Grid& grid, uint64_t hash) {
  if (grid.n_probes == 1) [[likely]]
    return bits_of<simd::NarrowBitBlock>(hash).is_in(row_of(grid, hash));
  // Without an early exit, the rows load side by side and no branch waits for them.
  bool is_in = true;
  for (int64_t left = grid.n_probes;; hash = rehash(hash)) {
    is_in &= bits_of<simd::NarrowBitBlock>(hash).is_in(row_of(grid, hash));
    if (--left == 0) return is_in;
  }
}

BloomLoad bloom_load(const Grid& grid) {
  const span<const uint64_t> words = grid.as<uint64_t>();
  double products = 0;
  int64_t n_set = 0;
  for (size_t row = 0; row < words.size(); row += 8) {
    int64_t product = 1;
    for (const uint64_t word : words.subspan(row, 8)) {
      product *= std::popcount(word);
      n_set += std::popcount(word);
    }
    products += static_cast<double>(product);
  }
  return {products * 0x1p-48 / grid.n_rows, n_set / (512.0 * grid.n_rows)};
}

}  // namespace pyminer::streams

#include "streams/bloom.hpp"

#include "common/simd/bit_block.hpp"

namespace pyminer::streams {
namespace {

// How many rows are on their way from memory at a time.
constexpr size_t kAhead = 48;

uint64_t* row_of(const Grid& grid, uint64_t hash) {
  return static_cast<uint64_t*>(grid.cells) + 8 * scale_to(hash, grid.n_rows);
}

// The hashes in one row share their high bits, so the product brings up the low ones.
simd::BitBlock bits_of(uint64_t hash) { return simd::BitBlock(next_probe(hash)); }

// A probe uses up to 48 bits of its hash beside the row's, so the next needs a full mixing.
uint64_t rehash(uint64_t hash) { return mix(hash + kGolden); }

// Calls visit(position, row, bits) for each probe of at most kBlockRows hashes.
template <class Visit>
void for_each_probe(const Grid grid, Hashes hashes, Visit visit) {
  uint64_t later[kBlockRows];
  uint64_t* rows[kBlockRows];
  const size_t n = hashes.size();
  for (int64_t probe = 0; probe < grid.n_probes; ++probe) {
    if (probe > 0) {
      for (size_t at = 0; at < n; ++at) later[at] = rehash(hashes[at]);
      hashes = {later, n};
    }
    const auto fetch = [&](size_t at) { simd::prefetch(rows[at] = row_of(grid, hashes[at])); };
    size_t at = 0;
    for (size_t first = 0; first < std::min(kAhead, n); ++first) fetch(first);
#pragma GCC unroll 2
    for (; at + kAhead < n; ++at) {
      fetch(at + kAhead);
      visit(at, rows[at], bits_of(hashes[at]));
    }
    for (; at < n; ++at) visit(at, rows[at], bits_of(hashes[at]));
  }
}

void add(const Grid& grid, Hashes hashes, const int64_t*) {
  for_each_probe(grid, hashes,
                 [](size_t, uint64_t* row, simd::BitBlock bits) { bits.set_in(row); });
}

void query(const Grid& grid, Hashes hashes, void* answers) {
  auto* found = static_cast<uint8_t*>(answers);
  std::fill_n(found, hashes.size(), 1);
  for_each_probe(grid, hashes, [found](size_t at, const uint64_t* row, simd::BitBlock bits) {
    found[at] &= bits.is_in(row);
  });
}

bool allows(const Grid& grid) { return grid.n_columns == 8 && grid.n_probes <= 64; }

}  // namespace

const Method kBloom{8, allows, add, merge_cells<uint64_t, std::bit_or<>>, 1, query};

bool bloom_add(const Grid& grid, uint64_t hash) {
  bool was_in = true;
  for (int64_t left = grid.n_probes;; hash = rehash(hash)) {
    uint64_t* row = row_of(grid, hash);
    const simd::BitBlock bits = bits_of(hash);
    was_in &= bits.is_in(row);
    bits.set_in(row);
    if (--left == 0) return !was_in;
  }
}

bool bloom_contains(const Grid& grid, uint64_t hash) {
  if (grid.n_probes == 1) [[likely]]
    return bits_of(hash).is_in(row_of(grid, hash));
  // Without an early exit, the rows load side by side and no branch waits for them.
  bool is_in = true;
  for (int64_t left = grid.n_probes;; hash = rehash(hash)) {
    is_in &= bits_of(hash).is_in(row_of(grid, hash));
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

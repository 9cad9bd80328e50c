#include "streams/grid.hpp"

namespace pyminer::streams {
namespace {

int64_t count_missing(Hashes hashes) {
  int64_t n_missing = 0;
  for (const uint64_t hash : hashes) n_missing += hash == kMissing;
  return n_missing;
}

// Calls use(first row, hashes, counts, worker) on each block, without the rows that add nothing.
template <class Use>
Added for_each_present(const Items& items, int n_threads, Use use) {
  PerWorker<Added> parts(n_threads);
  for_each_block(items, n_threads, [&](int64_t begin, span<uint64_t> hashes, int worker) {
    Added& added = parts[worker];
    const int64_t n_missing = count_missing(hashes);
    added.n_missing += n_missing;
    if (items.counts == nullptr) {
      if (n_missing) (void)std::remove(hashes.begin(), hashes.end(), kMissing);
      added.n_items += std::ssize(hashes) - n_missing;
      use(begin, hashes.first(hashes.size() - n_missing), nullptr, worker);
      return;
    }
    int64_t counts[kBlockRows];
    size_t n_kept = 0;
    for (size_t at = 0; at < hashes.size(); ++at) {
      if (hashes[at] == kMissing || items.counts[begin + at] == 0) continue;
      added.n_items += counts[n_kept] = items.counts[begin + at];
      hashes[n_kept++] = hashes[at];
    }
    use(begin, hashes.first(n_kept), counts, worker);
  });
  Added total;
  for (const Added& part : parts) {
    total.n_items += part.n_items;
    total.n_missing += part.n_missing;
  }
  return total;
}

}  // namespace

Added add_items(const Method& method, const std::vector<Grid>& grids, const Items& items) {
  return for_each_present(items, std::ssize(grids),
                          [&](int64_t, Hashes hashes, const int64_t* counts, int worker) {
                            method.add(grids[worker], hashes, counts);
                          });
}

Added add_items_by_rows(const Method& method, const Grid& grid, const Items& items, int n_threads) {
  // Each thread looks at every hash, which more threads than these would not make up for.
  const int n_parts = static_cast<int>(std::min<int64_t>({n_threads, 12, items.size >> 14}));
  if (n_parts <= 1) return add_items(method, {grid}, items);
  // From the heap, which hands the next batch the same pages. Fresh ones cost as much as hashing.
  const auto all = std::unique_ptr<uint64_t[]>(new uint64_t[items.size]);
  std::vector<Hashes> blocks(count_chunks(items.size, kBlockRows));
  const Added added =
      for_each_present(items, n_threads, [&](int64_t begin, Hashes hashes, const int64_t*, int) {
        std::copy(hashes.begin(), hashes.end(), all.get() + begin);
        blocks[begin / kBlockRows] = {all.get() + begin, hashes.size()};
      });
  Monitor team(n_parts, 0, [](int64_t, int64_t) {});
  parallel_for(team, grid.n_rows, count_chunks(grid.n_rows, n_parts),
               [&](int64_t first_row, int64_t end_row, int) {
                 for (const Hashes block : blocks)
                   method.add_to_rows(grid, block, first_row, end_row);
               });
  return added;
}

void query_items(const Method& method, const Grid& grid, const Items& items, int n_threads,
                 void* answers) {
  for_each_block(items, n_threads, [&](int64_t begin, span<uint64_t> hashes, int) {
    char* out = static_cast<char*>(answers) + begin * method.answer_bytes;
    method.query(grid, hashes, out);
    if (count_missing(hashes) == 0) return;
    for (size_t at = 0; at < hashes.size(); ++at) {
      if (hashes[at] != kMissing) continue;
      std::memset(out + at * method.answer_bytes, 0, method.answer_bytes);
    }
  });
}

}  // namespace pyminer::streams

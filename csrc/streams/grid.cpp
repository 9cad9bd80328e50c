#include "streams/grid.hpp"

namespace pyminer::streams {
namespace {

int64_t count_missing(Hashes hashes) {
  int64_t n_missing = 0;
  for (const uint64_t hash : hashes) n_missing += hash == kMissing;
  return n_missing;
}

}  // namespace

Added add_items(const Method& method, const std::vector<Grid>& grids, const Items& items) {
  std::vector<Padded<Added>> parts(grids.size());
  for_each_block(items, std::ssize(grids), [&](int64_t begin, span<uint64_t> hashes, int worker) {
    Added& added = parts[worker];
    const int64_t n_missing = count_missing(hashes);
    added.n_missing += n_missing;
    if (items.counts == nullptr) {
      if (n_missing) (void)std::remove(hashes.begin(), hashes.end(), kMissing);
      added.n_items += std::ssize(hashes) - n_missing;
      method.add(grids[worker], hashes.first(hashes.size() - n_missing), nullptr);
      return;
    }
    int64_t counts[kBlockRows];
    size_t n_kept = 0;
    for (size_t at = 0; at < hashes.size(); ++at) {
      if (hashes[at] == kMissing || items.counts[begin + at] == 0) continue;
      added.n_items += counts[n_kept] = items.counts[begin + at];
      hashes[n_kept++] = hashes[at];
    }
    method.add(grids[worker], hashes.first(n_kept), counts);
  });
  Added total;
  for (const Added& part : parts) {
    total.n_items += part.n_items;
    total.n_missing += part.n_missing;
  }
  return total;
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

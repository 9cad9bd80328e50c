#include "similarity/index.hpp"

namespace pyminer::similarity {
namespace {
constexpr int64_t kRowsAtOnce = 1024;
}

Index::Index(Items items) : items(items) {
  require(items.size() < INT32_MAX, "an index holds fewer than 2**31 - 1 items");
}

void Index::require_memory(int n_bands, Monitor& monitor) const {
  require(n_bands >= 0, "bands must not be negative");
  monitor.require_memory(9.0 * n_bands * items.size(), "The bands of the index",
                         "Lower recall, look for closer matches, or raise memory_limit.");
}

void Index::build(span<const uint32_t> keys, int n_bands, Monitor& monitor) {
  const int64_t n = items.size();
  require(std::ssize(keys) == n_bands * n, "each item needs a key in each band");
  bands.resize(n_bands);
  parallel_for(monitor, n_bands, 16384 / (n + 1) + 1, [&](int64_t begin, int64_t end, int) {
    for (int64_t band = begin; band < end; ++band) {
      bands[band] = Band(keys.subspan(band * n, n), {}, n);
    }
  });
}

Search::Search(const Index& index, span<const uint8_t> is_open, Monitor* monitor)
    : index_(index), is_open_(is_open), monitor_(monitor), matcher_(index.matcher()) {
  require(is_open.empty() || std::ssize(is_open) == index.items.size(), "each item needs a mark");
}

span<const Match> Search::nearest(Item query, int64_t k) {
  if (!aim(query)) return {};
  if (index_.bands.empty()) {
    scan(0, index_.items.size(), k);
  } else {
    probes();
    measure(candidates(-1), k);
  }
  return sorted(k);
}

span<const Match> Search::after(int32_t row) {
  if (!aim(index_.items[row])) return {};
  if (index_.bands.empty()) {
    scan(row + 1, index_.items.size(), INT64_MAX);
  } else {
    probes(row);
    measure(candidates(row));
  }
  return matches_;
}

bool Search::aim(Item query) {
  matches_.clear();
  return matcher_->aim(query);
}

span<const Probe> Search::probes(int32_t own_row) {
  probes_.clear();
  if (own_row >= 0 && !index_.known_keys.empty()) {
    for (int32_t band = 0; band < std::ssize(index_.bands); ++band) {
      probes_.push_back({band, index_.known_keys[band * index_.items.size() + own_row]});
    }
  } else {
    matcher_->add_probes(probes_);
  }
  for (const auto [band, key] : probes_) index_.bands[band].prefetch(key);
  if (index_.n_spare_bands > 0) drop_fullest_bands();
  return probes_;
}

void Search::drop_fullest_bands() {
  loads_.clear();
  for (int32_t band = 0; band < std::ssize(index_.bands); ++band) loads_.emplace_back(0, band);
  for (const auto [band, key] : probes_)
    loads_[band].first += index_.bands[band].bucket(key).size();
  for (int spare = 0; spare < index_.n_spare_bands; ++spare) {
    std::max_element(loads_.begin(), loads_.end())->first = -1;
  }
  std::erase_if(probes_, [&](Probe probe) { return loads_[probe.band].first < 0; });
}

span<const int32_t> Search::candidates(int32_t after) {
  size_t n_entries = 0;
  for (const auto [band, key] : probes_) {
    const span<const uint32_t> entries = index_.bands[band].bucket(key);
    simd::prefetch(entries.data() + entries.size() - !entries.empty());
    n_entries += entries.size();
  }
  const size_t n_rows = index_.items.size();
  if (seen_.empty()) seen_.assign(n_rows / 64 + 1, 0);
  if (rows_.size() <= std::min(n_entries, n_rows)) rows_.resize(std::min(n_entries, n_rows) + 1);
  int32_t* out = rows_.data();
  uint64_t* seen = seen_.data();
  for (const auto [band, key] : probes_) {
    index_.bands[band].each(key, after, [&](int32_t row) {
      const uint64_t bit = uint64_t{is_open(row)} << (row & 63);
      *out = row;
      out += (~seen[row >> 6] & bit) != 0;
      seen[row >> 6] |= bit;
      return true;
    });
  }
  const span<const int32_t> found(rows_.data(), out);
  for (const int32_t row : found) seen[row >> 6] = 0;
  return found;
}

void Search::measure(span<const int32_t> rows, int64_t k) {
  for (int64_t n; (n = std::min(std::ssize(rows), kRowsAtOnce)); rows = rows.subspan(n)) {
    matcher_->add_matches(rows.first(n), matches_);
    if (std::ssize(matches_) / 2 - kRowsAtOnce > k) {
      std::nth_element(matches_.begin(), matches_.begin() + k, matches_.end());
      matches_.resize(k);
    }
    if (monitor_ && n >= 32) monitor_->checkpoint();
  }
}

void Search::scan(int64_t begin, int64_t end, int64_t k) {
  if (std::ssize(rows_) < kRowsAtOnce) rows_.resize(kRowsAtOnce);
  for (; begin < end; begin += kRowsAtOnce) {
    int32_t* out = rows_.data();
    for (int32_t row = begin, stop = std::min(end, begin + kRowsAtOnce); row < stop; ++row) {
      *out = row;
      out += is_open(row);
    }
    measure({rows_.data(), out}, k);
  }
}

span<const Match> Search::sorted(int64_t k) {
  if (k < std::ssize(matches_)) {
    std::nth_element(matches_.begin(), matches_.begin() + k, matches_.end());
    matches_.resize(k);
  }
  std::sort(matches_.begin(), matches_.end());
  return matches_;
}

std::vector<Padded<Search>> searches_for(const Index& index, span<const uint8_t> is_open,
                                         Monitor& monitor) {
  std::vector<Padded<Search>> searches;
  for (int at = 0; at < monitor.n_threads(); ++at) searches.emplace_back(index, is_open, &monitor);
  return searches;
}

}  // namespace pyminer::similarity

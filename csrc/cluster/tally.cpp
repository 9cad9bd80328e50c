#include "cluster/tally.hpp"

#include "common/simd/tiles.hpp"

namespace pyminer::cluster {
namespace {

// Adding the parts up must cost far less than a pass over the rows.
int64_t rows_of_a_part(Shape shape, int64_t k) {
  const uint64_t affordable = shape.n_entries / (256 * k * shape.n_columns);
  const uint64_t n_parts =
      std::clamp<uint64_t>(std::min<uint64_t>(affordable, shape.n_rows / 4096), 1, 32);
  return count_chunks(shape.n_rows, std::bit_floor(n_parts));
}

// Bit i is set where a[i] and b[i] differ, for at most 64 values.
uint64_t differences(const int32_t* a, const int32_t* b, int64_t size) {
  using Lanes = simd::Register<uint32_t>;
  uint64_t bits = 0;
  int64_t at = 0;
  for (; at + simd::kLanes<uint32_t> <= size; at += simd::kLanes<uint32_t>) {
    const Lanes changes = simd::load_as<Lanes>(a + at) ^ simd::load_as<Lanes>(b + at);
    bits |= uint64_t{simd::bits_below(Lanes{}, changes)} << at;
  }
  for (; at < size; ++at) bits |= uint64_t{a[at] != b[at]} << at;
  return bits;
}

void clear(ClusterSums& sums, int64_t width) {
  sums = {.anchor = sums.anchor, .offsets = sums.offsets, .has_changed = true};
  std::fill_n(sums.offsets, width, 0);
}

}  // namespace

Tally::Tally(Space& space, span<const double> weights, int32_t n_clusters, Monitor& monitor)
    : space_(space),
      weights_(weights),
      monitor_(monitor),
      k_(n_clusters),
      width_(space.shape.n_columns),
      part_rows_(rows_of_a_part(space.shape, k_)),
      n_parts_(count_chunks(space.shape.n_rows, part_rows_)),
      counted_(weights.size(), -1),
      sums_(k_ * (n_parts_ + (n_parts_ > 1))) {
  double* const common = space.common_anchor();
  const int64_t stride = count_chunks(width_, 8) * 8, each = common ? stride : 2 * stride;
  storage_.assign(sums_.size() * each, 0);
  for (size_t at = 0; at < sums_.size(); ++at) {
    sums_[at].offsets = &storage_[at * each];
    sums_[at].anchor = common ? common : sums_[at].offsets + stride;
  }
}

bool Tally::update(span<const int32_t> labels) {
  std::atomic<bool> has_moved = false;
  steady_for(monitor_, labels.size(), part_rows_, [&](int64_t begin, int64_t end, int) {
    if (update_part(labels, begin, end)) has_moved = true;
  });
  if (n_parts_ > 1) {
    steady_for(monitor_, k_, 1 + (1 << 13) / (n_parts_ * (width_ + 8)),
               [&](int64_t begin, int64_t end, int) {
                 for (int64_t c = begin; c < end; ++c) add_parts(c);
               });
  }
  return has_moved;
}

bool Tally::update_part(span<const int32_t> labels, int64_t begin, int64_t end) {
  constexpr size_t kAtOnce = 512;
  ClusterSums* const sums = &sums_[begin / part_rows_ * k_];
  int64_t moved[kAtOnce + 64];
  Change changes[2 * std::size(moved)];
  size_t n_moved = 0;
  bool has_moved = false;
  for (int64_t top = begin; top < end; top += 64) {
    uint64_t bits = differences(&labels[top], &counted_[top], std::min<int64_t>(64, end - top));
    for (; bits != 0; bits &= bits - 1) moved[n_moved++] = top + std::countr_zero(bits);
    if (n_moved == 0 || (n_moved < kAtOnce && top + 64 < end)) continue;
    size_t count = 0;
    for (const int64_t i : span(moved, std::exchange(n_moved, 0))) {
      const int32_t from = std::exchange(counted_[i], labels[i]);
      if (!(weights_[i] > 0)) continue;
      changes[count++] = {i, sums + labels[i], weights_[i]};
      if (from >= 0) changes[count++] = {i, sums + from, -weights_[i]};
    }
    space_.apply({changes, count});
    has_moved = true;
    monitor_.checkpoint();
  }
  if (has_moved) refresh(sums, begin, end);
  return has_moved;
}

// Sums anew the clusters that have lost nearly all their weight or their spread.
void Tally::refresh(ClusterSums* sums, int64_t begin, int64_t end) {
  Vector<uint8_t> is_worn;
  for (int64_t c = 0; c < k_; ++c) {
    const ClusterSums& own = sums[c];
    if (!own.has_changed) continue;
    double spread = own.squares;
    if (own.count > 0 && !space_.common_anchor()) {  // an anchor that has left may be far away
      spread -= squared_norm(DenseRow<double>{own.offsets, width_}) / own.weight;
    }
    if (own.count > 0 && own.peak_weight <= 1e7 * own.weight && own.peak_squares <= 1e7 * spread)
      continue;
    if (own.count > 0) {
      is_worn.resize(k_, 0);
      is_worn[c] = 1;
    }
    clear(sums[c], width_);
  }
  for (int64_t i = begin; i < end && !is_worn.empty(); ++i) {
    const Change change{i, sums + counted_[i], weights_[i]};
    if (is_worn[counted_[i]] && weights_[i] > 0) space_.apply({&change, 1});
  }
}

void Tally::add_parts(int32_t cluster) {
  ClusterSums& total = clusters()[cluster];
  const ClusterSums* heaviest = &sums_[cluster];
  bool has_changed = false;
  for (int64_t part = 0; part < n_parts_; ++part) {
    ClusterSums& own = sums_[part * k_ + cluster];
    has_changed |= std::exchange(own.has_changed, false);
    if (own.weight > heaviest->weight) heaviest = &own;
  }
  if (!has_changed) return;
  clear(total, width_);
  if (total.anchor != heaviest->anchor) std::copy_n(heaviest->anchor, width_, total.anchor);
  double* __restrict const offsets = total.offsets;
  for (int64_t part = 0; part < n_parts_; ++part) {
    const ClusterSums own = sums_[part * k_ + cluster];
    if (own.count == 0) continue;
    total.count += own.count;
    total.weight += own.weight;
    total.squares += cost_at(own, {total.anchor, width_});
    for (int64_t j = 0; j < width_; ++j) {
      offsets[j] += own.offsets[j] + own.weight * (own.anchor[j] - total.anchor[j]);
    }
  }
}

double cost_at(const ClusterSums& sums, DenseRow<double> point) {
  const double rest = sum_over(point, [&](int64_t j) {
    const double offset = point.values[j] - sums.anchor[j];
    return offset * (sums.weight * offset - 2 * sums.offsets[j]);
  });
  return sums.count > 0 ? std::max(sums.squares + rest, 0.0) : 0;
}

}  // namespace pyminer::cluster

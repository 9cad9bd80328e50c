#include "ads/matching.hpp"

#include <numeric>

#include "common/random.hpp"
#include "common/simd.hpp"

namespace pyminer::ads {
namespace {

constexpr int32_t kNone = -1, kHopeless = INT32_MAX;
constexpr int64_t kEdgesPerCheckpoint = 1 << 18;

void check_graph(SetsView rows, int64_t n_columns) {
  require(rows.size() < INT32_MAX && n_columns >= 0 && n_columns < INT32_MAX, "too many nodes");
  check_indices(rows.values, n_columns);
}

class PushRelabel {
 public:
  PushRelabel(SetsView rows, int64_t n_columns, Monitor& monitor)
      : rows_(rows),
        n_columns_(n_columns),
        monitor_(monitor),
        labels_(n_columns, 0),
        row_of_(n_columns, kNone) {}

  Vector<int32_t> run() {
    Vector<int32_t> waiting(rows_.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    // A search costs about as much as this many edges do here.
    const int64_t patience = std::ssize(rows_.values) + 2 * (rows_.size() + n_columns_);
    for (int64_t work = 0; !waiting.empty() && n_matched_ < n_columns_;) {
      if (work > patience) relabel(), work = 0;
      work += push_all(waiting);
    }
    Vector<int32_t> column_of(rows_.size(), kNone);
    for (int32_t column = 0; column < n_columns_; ++column) {
      if (row_of_[column] != kNone) column_of[row_of_[column]] = column;
    }
    return column_of;
  }

 private:
  // Gives each waiting row its turn, and leaves the rows that they displaced. Returns the work.
  int64_t push_all(Vector<int32_t>& waiting) {
    const int64_t* offsets = rows_.offsets.data();
    const int32_t* neighbors = rows_.values.data();
    int32_t* labels = labels_.data();
    const int64_t n = std::ssize(waiting);
    int64_t n_displaced = 0, work = 0;
    for (int64_t at = 0; at < n; ++at) {
      if (at + 16 < n) {
        simd::prefetch(offsets + waiting[at + 16]);
        simd::prefetch(neighbors + offsets[waiting[at + 8]]);
      }
      const int32_t row = waiting[at];
      const int64_t begin = offsets[row], end = offsets[row + 1];
      // The two lowest labels, each above its column.
      uint64_t lowest = uint64_t{kHopeless} << 32, second = lowest;
      int64_t edge = begin;
      while (edge < end && lowest >> 32 != 0) {  // a long row stops at a free column
        for (const int64_t stop = std::min(end, edge + 16); edge < stop; ++edge) {
          const uint64_t key = uint64_t(labels[neighbors[edge]]) << 32 | uint32_t(neighbors[edge]);
          second = std::min(second, std::max(lowest, key));
          lowest = std::min(lowest, key);
        }
      }
      if (edge < end) second = 0;
      work += edge - begin + 2;
      pace(edge - begin + 2);
      if (lowest >> 32 == kHopeless) continue;
      const auto column = int32_t(lowest), next = int32_t(second >> 32);
      labels[column] = next >= n_columns_ ? kHopeless : next + 1;
      const int32_t displaced = std::exchange(row_of_[column], row);
      waiting[n_displaced] = displaced;
      n_displaced += displaced != kNone;
      n_matched_ += displaced == kNone;
    }
    waiting.resize(n_displaced);
    // So few rows cannot hide each other's cache misses, and often all of them have no hope.
    return work + (n < 64 ? 64 * n : 0);
  }

  void relabel() {
    if (columns_.size() == 0) columns_ = transpose(rows_, n_columns_);
    unreached_.assign(rows_.size(), kNone);  // the column of each row, until the search gets there
    queue_.resize(n_columns_ + 1);
    int64_t n = 0;
    for (int32_t column = 0; column < n_columns_; ++column) {
      const int32_t row = row_of_[column];
      labels_[column] = kHopeless;
      (row == kNone ? queue_[n++] : unreached_[row]) = column;
    }
    const int64_t* offsets = columns_.offsets.data();
    const int32_t* neighbors = columns_.values.data();
    int32_t *queue = queue_.data(), *unreached = unreached_.data();
    for (int64_t at = 0, level = 0; at < n; ++level) {
      for (const int64_t level_end = n; at < level_end; ++at) {
        if (at + 16 < n) {
          simd::prefetch(offsets + queue[at + 16]);
          simd::prefetch(neighbors + offsets[queue[at + 8]]);
        }
        const int32_t column = queue[at];
        labels_[column] = int32_t(level);
        const int64_t begin = offsets[column], end = offsets[column + 1];
        for (int64_t edge = begin; edge < end; ++edge) {
          const int32_t found = std::exchange(unreached[neighbors[edge]], kNone);
          queue[n] = found;
          n += found != kNone;
        }
        pace(end - begin + 1);
      }
    }
  }

  void pace(int64_t n_edges) {
    if ((since_checkpoint_ += n_edges) < kEdgesPerCheckpoint) return;
    since_checkpoint_ = 0;
    monitor_.checkpoint();
  }

  const SetsView rows_;
  const int64_t n_columns_;
  Monitor& monitor_;
  Vector<int32_t> labels_, row_of_, unreached_, queue_;
  Sets columns_;
  int64_t n_matched_ = 0, since_checkpoint_ = 0;
};

}  // namespace

Vector<int32_t> max_matching(SetsView rows, int64_t n_columns, Monitor& monitor) {
  check_graph(rows, n_columns);
  monitor.require_memory(4.0 * rows.values.size() + 12.0 * rows.size() + 20.0 * n_columns,
                         "The matching", "Raise memory_limit.");
  return PushRelabel(rows, n_columns, monitor).run();
}

Vector<int32_t> online_matching(SetsView rows, span<const int32_t> arrivals, int64_t n_columns,
                                bool by_rank, uint64_t seed, Monitor& monitor) {
  check_graph(rows, n_columns);
  check_indices(arrivals, rows.size());
  constexpr int32_t kTaken = INT32_MAX;
  Vector<int32_t> ranks(n_columns, 0), column_of(rows.size(), kNone);
  if (by_rank) {
    std::iota(ranks.begin(), ranks.end(), 0);
    Random(seed).shuffle(span(ranks));
  }
  for (size_t at = 0; at < arrivals.size(); ++at) {
    if (at % 1024 == 0) monitor.checkpoint();
    int32_t best = kNone, best_rank = kTaken;
    for (const int32_t column : rows[arrivals[at]]) {
      if (ranks[column] < best_rank) best_rank = ranks[column], best = column;
      if (best_rank == 0) break;
    }
    if (best != kNone) ranks[best] = kTaken;
    column_of[arrivals[at]] = best;
  }
  return column_of;
}

Vector<int32_t> first_seen(span<const int32_t> values, int64_t bound, Monitor&) {
  check_indices(values, bound);
  Vector<uint8_t> is_seen(bound, 0);
  Vector<int32_t> order(bound + 1);
  int64_t n = 0;
  for (const int32_t value : values) order[n] = value, n += !std::exchange(is_seen[value], 1);
  order.resize(n);
  return order;
}

}  // namespace pyminer::ads

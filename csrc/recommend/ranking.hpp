// What the searches for the best k share: the order of candidates, and the shape of the result.
#pragma once

#include <bit>
#include <limits>

#include "recommend/history.hpp"

namespace pyminer::recommend {

inline constexpr float kNever = -std::numeric_limits<float>::infinity();

// A score and a position in one number. The smaller is the better: the higher score, and then the
// earlier position.
struct Candidate {
  uint64_t key;

  Candidate() = default;
  Candidate(float score, uint32_t position) : key(uint64_t{encode(score)} << 32 | position) {}
  float score() const { return decode(uint32_t(key >> 32)); }
  uint32_t position() const { return uint32_t(key); }
  bool operator<(Candidate other) const { return key < other.key; }

  static uint32_t encode(float score) { return flip(std::bit_cast<uint32_t>(score + 0.0f)); }
  static float decode(uint32_t code) { return std::bit_cast<float>(flip(code)); }

 private:
  static uint32_t flip(uint32_t bits) { return bits >> 31 ? bits : bits ^ 0x7fffffff; }
};

// Up to k columns for each row, the best first. Threads may set different rows at once.
class Rankings {
 public:
  Rankings(int64_t n_rows, int64_t k, Monitor& monitor) : k_(k) {
    require(k >= 0, "k is negative");
    monitor.require_memory(8.0 * n_rows * k, "The best k for each row", "Lower k.");
    monitor.expect(n_rows);
    result_.columns.offsets.assign(n_rows + 1, 0);
    result_.columns.values.resize(n_rows * k);
    result_.values.resize(n_rows * k);
  }

  // `columns` gives the column at each position, unless it is empty.
  void set(int64_t row, span<const Candidate> sorted, span<const int32_t> columns) {
    const int64_t n = result_.columns.offsets[row + 1] = std::min(k_, int64_t(sorted.size()));
    for (int64_t at = 0; at < n; ++at) {
      const uint32_t position = sorted[at].position();
      result_.columns.values[row * k_ + at] =
          columns.empty() ? int32_t(position) : columns[position];
      result_.values[row * k_ + at] = sorted[at].score();
    }
  }

  Sparse finish() && {
    auto& [offsets, columns] = result_.columns;
    for (int64_t row = 0; row < result_.columns.size(); ++row) {
      const int64_t start = offsets[row], n = offsets[row + 1];
      offsets[row + 1] += start;
      if (start == row * k_) continue;
      std::copy_n(columns.begin() + row * k_, n, columns.begin() + start);
      std::copy_n(result_.values.begin() + row * k_, n, result_.values.begin() + start);
    }
    columns.resize(offsets.back());
    result_.values.resize(offsets.back());
    return std::move(result_);
  }

 private:
  const int64_t k_;
  Sparse result_;
};

// The position of each of n columns in `order`, or -1.
inline Vector<int32_t> positions_in(span<const int32_t> order, int64_t n) {
  check_indices(order, n);
  Vector<int32_t> positions(n, -1);
  for (size_t at = 0; at < order.size(); ++at) positions[order[at]] = int32_t(at);
  return positions;
}

}  // namespace pyminer::recommend

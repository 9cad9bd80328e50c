// Levenshtein distances from one string to many, at a cost that does not depend on the distance.
//
// Myers's method keeps a column of the table as bits that say where it rises and falls, 64 rows to
// a word. Each lane of a register follows another string. O(length * length / 64) for a pair.
#pragma once

#include <unordered_map>

#include "common/simd/registers.hpp"
#include "similarity/index.hpp"

namespace pyminer::similarity {

class BitParallelEdit {
 public:
  // Whether this is quicker than the diagonal method, and worth its table.
  static bool suits(int64_t length, int64_t radius, int64_t n_rows) {
    const double reach = std::min(radius, 2 * length);
    return length > 0 && length <= 1 << 14 && n_rows * length >= 256 && radius >= 4 &&
           reach * reach * 128 > double(length) * length;
  }

  void add_matches(span<const int32_t> query, Items items, span<const int32_t> rows, int64_t radius,
                   Vector<Match>& matches) {
    tabulate(query);
    for (size_t first = 0; first < rows.size(); first += kLanes) {
      const int32_t* texts[kLanes];
      Words lengths;
      for (int lane = 0; lane < kLanes; ++lane) {
        const Item item = items[rows[std::min(first + lane, rows.size() - 1)]];
        texts[lane] = item.length ? item.as<int32_t>().data() : query.data();
        lengths[lane] = item.length;
      }
      const Words distances = n_words_ == 1 ? measure<true>(query.size(), texts, lengths)
                                            : measure<false>(query.size(), texts, lengths);
      for (size_t lane = 0; lane < std::min<size_t>(kLanes, rows.size() - first); ++lane) {
        if (int64_t(distances[lane]) > radius) continue;
        Match& match = matches.emplace_back();
        match.distance = int64_t(distances[lane]);
        match.row = rows[first + lane];
      }
    }
  }

 private:
  using Words = simd::Register<uint64_t>;
  static constexpr int kLanes = simd::kLanes<uint64_t>;
  // Characters below this have their own row of the table. The row after them is empty.
  static constexpr uint32_t kDirect = 256;

  void tabulate(span<const int32_t> query) {
    n_words_ = count_chunks(query.size(), 64);
    places_.assign((kDirect + 1) * n_words_, 0);
    rare_rows_.clear();
    for (size_t at = 0; at < query.size(); ++at) {
      uint32_t row = query[at];
      if (row >= kDirect) {
        row = rare_rows_.try_emplace(row, kDirect + 1 + rare_rows_.size()).first->second;
        places_.resize((kDirect + 1 + rare_rows_.size()) * n_words_, 0);
      }
      places_[row * n_words_ + at / 64] |= uint64_t{1} << at % 64;
    }
    columns_.resize(2 * kLanes * n_words_);
  }

  [[gnu::noinline]] uint32_t rare_row(uint32_t character) const {
    const auto found = rare_rows_.find(character);
    return found == rare_rows_.end() ? kDirect : found->second;
  }

  template <bool kOneWord>
  Words measure(uint64_t length, const int32_t* const* texts, Words lengths) {
    using namespace simd::registers;
    const int64_t n_words = kOneWord ? 1 : n_words_;
    const Words none = {};
    uint64_t longest = 0, lasts[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      longest = std::max<uint64_t>(longest, lengths[lane]);
      lasts[lane] = std::max<uint64_t>(lengths[lane], 1) - 1;
    }
    uint64_t one_column[2 * kLanes];
    uint64_t* const rises = kOneWord ? one_column : columns_.data();
    uint64_t* const falls = rises + kLanes * n_words;
    std::fill(rises, falls, ~uint64_t{0});
    std::fill_n(falls, kLanes * n_words, 0);
    Words distances = none + length;
    for (uint64_t at = 0; at < longest; ++at) {
      const uint64_t* places[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        uint32_t row = texts[lane][std::min(at, lasts[lane])];
        if (row >= kDirect) [[unlikely]]
          row = rare_row(row);
        places[lane] = &places_[row * n_words];
      }
      Words gains = ~none, losses = none;  // along the rows, in the word before
      for (int64_t word = 0; word < n_words; ++word) {
        const Words equal = [&]<size_t... kLane>(std::index_sequence<kLane...>) {
          return Words{places[kLane][word]...};
        }(std::make_index_sequence<kLanes>{});
        const Words gained = gains >> 63, lost = losses >> 63, free = equal | lost;
        const Words up = load(rises + kLanes * word), down = load(falls + kLanes * word);
        const Words level = (((free & up) + up) ^ up) | free | down;
        gains = down | ~(level | up);
        losses = level & up;
        const Words shifted = gains << 1 | gained;
        store(rises + kLanes * word, losses << 1 | lost | ~(level | shifted));
        store(falls + kLanes * word, shifted & level);
      }
      const int last = (length - 1) % 64;
      distances += ((gains >> last & 1) - (losses >> last & 1)) & -((at - lengths) >> 63);
    }
    return distances;
  }

  int64_t n_words_ = 0;
  Vector<uint64_t> places_, columns_;  // places_: where each character is in the query
  std::unordered_map<uint32_t, uint32_t> rare_rows_;
};

}  // namespace pyminer::similarity

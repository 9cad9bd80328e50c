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
    const size_t n_before = matches.size();
    matches.resize(n_before + rows.size());
    Match* const first = matches.data() + n_before;
    Match* const last = query.size() <= 32
                            ? measure<uint32_t>(query.size(), items, rows, radius, first)
                            : measure<uint64_t>(query.size(), items, rows, radius, first);
    matches.resize(last - matches.data());
  }

 private:
  // So many characters of each string are looked up at a time.
  static constexpr int64_t kWindow = 32;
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
    scratch_.resize((kWindow + 2) * n_words_ * simd::kLanes<uint64_t>, 0);
  }

  [[gnu::noinline]] uint32_t rare_row(uint32_t character) const {
    const auto found = rare_rows_.find(character);
    return found == rare_rows_.end() ? kDirect : found->second;
  }

  // Writes where the next n characters are in the query, into one lane of `equal`. It takes eight
  // at a time where the array goes on that far, since the end of a short loop is hard to predict.
  template <class Word>
  void look_up(const int32_t* text, int64_t n, const int32_t* limit, Word* equal) const {
    constexpr int kLanes = simd::kLanes<Word>;
    const uint64_t* const places = places_.data();
    if (n_words_ == 1 && rare_rows_.empty() && limit - text >= kWindow) {
      for (int64_t first = 0; first < n; first += 8) {
#pragma GCC unroll 8
        for (int64_t at = first; at < first + 8; ++at) {
          equal[at * kLanes] = places[std::min<uint32_t>(text[at], +kDirect)];
        }
      }
      return;
    }
    for (int64_t at = 0, n_words = n_words_; at < n; ++at) {
      const uint32_t row = uint32_t(text[at]) < kDirect ? text[at] : rare_row(text[at]);
      for (int64_t word = 0; word < n_words; ++word, equal += kLanes) {
        *equal = places[row * n_words + word];
      }
    }
  }

  template <class Word>
  [[gnu::noinline]] Match* measure(int64_t length, Items items, span<const int32_t> rows,
                                   int64_t radius, Match* out) {
    using namespace simd::registers;
    using Words = simd::Register<Word>;
    constexpr int kLanes = simd::kLanes<Word>, kTop = 8 * sizeof(Word) - 1;
    constexpr bool kShort = sizeof(Word) == 4;
    const int64_t n_words = kShort ? 1 : n_words_;
    const int32_t* const limit =
        reinterpret_cast<const int32_t*>(items.values) + items.offsets.back();
    alignas(64) Word own[kShort ? (kWindow + 2) * kLanes : 1] = {};
    Word* rises = own;
    if constexpr (!kShort) rises = scratch_.data();
    Word *const falls = rises + n_words * kLanes, *const equal = falls + n_words * kLanes;
    const Words none = {};
    for (size_t first = 0; first < rows.size(); first += kLanes) {
      const int n_lanes = std::min<size_t>(kLanes, rows.size() - first);
      Word lengths[kLanes] = {};
      Words distances = none + Word(length), up = ~none, down = none;
      std::fill(rises, falls, ~Word{0});
      std::fill(falls, equal, 0);
      for (int64_t start = 0, longest = 1; start < longest; start += kWindow) {
        for (int lane = 0; lane < n_lanes; ++lane) {
          const Item item = items[rows[first + lane]];
          lengths[lane] = item.length;
          longest = std::max(longest, item.length);
          if (item.length <= start) continue;
          look_up(item.as<int32_t>().data() + start, std::min(item.length - start, kWindow), limit,
                  equal + lane);
        }
        for (int64_t at = 0; at < std::min(longest - start, kWindow); ++at) {
          Words gains = ~none, losses = none;  // along the rows, in the word before
          for (int64_t word = 0; word < n_words; ++word) {
            if constexpr (!kShort)
              up = load(rises + kLanes * word), down = load(falls + kLanes * word);
            const Words gained = gains >> kTop, lost = losses >> kTop;
            const Words free = load(equal + (at * n_words + word) * kLanes) | lost;
            const Words level = (((free & up) + up) ^ up) | free | down;
            gains = down | ~(level | up);
            losses = level & up;
            const Words shifted = gains << 1 | gained;
            up = losses << 1 | lost | ~(level | shifted);
            down = shifted & level;
            if constexpr (!kShort)
              store(rises + kLanes * word, up), store(falls + kLanes * word, down);
          }
          const int last = (length - 1) % 64;
          const Words is_inside = Words(none + Word(start + at) < load(lengths));
          distances += ((gains >> last & 1) - (losses >> last & 1)) & is_inside;
        }
      }
      for (int lane = 0; lane < n_lanes; ++lane) {
        out->distance = int64_t(distances[lane]);
        out->row = rows[first + lane];
        out += int64_t(distances[lane]) <= radius;
      }
    }
    return out;
  }

  int64_t n_words_ = 0;
  Vector<uint64_t> places_, scratch_;  // places_: where each character is in the query
  std::unordered_map<uint32_t, uint32_t> rare_rows_;
};

}  // namespace pyminer::similarity

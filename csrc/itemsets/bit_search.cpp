#include "itemsets/bit_search.hpp"

#include "itemsets/projection.hpp"

namespace pyminer::itemsets {
namespace {

void sort_from_rarest(span<BitTable::Item> items) {
  radix_sort(items, [](const BitTable::Item& item) { return static_cast<uint64_t>(item.count); });
}

}  // namespace

void BitTable::fill(SetsView rows, const Projection& projection, Monitor& monitor) {
  std::array<int64_t, 32> next_bit{};
  shifts.clear();
  if (projection.weights.empty()) {
    n_words = words_for(rows.size());
  } else {
    for (uint32_t weight : projection.weights) {
      for (; weight != 0; weight &= weight - 1) ++next_bit[std::countr_zero(weight)];
    }
    for (int digit = 0; digit < 32; ++digit) {
      const int64_t n_rows = std::exchange(next_bit[digit], 64 * shifts.size());
      shifts.insert(shifts.end(), (n_rows + 63) / 64, digit);
    }
    n_words = words_for(64 * shifts.size());
    shifts.resize(n_words, 0);
  }
  const int64_t n_items = projection.codes.size(), stride = n_words;
  bits.assign(n_items * stride, 0);
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (row % 65536 == 65535) monitor.checkpoint();
    for (uint32_t weight = projection.weight(row); weight != 0; weight &= weight - 1) {
      const int64_t at = next_bit[std::countr_zero(weight)]++;
      uint64_t* const word = bits.data() + at / 64;
      const uint64_t bit = uint64_t{1} << at % 64;
      for (const int32_t item : rows[row]) word[item * stride] |= bit;
    }
  }
  items.resize(n_items);
  for (int64_t item = 0; item < n_items; ++item) {
    items[item] = {&bits[item * stride], projection.counts[item], projection.codes[item]};
  }
  n_passed = projection.n_passed;
  sort_from_rarest(span(items).subspan(n_passed));
}

void BitSearch::use(const BitTable& table) {
  n_words_ = table.n_words;
  shifts_ = table.shifts.empty() ? nullptr : table.shifts.data();
  spare_.resize(2 * n_words_);
}

void BitSearch::extend(const BitTable& table, int64_t first, Share share) {
  use(table);
  extend(table.items, first, 0, share);
}

bool BitSearch::try_all_at_once(const BitTable& table) {
  use(table);
  return try_all_at_once(table.items, table.n_passed);
}

void BitSearch::extend(Items items, int64_t first, size_t depth, Share share) {
  const BitTable::Item chosen = items[first];
  const Kind kind = options_.kind;
  const int64_t n_items = items.size(), n_words = n_words_, min_count = options_.min_count;
  const Reporter::Mark mark = reporter_.mark();
  reporter_.choose(chosen.code);
  if (kind == Kind::kAll && (first + 1 == n_items || !reporter_.has_room())) {
    if (share.index == 0) reporter_.report(chosen.count);
    return reporter_.restore(mark);
  }
  if ((n_words_since_check_ += n_items * (n_words + 8)) > 1 << 22) {
    n_words_since_check_ = 0;
    budget_.spend(0, 0);
  }

  if (levels_.size() == depth) levels_.emplace_back();
  Level& level = levels_[depth];
  if (std::ssize(level.items) < n_items) level.items.resize(n_items);
  if (const int64_t lacking = n_items * n_words - std::ssize(level.bits); lacking > 0) {
    budget_.spend(0, 8 * lacking);
    level.bits = Vector<uint64_t>(n_items * n_words);
  }
  BitTable::Item* const kept = level.items.data();
  uint64_t* free_bits = level.bits.data();
  int64_t n_kept = 0;
  // Keeps the item if it is frequent here, and returns true if it is in all of the baskets.
  const auto is_implied = [&, shifts = shifts_](const BitTable::Item& item) {
    const int32_t count = intersect(chosen.bits, item.bits, free_bits, n_words, shifts);
    const bool is_kept = (count >= min_count) & (count != chosen.count);
    kept[n_kept] = {free_bits, count, item.code};
    n_kept += is_kept;
    free_bits += is_kept * n_words;
    return count == chosen.count;
  };
  for (int64_t at = kind == Kind::kAll ? -1 : first - 1; at >= 0; --at) {
    if (is_implied(items[at])) return reporter_.restore(mark);  // an earlier branch found all this
  }
  const int64_t n_passed = n_kept;
  for (int64_t at = first + 1; at < n_items; ++at) {
    if (is_implied(items[at])) reporter_.imply(items[at].code);
  }

  if (share.index == 0 && (kind != Kind::kMaximal || n_kept == 0)) reporter_.report(chosen.count);
  if (n_kept > n_passed && reporter_.has_room()) {
    // Rare items first: their branches end soonest, and imply the most.
    if (n_kept > n_passed + 2) sort_from_rarest({kept + n_passed, kept + n_kept});
    const Items next(kept, n_kept);
    if (kind != Kind::kMaximal || share.n_shares > 1 || !try_all_at_once(next, n_passed)) {
      for (int64_t at = n_passed + share.index; at < n_kept; at += share.n_shares) {
        extend(next, at, depth + 1, {});
      }
    }
  }
  reporter_.restore(mark);
}

bool BitSearch::try_all_at_once(Items items, int64_t n_passed) {
  const Items open = items.subspan(n_passed);
  const uint64_t* common = open[0].bits;
  int64_t count = open[0].count;
  for (const BitTable::Item& item : open.subspan(1)) {
    count = intersect(common, item.bits, spare_.data(), n_words_, shifts_);
    if (count < options_.min_count) return false;
    common = spare_.data();
  }
  for (const BitTable::Item& item : items.first(n_passed)) {
    if (intersect(common, item.bits, &spare_[n_words_], n_words_, shifts_) >= options_.min_count) {
      return true;
    }
  }
  const Reporter::Mark mark = reporter_.mark();
  for (const BitTable::Item& item : open) reporter_.imply(item.code);
  reporter_.report(count);
  reporter_.restore(mark);
  return true;
}

}  // namespace pyminer::itemsets

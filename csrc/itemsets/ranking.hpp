// Counts items, and turns baskets into ranked ones.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

Vector<int64_t> count_items(span<const int32_t> items, int64_t n_items, Monitor& monitor);

// Replaces each item by numbers[item], drops those that get -1, and sorts each row.
Sets renumber(SetsView rows, span<const int32_t> numbers, Monitor& monitor);

// Throws unless each row is strictly ascending, and within [0, n_items).
void check_ranked(SetsView rows, int64_t n_items);

}  // namespace pyminer::itemsets

// The order of results: by descending count, then by length, then by items.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

// An ascending set that lives elsewhere.
struct Entry {
  const int32_t* items;
  int64_t count;
  int64_t length;
};

// Copies the sets out in order. A repeated set is kept once.
Itemsets in_order(span<const span<const Entry>> groups, Monitor& monitor);
Itemsets in_order(SetsView sets, span<const int64_t> counts, Monitor& monitor);

}  // namespace pyminer::itemsets

// All, closed or maximal frequent itemsets of baskets in memory, by depth-first search.
//
// Each step picks an item and goes on in its projection (Zaki's Eclat, 2000). Sparse projections
// are rows of items; once one is small or dense it becomes a bit set for each item. Items that an
// earlier branch has dealt with stay along as *passed* items when only closed or maximal sets are
// wanted: a set is of that kind if none of them extends it, as in LCM (Uno and others, 2004). So
// branches need nothing from each other, and run on any thread.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

struct EclatOptions {
  int64_t min_count = 1;
  int64_t max_len = INT64_MAX;
  Kind kind = Kind::kAll;
  // Well past this many sets, the search throws OutOfMemory.
  int64_t most_sets = INT64_MAX;
};

// The result names rank r as codes[r], and is in the order of order.hpp.
Itemsets eclat(SetsView ranked_baskets, span<const int32_t> codes, const EclatOptions& options,
               Monitor& monitor);

}  // namespace pyminer::itemsets

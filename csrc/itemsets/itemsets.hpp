// What the itemset kernels share.
//
// Kernels work on *ranked* baskets: each frequent item is replaced by its rank, the rarest being 0,
// and each basket is in ascending order. The baskets that hold an item, cut down to the items after
// it, are that item's *projection*. Rare items have few baskets and common ones few items after
// them, so every projection is small.
#pragma once

#include "common/monitor.hpp"
#include "common/sparse.hpp"

namespace pyminer::itemsets {

inline constexpr const char* kWaysOut =
    "Raise min_support, or set max_len, top_k, or kind='closed' or 'maximal'.";

enum class Kind { kAll, kClosed, kMaximal };

struct Itemsets {
  Sets sets;  // each in ascending order
  Vector<int64_t> counts;
};

}  // namespace pyminer::itemsets

// Association rules from all frequent itemsets with their counts.
//
// Moving an item from the antecedent to the consequent never raises the confidence, so for each
// itemset a depth-first search over consequents stops at the first that fails.
#pragma once

#include "itemsets/itemsets.hpp"

namespace pyminer::itemsets {

struct RuleOptions {
  int64_t n_baskets;
  double min_confidence, min_lift;
  int64_t max_consequent;
  span<const uint8_t> may_follow;  // for each item, whether a consequent may hold it
  bool prune;  // drop a rule if one with a part of its antecedent is as confident
};

// Rows of the table of itemsets, by descending confidence. Ties keep the order of the itemsets.
struct Rules {
  Vector<int64_t> antecedents, consequents, unions;
};

Rules find_rules(SetsView sets, span<const int64_t> counts, const RuleOptions& options,
                 Monitor& monitor);

struct Measures {
  Vector<int64_t> count;
  Vector<double> support, confidence, lift, leverage, conviction, interest;
};

Measures measure_rules(span<const int64_t> counts, span<const int64_t> antecedents,
                       span<const int64_t> consequents, span<const int64_t> unions,
                       int64_t n_baskets, Monitor& monitor);

}  // namespace pyminer::itemsets

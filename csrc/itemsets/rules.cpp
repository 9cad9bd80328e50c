#include "itemsets/rules.hpp"

#include <cmath>

#include "common/parallel.hpp"
#include "common/sort.hpp"
#include "itemsets/set_index.hpp"

namespace pyminer::itemsets {
namespace {

constexpr const char* kFewerRules =
    "Raise min_support or min_confidence, or set max_len, max_consequent, consequents or prune.";
// The rule as found and as sorted, its measures, and the labels of its items.
constexpr int64_t kBytesPerRule = 200;

struct Rule {
  double confidence;
  uint32_t antecedent, consequent, both;
};

class RuleFinder {
 public:
  RuleFinder(SetsView sets, span<const int64_t> counts, const SetIndex& index,
             const RuleOptions& options, std::atomic<int64_t>& n_found, Monitor& monitor)
      : sets_(sets),
        counts_(counts),
        index_(index),
        options_(options),
        n_found_(n_found),
        monitor_(monitor) {}

  void find(int64_t row, Vector<Rule>& found) {
    const auto items = sets_[row];
    if (items.size() < 2) return;
    require(items.size() < 64, "an itemset is too long for all its subsets to be known");
    row_ = row;
    hash_ = 0;
    uint64_t allowed = 0;
    for (size_t at = 0; at < items.size(); ++at) {
      hash_ += hashes_[at] = index_.hash_of(items[at]);
      allowed |= uint64_t{options_.may_follow[items[at]] != 0} << at;
    }
    const size_t n_before = found.size();
    extend(~(~uint64_t{0} << items.size()), hash_, allowed, 1, found);
    n_unpaid_ += found.size() - n_before;
    if (n_unpaid_ < 1024) return;
    monitor_.require_memory(double(kBytesPerRule) * (n_found_ += std::exchange(n_unpaid_, 0)),
                            "The rules found so far", kFewerRules);
  }

 private:
  // Tries moving each of `movable` out of `left`. Both have a bit for each item of the itemset.
  void extend(uint64_t left, uint64_t left_hash, uint64_t movable, int64_t n_right,
              Vector<Rule>& found) {
    step();
    const double count = counts_[row_];
    uint64_t confident = 0;
    for (uint64_t rest = movable; rest != 0; rest &= rest - 1) {
      const int at = std::countr_zero(rest);
      const uint64_t hash = left_hash - hashes_[at];
      const int64_t antecedent = index_.row_of_subset(hash);
      const double confidence = count / counts_[antecedent];
      if (confidence < options_.min_confidence) continue;
      confident |= uint64_t{1} << at;
      const int64_t consequent = index_.row_of_subset(hash_ - hash);
      const double lift =
          count * options_.n_baskets / (double(counts_[antecedent]) * counts_[consequent]);
      if (lift < options_.min_lift) continue;
      const uint64_t kept = left & ~(uint64_t{1} << at);
      if (options_.prune && has_general_rule(kept, hash, kept, hash_ - hash, counts_[antecedent]))
        continue;
      found.push_back({confidence, uint32_t(antecedent), uint32_t(consequent), uint32_t(row_)});
    }
    if (n_right >= options_.max_consequent || std::popcount(left) <= 2) return;
    while (std::popcount(confident) > 1) {
      const int at = std::countr_zero(confident);
      confident &= confident - 1;
      extend(left & ~(uint64_t{1} << at), left_hash - hashes_[at], confident, n_right + 1, found);
    }
  }

  // Whether dropping some of `droppable` from `left` gives a rule that is at least as confident.
  bool has_general_rule(uint64_t left, uint64_t left_hash, uint64_t droppable, uint64_t right_hash,
                        int64_t antecedent_count) {
    if (std::popcount(left) == 1) return false;
    step();
    for (uint64_t rest = droppable; rest != 0; rest &= rest - 1) {
      const uint64_t hash = left_hash - hashes_[std::countr_zero(rest)];
      const __int128 both = counts_[index_.row_of_subset(hash + right_hash)];
      const __int128 alone = counts_[index_.row_of_subset(hash)];
      if (both * antecedent_count >= alone * counts_[row_]) return true;
    }
    while (std::popcount(droppable) > 1) {
      const int at = std::countr_zero(droppable);
      droppable &= droppable - 1;
      if (has_general_rule(left & ~(uint64_t{1} << at), left_hash - hashes_[at], droppable,
                           right_hash, antecedent_count)) {
        return true;
      }
    }
    return false;
  }

  void step() {
    if (++n_steps_ % 8192 == 0) monitor_.checkpoint();
  }

  const SetsView sets_;
  const span<const int64_t> counts_;
  const SetIndex& index_;
  const RuleOptions& options_;
  std::atomic<int64_t>& n_found_;
  Monitor& monitor_;
  int64_t row_ = 0, n_steps_ = 0, n_unpaid_ = 0;
  uint64_t hash_ = 0, hashes_[64] = {};
};

}  // namespace

Rules find_rules(SetsView sets, span<const int64_t> counts, const RuleOptions& options,
                 Monitor& monitor) {
  constexpr int64_t kGrain = 256;
  require(std::ssize(counts) == sets.size(), "each itemset needs one count");
  require(sets.size() <= UINT32_MAX, "more than 2**32 - 1 itemsets");
  check_indices(sets.values, options.may_follow.size());
  const SetIndex index(sets, monitor);
  std::atomic<int64_t> n_found{0};
  PerWorker<RuleFinder> finders;
  for (int worker = 0; worker < monitor.n_threads(); ++worker) {
    finders.emplace_back(sets, counts, index, options, n_found, monitor);
  }
  PerWorker<Vector<Rule>> scratch(monitor.n_threads());
  std::vector<Vector<Rule>> parts(count_chunks(sets.size(), kGrain));
  monitor.expect(sets.size());
  parallel_for(monitor, sets.size(), kGrain, [&](int64_t begin, int64_t end, int worker) {
    scratch[worker].clear();
    for (int64_t row = begin; row < end; ++row) finders[worker].find(row, scratch[worker]);
    append(parts[begin / kGrain], scratch[worker]);
    monitor.advance(end - begin);
  });

  // Ranges of confidence divide the sorting among the threads, and keep each part in cache.
  constexpr int64_t kRanges = 1024;
  const double scale = (kRanges - 1) / std::max(1 - options.min_confidence, 1e-9);
  const auto range_of = [&](const Rule& rule) {
    return std::clamp<int64_t>((1 - rule.confidence) * scale, 0, kRanges - 1);
  };
  Vector<int64_t> starts(kRanges + 2, 0);
  for (const auto& part : parts) {
    for (const Rule& rule : part) ++starts[range_of(rule) + 2];
  }
  for (int64_t at = 1; at < kRanges + 2; ++at) starts[at] += starts[at - 1];
  const int64_t n_rules = starts.back();
  Vector<Rule> all(n_rules);
  for (auto& part : parts) {
    for (const Rule& rule : std::exchange(part, {})) all[starts[range_of(rule) + 1]++] = rule;
    monitor.checkpoint();
  }
  Rules rules{Vector<int64_t>(n_rules), Vector<int64_t>(n_rules), Vector<int64_t>(n_rules)};
  parallel_for(
      monitor, kRanges, n_rules < 4096 ? kRanges : 8, [&](int64_t begin, int64_t end, int) {
        for (int64_t range = begin; range < end; ++range) {
          radix_sort(span(all).subspan(starts[range], starts[range + 1] - starts[range]),
                     [](const Rule& rule) { return ~std::bit_cast<uint64_t>(rule.confidence); });
        }
        for (int64_t at = starts[begin]; at < starts[end]; ++at) {
          rules.antecedents[at] = all[at].antecedent;
          rules.consequents[at] = all[at].consequent;
          rules.unions[at] = all[at].both;
        }
      });
  return rules;
}

Measures measure_rules(span<const int64_t> counts, span<const int64_t> antecedents,
                       span<const int64_t> consequents, span<const int64_t> unions,
                       int64_t n_baskets, Monitor& monitor) {
  const size_t n_rules = unions.size();
  require(antecedents.size() == n_rules && consequents.size() == n_rules,
          "each rule needs both sides");
  Measures measures;
  auto& [count, support, confidence, lift, leverage, conviction, interest] = measures;
  count.resize(n_rules);
  for (auto* column : {&support, &confidence, &lift, &leverage, &conviction, &interest})
    column->resize(n_rules);
  parallel_for(monitor, n_rules, 16384,
               [&, n = double(n_baskets)](int64_t begin, int64_t end, int) {
                 const auto count_of = [&](uint64_t row) {
                   require(row < counts.size(), "a rule names an itemset that is not there");
                   return counts[row];
                 };
                 for (int64_t at = begin; at < end; ++at) {
                   const double both = measures.count[at] = count_of(unions[at]),
                                left = count_of(antecedents[at]);
                   // Whole numbers are multiplied first, so that each measure is rounded once.
                   const double observed = both * n, expected = left * count_of(consequents[at]);
                   measures.support[at] = both / n;
                   measures.confidence[at] = both / left;
                   measures.lift[at] = observed / expected;
                   measures.leverage[at] = (observed - expected) / (n * n);
                   measures.conviction[at] =
                       left > both ? (left * n - expected) / (left * n - observed) : INFINITY;
                   measures.interest[at] = (observed - expected) / (left * n);
                 }
               });
  return measures;
}

}  // namespace pyminer::itemsets

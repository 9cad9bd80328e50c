// Keeps the itemsets that one thread of the depth-first search finds, within a shared budget.
#pragma once

#include <deque>

#include "itemsets/eclat.hpp"
#include "itemsets/order.hpp"

namespace pyminer::itemsets {

class Budget {
 public:
  Budget(const EclatOptions& options, Monitor& monitor);

  // Throws OutOfMemory once the sets found, or these bytes of scratch space, are too much.
  void spend(double n_sets, double n_bytes);
  // Refuses at once a frequent set whose subsets alone are too many.
  void check_length(int64_t length) {
    if (length > longest_allowed_) refuse_subsets(length);
  }

 private:
  struct Size {
    double n_sets, n_bytes;
  };
  Size size_of_subsets(int64_t length) const;
  void refuse_subsets(int64_t length);

  const EclatOptions& options_;
  Monitor& monitor_;
  std::atomic<int64_t> n_sets_{0}, n_bytes_{0};
  int64_t longest_allowed_ = 0;
};

// The search's current itemset: the items chosen, and those found in all the baskets with them. Any
// of the latter can be added without changing the count, so the search need not branch on them.
class Reporter {
 public:
  Reporter(const EclatOptions& options, int64_t n_items, Budget& budget)
      : options_(options), uses_masks_(fits_in_masks(n_items)), budget_(budget) {}

  struct Mark {
    size_t n_chosen, n_implied;
  };
  Mark mark() const { return {chosen_.size(), implied_.size()}; }
  void restore(Mark mark) {
    chosen_.resize(mark.n_chosen);
    implied_.resize(mark.n_implied);
  }
  void choose(int32_t code) { chosen_.push_back(code); }
  void imply(int32_t code) { implied_.push_back(code); }

  // Whether a set with one more chosen item could still be short enough.
  bool has_room() const {
    const size_t length = chosen_.size() + (options_.kind == Kind::kAll ? 0 : implied_.size());
    return static_cast<int64_t>(length) < options_.max_len;
  }

  // For Kind::kAll, keeps the chosen items with each subset of the implied ones. Otherwise, with
  // all.
  void report(int64_t count);

  const std::deque<Vector<Entry>>& entries() const { return entries_; }

 private:
  void add(Entry entry);
  int32_t* make_room(int64_t length);
  Entry entry_of(span<const int32_t> items, int64_t count);
  Entry with_item(Entry set, int32_t item);
  void report_extensions(Entry set, size_t first_implied);

  const EclatOptions& options_;
  const bool uses_masks_;
  Budget& budget_;
  Vector<int32_t> chosen_, implied_;
  // In blocks, so that nothing moves as they grow.
  std::deque<Vector<Entry>> entries_;
  std::deque<Vector<int32_t>> items_;
  span<int32_t> free_items_;
  Vector<Entry>* block_ = &entries_.emplace_back();
  int64_t n_unpaid_sets_ = 0, n_unpaid_items_ = 0;
};

}  // namespace pyminer::itemsets

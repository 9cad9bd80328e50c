#include "itemsets/reporter.hpp"

namespace pyminer::itemsets {
namespace {

// A set is held as found, as sort keys, and in the result, whose labels are twice as wide again.
double bytes_for(double n_sets, double n_items) { return 64 * n_sets + 12 * n_items; }

}  // namespace

Budget::Budget(const EclatOptions& options, Monitor& monitor)
    : options_(options), monitor_(monitor) {
  if (options.kind != Kind::kAll) {
    longest_allowed_ = INT64_MAX;
    return;
  }
  for (int64_t step = int64_t{1} << 31; step > 0; step /= 2) {
    const Size size = size_of_subsets(longest_allowed_ + step);
    if (size.n_sets <= options.most_sets && size.n_bytes <= monitor.memory_limit()) {
      longest_allowed_ += step;
    }
  }
}

Budget::Size Budget::size_of_subsets(int64_t length) const {
  double n_sets = 0, n_items = 0, n_of_size = 1;
  for (int64_t size = 1; size <= std::min(length, options_.max_len) && n_sets < 1e30; ++size) {
    n_of_size *= double(length - size + 1) / size;
    n_sets += n_of_size;
    n_items += size * n_of_size;
  }
  return {n_sets, bytes_for(n_sets, n_items)};
}

void Budget::refuse_subsets(int64_t length) {
  monitor_.require_memory(size_of_subsets(length).n_bytes,
                          "The subsets of one frequent set of " + std::to_string(length) + " items",
                          kWaysOut);
  throw OutOfMemory("more itemsets than were asked for");
}

void Budget::spend(double n_sets, double n_bytes) {
  monitor_.checkpoint();
  monitor_.require_memory(n_bytes_ += n_bytes, "The itemsets found so far", kWaysOut);
  if ((n_sets_ += n_sets) > options_.most_sets)
    throw OutOfMemory("more itemsets than were asked for");
}

inline void Reporter::add(Entry entry) {
  if (block_->size() == block_->capacity()) {
    block_ = &entries_.emplace_back();
    block_->reserve(entries_.size() < 8 ? size_t{64} << entries_.size() : size_t{1} << 17);
  }
  block_->push_back(entry);
  ++n_unpaid_sets_;
  if ((n_unpaid_items_ += entry.length()) >= 16384) {
    budget_.spend(n_unpaid_sets_, bytes_for(n_unpaid_sets_, n_unpaid_items_));
    n_unpaid_sets_ = n_unpaid_items_ = 0;
  }
}

inline int32_t* Reporter::make_room(int64_t length) {
  if (std::ssize(free_items_) < length) {
    const size_t usual = items_.size() < 8 ? size_t{1024} << items_.size() : size_t{1} << 19;
    free_items_ = items_.emplace_back(std::max<size_t>(usual, length));
  }
  return std::exchange(free_items_, free_items_.subspan(length)).data();
}

inline Entry Reporter::entry_of(span<const int32_t> items, int64_t count) {
  Entry entry{Entry::key_of(count, items.size()), {nullptr}};
  if (uses_masks_) {
    for (const int32_t item : items) entry.mask |= Entry::bit_of(item);
    return entry;
  }
  require(items.size() < 1 << Entry::kLengthBits, "an itemset has more than 2**24 - 1 items");
  int32_t* const sorted = make_room(items.size());
  if (items.size() > 64) {
    std::sort(sorted, std::ranges::copy(items, sorted).out);
  } else {
    for (const int32_t item : items) {
      int32_t place = 0;
      for (const int32_t other : items) place += other < item;
      sorted[place] = item;
    }
  }
  entry.items = sorted;
  return entry;
}

inline Entry Reporter::with_item(Entry set, int32_t item) {
  const int64_t length = set.length();
  ++set.key;
  if (uses_masks_) {
    set.mask |= Entry::bit_of(item);
    return set;
  }
  int32_t* const longer = make_room(length + 1);
  for (int64_t place = 0; place < length; ++place) {
    longer[place] = std::min(item, set.items[place]);
    item = std::max(item, set.items[place]);
  }
  longer[length] = item;
  set.items = longer;
  return set;
}

void Reporter::report(int64_t count) {
  const size_t n_chosen = chosen_.size();
  budget_.check_length(n_chosen + implied_.size());
  if (options_.kind != Kind::kAll) append(chosen_, implied_);
  const Entry set = entry_of(chosen_, count);
  chosen_.resize(n_chosen);
  if (set.length() > 0 && set.length() <= options_.max_len) add(set);
  if (options_.kind == Kind::kAll && !implied_.empty()) report_extensions(set, 0);
}

void Reporter::report_extensions(Entry set, size_t first_implied) {
  if (set.length() >= options_.max_len) return;
  for (size_t at = first_implied, n_implied = implied_.size(); at < n_implied; ++at) {
    const Entry longer = with_item(set, implied_[at]);
    add(longer);
    if (at + 1 < n_implied) report_extensions(longer, at + 1);
  }
}

}  // namespace pyminer::itemsets

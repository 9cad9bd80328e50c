#include "itemsets/reporter.hpp"

namespace pyminer::itemsets {
namespace {

// A set is held as found, as sort keys, and in the result, whose labels are twice as wide again.
double bytes_for(double n_sets, double n_items) { return 80 * n_sets + 12 * n_items; }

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

int32_t* Reporter::make_room(int64_t length, int64_t count) {
  if (std::ssize(free_items_) < length) {
    const size_t usual = size_t{1024} << std::min<size_t>(3 * items_.size(), 9);
    free_items_ = items_.emplace_back(std::max<size_t>(usual, length));
  }
  if (entries_.empty() || entries_.back().size() == entries_.back().capacity()) {
    const size_t capacity = size_t{170} << std::min<size_t>(3 * entries_.size(), 9);
    entries_.emplace_back().reserve(capacity);
  }
  ++n_unpaid_sets_;
  if ((n_unpaid_items_ += length) >= 8192) {
    budget_.spend(n_unpaid_sets_, bytes_for(n_unpaid_sets_, n_unpaid_items_));
    n_unpaid_sets_ = n_unpaid_items_ = 0;
  }
  int32_t* items = free_items_.data();
  free_items_ = free_items_.subspan(length);
  entries_.back().push_back({items, count, length});
  return items;
}

void Reporter::report(int64_t count) {
  const int64_t n_chosen = chosen_.size(), n_all = n_chosen + implied_.size();
  budget_.check_length(n_all);
  const bool is_whole = options_.kind != Kind::kAll;
  const int64_t length = is_whole ? n_all : n_chosen;
  if (length > options_.max_len) return;
  int32_t* set = length > 0 ? make_room(length, count) : nullptr;
  if (is_whole) append(chosen_, implied_);
  if (length > 64) {
    std::sort(set, std::ranges::copy(chosen_, set).out);
  } else {
    for (const int32_t item : chosen_) {
      int32_t place = 0;
      for (const int32_t other : chosen_) place += other < item;
      set[place] = item;
    }
  }
  chosen_.resize(n_chosen);
  if (!is_whole) report_extensions(set, length, 0, count);
}

void Reporter::report_extensions(const int32_t* set, int64_t length, size_t first_implied,
                                 int64_t count) {
  if (length >= options_.max_len) return;
  for (size_t at = first_implied; at < implied_.size(); ++at) {
    int32_t* longer = make_room(length + 1, count);
    int32_t carried = implied_[at];
    for (int64_t place = 0; place < length; ++place) {
      longer[place] = std::min(carried, set[place]);
      carried = std::max(carried, set[place]);
    }
    longer[length] = carried;
    if (at + 1 < implied_.size()) report_extensions(longer, length + 1, at + 1, count);
  }
}

}  // namespace pyminer::itemsets

#include "itemsets/eclat.hpp"

#include "common/hash.hpp"
#include "common/parallel.hpp"
#include "itemsets/bit_search.hpp"
#include "itemsets/projection.hpp"
#include "itemsets/ranking.hpp"

namespace pyminer::itemsets {
namespace {

double density_of(SetsView rows, int64_t n_items) {
  return rows.values.size() / (double(rows.size()) * n_items + 1);
}

// Compares the cycles that the next level would take in each layout.
bool suits_bits(SetsView rows, int64_t n_items, int64_t min_count) {
  const double n_rows = rows.size(), n_entries = rows.values.size(), n_words = words_for(n_rows);
  const double density = density_of(rows, n_items);
  if (density > 0.25) return true;
  const double per_pair = n_words == 1 ? 3 : 8 + simd::kBlockCycles * n_words / simd::kBlockWords;
  const double as_bits = per_pair * n_items * n_items / 2;
  const double as_rows = n_entries * (40 + 2 * density * n_items) + 300 * n_items;
  // Bit sets keep their width as the search goes deeper, while projections of rows shrink.
  const bool goes_deep = n_rows > 2048 && 4 * n_rows * density * density > min_count;
  return as_bits < as_rows && !goes_deep;
}

bool may_repeat_rows(SetsView rows, int64_t n_items) {
  return rows.size() > 4096 && (n_items < 24 || density_of(rows, n_items) > 0.25);
}

// Turns equal rows into one of their joint weight, unless that saves too little to pay for weights.
bool merge_equal_rows(SetsView rows, Projection& projection, Monitor& monitor) {
  Sets distinct;
  Vector<int32_t> weights, slots(std::bit_ceil(2 * uint64_t(rows.size())), -1);
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (row % 4096 == 4095) {
      if (8 * distinct.size() > 7 * row || 2 * distinct.size() > rows.size()) return false;
      monitor.checkpoint();
    }
    const auto items = rows[row];
    size_t at = hash_bytes({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
    for (;; ++at) {
      at &= slots.size() - 1;
      if (slots[at] < 0 || std::ranges::equal(distinct[slots[at]], items)) break;
    }
    if (slots[at] < 0) {
      slots[at] = distinct.size();
      distinct.push_back(items);
      weights.push_back(0);
    }
    weights[slots[at]] += projection.weight(row);
  }
  projection.rows = std::move(distinct);
  projection.weights = std::move(weights);
  return true;
}

// One thread's search.
class Search {
 public:
  Search(const EclatOptions& options, Budget& budget, Monitor& monitor)
      : reporter(options, budget),
        bits(options, reporter, budget),
        options_(options),
        monitor_(monitor) {}

  // Reports the sets that add `item` to the current one, and perhaps items after it.
  void extend(SetsView rows, const Projection& parent, span<const int32_t> holders, int32_t item,
              size_t depth) {
    const Reporter::Mark mark = reporter.mark();
    const int32_t count = parent.counts[item];
    reporter.choose(parent.codes[item]);
    if (children_.size() == depth) children_.emplace_back();
    Projection& child = children_[depth];
    if (options_.kind == Kind::kAll && !reporter.has_room()) {
      reporter.report(count);
    } else if (find_items(rows, parent, holders, item, child)) {
      if (options_.kind != Kind::kMaximal || child.codes.empty()) reporter.report(count);
      if (std::ssize(child.codes) > child.n_passed && reporter.has_room()) {
        find_rows(rows, parent, holders, item, child);
        extend_all(child, depth + 1);
      }
    }
    reporter.restore(mark);
  }

  Reporter reporter;
  BitSearch bits;

 private:
  // Returns false if a passed item is in all the baskets, so that an earlier branch found all this.
  bool find_items(SetsView rows, const Projection& parent, span<const int32_t> holders,
                  int32_t item, Projection& child) {
    tally_.restart(parent.codes.size());
    for_each_holder(rows, holders, monitor_, [&](int64_t at, span<const int32_t> row) {
      const int32_t weight = parent.weight(holders[at]);
      options_.kind == Kind::kAll ? tally_.add_after(row, item, weight)
                                  : tally_.add_all(row, weight);
    });
    child.codes.clear();
    child.counts.clear();
    child.n_passed = 0;
    kept_.clear();
    for (const int32_t other :
         tally_.sorted_items([&](int32_t other) { return tally_[other] >= options_.min_count; })) {
      if (other == item) continue;
      if (tally_[other] < parent.counts[item]) {
        kept_.push_back(other);
        child.codes.push_back(parent.codes[other]);
        child.counts.push_back(tally_[other]);
        child.n_passed += other < item;
      } else if (other < item) {
        return false;
      } else {
        reporter.imply(parent.codes[other]);
      }
    }
    return true;
  }

  void find_rows(SetsView rows, const Projection& parent, span<const int32_t> holders, int32_t item,
                 Projection& child) {
    child.weights.clear();
    child.rows.offsets.resize(1);
    Vector<int32_t>& values = child.rows.values;
    values.clear();
    if (kept_.size() < 2 ||
        (options_.kind == Kind::kAll && reporter.mark().n_chosen + 1 == size_t(options_.max_len)))
      return;
    number_of_.resize(std::max(number_of_.size(), parent.codes.size()), -1);
    for (size_t at = 0; at < kept_.size(); ++at) number_of_[kept_[at]] = at;
    int64_t most_values = 1;
    for (const int32_t count : child.counts)
      most_values += std::min<int64_t>(count, holders.size());
    values.resize(most_values);
    child.rows.offsets.resize(holders.size() + 2);
    if (!parent.weights.empty()) child.weights.resize(holders.size() + 1);
    // Rows are read from their ends, so the result is written from its end too.
    int32_t* const top = values.data() + most_values - 1;
    int32_t* to = top;
    int64_t n_rows = 0;
    const int32_t* const number_of = number_of_.data();
    const auto keep = [&](int32_t other) { to -= (*to = number_of[other]) >= 0; };
    for_each_holder(rows, holders, monitor_, [&](int64_t at, span<const int32_t> row) {
      int32_t* const start = to;
      if (child.n_passed == 0) {
        for_each_after(row, item, keep);
      } else {
        std::for_each(row.rbegin(), row.rend(), keep);
      }
      const bool is_kept = start - to >= 2;
      to = is_kept ? to : start;
      if (!child.weights.empty()) child.weights[n_rows] = parent.weights[holders[at]];
      child.rows.offsets[n_rows + 1] = top - to;
      n_rows += is_kept;
    });
    for (const int32_t other : kept_) number_of_[other] = -1;
    values.erase(values.begin(), values.begin() + (to + 1 - values.data()));
    child.rows.offsets.resize(n_rows + 1);
    std::ranges::reverse(child.rows.offsets);
    for (int64_t& offset : child.rows.offsets) offset = values.size() - offset;
    if (!child.weights.empty()) child.weights.resize(n_rows);
    std::ranges::reverse(child.weights);
  }

  void extend_all(Projection& projection, size_t depth) {
    const int32_t n_items = projection.codes.size();
    if (may_repeat_rows(projection.rows, n_items))
      merge_equal_rows(projection.rows, projection, monitor_);
    if (suits_bits(projection.rows, n_items, options_.min_count)) {
      table_.fill(projection.rows, projection, monitor_);
      if (options_.kind == Kind::kMaximal && bits.try_all_at_once(table_)) return;
      for (int32_t item = projection.n_passed; item < n_items; ++item) bits.extend(table_, item);
      return;
    }
    const Sets holders = transpose(projection.rows, n_items);
    for (int32_t item = projection.n_passed; item < n_items; ++item) {
      if (item % 16 == 0) monitor_.checkpoint();
      extend(projection.rows, projection, holders[item], item, depth);
    }
  }

  const EclatOptions& options_;
  Monitor& monitor_;
  Tally tally_;
  Vector<int32_t> kept_, number_of_;
  std::deque<Projection> children_;
  BitTable table_;
};

}  // namespace

Itemsets eclat(SetsView baskets, span<const int32_t> codes, const EclatOptions& options,
               Monitor& monitor) {
  require(options.min_count >= 1 && options.max_len >= 1, "min_count and max_len must be positive");
  require(baskets.size() <= INT32_MAX, "more than 2**31 - 1 baskets in memory");
  check_ranked(baskets, codes.size());
  Budget budget(options, monitor);
  std::deque<Padded<Search>> searches;
  for (int worker = 0; worker < monitor.n_threads(); ++worker)
    searches.emplace_back(options, budget, monitor);

  // The root is the projection of the empty set. It needs a copy only to drop items.
  Projection root;
  Vector<int32_t> numbers(codes.size(), -1);
  const Vector<int64_t> counts = count_items(baskets.values, codes.size(), monitor);
  for (size_t item = 0; item < codes.size(); ++item) {
    if (counts[item] < options.min_count) continue;
    if (counts[item] == baskets.size()) {
      for (Search& search : searches) search.reporter.imply(codes[item]);
      continue;
    }
    numbers[item] = root.codes.size();
    root.codes.push_back(codes[item]);
    root.counts.push_back(counts[item]);
  }
  const int64_t n_items = root.codes.size();
  if (options.kind != Kind::kMaximal || n_items == 0) searches[0].reporter.report(baskets.size());
  if (n_items < std::ssize(codes)) baskets = root.rows = renumber(baskets, numbers, monitor);
  if (may_repeat_rows(baskets, n_items) && merge_equal_rows(baskets, root, monitor))
    baskets = root.rows;

  if (suits_bits(baskets, n_items, options.min_count)) {
    BitTable table;
    table.fill(baskets, root, monitor);
    const int64_t n_shares =
        monitor.n_threads() == 1 || n_items > 256 ? 1 : std::min(2 * monitor.n_threads(), 16);
    monitor.expect(n_items * n_shares);
    const int64_t grain = n_items <= 10 ? n_items * n_shares + 1 : 1;
    parallel_for(monitor, n_items * n_shares, grain, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t task = begin; task < end; ++task) {
        searches[worker].bits.extend(table, task / n_shares, {task % n_shares, n_shares});
      }
      monitor.advance(end - begin);
    });
  } else {
    const Sets holders = holders_of(baskets, Vector<uint8_t>(n_items, 1), monitor);
    monitor.expect(n_items);
    parallel_for(monitor, n_items, 1, [&](int64_t task, int64_t, int worker) {
      const int32_t item =
          n_items - 1 - task;  // the common items take longest, so they start first
      searches[worker].extend(baskets, root, holders[item], item, 0);
      monitor.advance(1);
    });
  }

  std::vector<span<const Entry>> found;
  for (const Search& search : searches) {
    found.insert(found.end(), search.reporter.entries().begin(), search.reporter.entries().end());
  }
  return in_order(found, monitor);
}

}  // namespace pyminer::itemsets

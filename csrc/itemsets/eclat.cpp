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
  const double as_rows = n_entries * (25 + 2 * density * n_items) + 200 * n_items;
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
  Search(const EclatOptions& options, int64_t n_items, Budget& budget, Monitor& monitor)
      : reporter(options, n_items, budget),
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
        find_rows(parent, holders, child);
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
    const int32_t skipped = options_.kind == Kind::kAll ? item : -1;
    occurrences_.gather(rows, holders, skipped, monitor_);
    tally_.count(occurrences_, skipped + 1, parent.codes.size(), holders, parent.weights);
    child.codes.clear();
    child.counts.clear();
    child.n_passed = 0;
    kept_.clear();
    for (const auto [other, count] : tally_.finish(occurrences_, options_.min_count)) {
      if (other == item) continue;
      if (count < parent.counts[item]) {
        kept_.push_back(other);
        child.codes.push_back(parent.codes[other]);
        child.counts.push_back(count);
        child.n_passed += other < item;
      } else if (other < item) {
        return false;
      } else {
        reporter.imply(parent.codes[other]);
      }
    }
    return true;
  }

  void find_rows(const Projection& parent, span<const int32_t> holders, Projection& child) {
    auto& [offsets, values] = child.rows;
    child.weights.clear();
    offsets.resize(1);
    values.clear();
    const bool is_last =
        options_.kind == Kind::kAll && int64_t(reporter.mark().n_chosen) + 1 == options_.max_len;
    if (kept_.size() < 2 || is_last) return;

    number_of_.resize(std::max(number_of_.size(), parent.codes.size()), -1);
    for (size_t at = 0; at < kept_.size(); ++at) number_of_[kept_[at]] = at;
    const auto items = occurrences_.items(), places = occurrences_.places();
    values.resize(items.size() + 1);
    places_.resize(items.size() + 2);
    int32_t *const numbers = values.data(), *const kept_places = places_.data();
    int64_t n = 0;
    for (size_t at = 0; at < items.size(); ++at) {
      kept_places[n] = places[at];
      n += (numbers[n] = number_of_[items[at]]) >= 0;
    }
    for (const int32_t other : kept_) number_of_[other] = -1;

    // An item that is alone in its row joins no other, so the row goes.
    kept_places[n] = -1;
    offsets.resize(holders.size() + 1);
    int64_t n_rows = 0, n_values = 0;
    for (int64_t at = 0, previous = -1; at < n; ++at) {
      const int32_t place = kept_places[at];
      const bool continues = place == previous, goes_on = place == kept_places[at + 1];
      numbers[n_values] = numbers[at];
      offsets[n_rows] = n_values;
      kept_places[n_rows] = previous = place;
      n_rows += goes_on & !continues;
      n_values += goes_on | continues;
    }
    offsets[n_rows] = n_values;
    offsets.resize(n_rows + 1);
    values.resize(n_values);
    for (int64_t row = 0; !parent.weights.empty() && row < n_rows; ++row) {
      child.weights.push_back(parent.weights[holders[kept_places[row]]]);
    }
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
  Occurrences occurrences_;
  Vector<int32_t> kept_, number_of_, places_;
  std::deque<Projection> children_;
  BitTable table_;
};

}  // namespace

Itemsets eclat(SetsView baskets, span<const int32_t> codes, const EclatOptions& options,
               Monitor& monitor) {
  require(options.min_count >= 1 && options.max_len >= 1, "min_count and max_len must be positive");
  require(baskets.size() <= INT32_MAX, "more than 2**31 - 1 baskets in memory");
  check_ranked(baskets, codes.size());
  check_indices(codes, codes.size());
  Budget budget(options, monitor);
  std::deque<Padded<Search>> searches;
  for (int worker = 0; worker < monitor.n_threads(); ++worker)
    searches.emplace_back(options, codes.size(), budget, monitor);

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
  return in_order(found, codes.size(), monitor);
}

}  // namespace pyminer::itemsets

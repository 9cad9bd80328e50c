#include "recommend/biases.hpp"

#include <cmath>

namespace pyminer::recommend {
namespace {

constexpr int64_t kGrain = 1 << 16;
// Sweeps end once no item's bias moves by this share of the ratings' standard deviation.
constexpr double kTolerance = 1e-3;

// Adds term(0) to term(n - 1) in four chains, which the processor overlaps.
template <class Term>
double add_terms(int64_t n, Term term) {
  double sums[4] = {};
  int64_t at = 0;
  for (; at + 4 <= n; at += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += term(at + lane);
  }
  for (; at < n; ++at) sums[0] += term(at);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// One pass for all that the sweeps need of the ratings themselves: their sums by user and by item.
struct Totals {
  Vector<double> users, items;
};

Totals describe(const SparseView& ratings, Biases& biases, Monitor& monitor) {
  Totals totals{Vector<double>(ratings.size()), Vector<double>(ratings.n_columns, 0)};
  const double first = ratings.values[0];  // an origin near the mean keeps the squares exact
  float lowest = ratings.values[0], highest = lowest;
  double sum = 0, squares = 0;
  for (int64_t user = 0; user < ratings.size(); ++user) {
    if (user % 256 == 0) monitor.checkpoint();
    const float* value = ratings.values_of(user);
    double own = 0;
    for (const int32_t item : ratings.columns[user]) {
      const double rating = *value;
      lowest = std::min(lowest, *value);
      highest = std::max(highest, *value++);
      own += rating;
      squares += (rating - first) * (rating - first);
      totals.items[item] += rating;
    }
    sum += totals.users[user] = own;
  }
  biases.mean = sum / ratings.n_entries();
  const double shift = biases.mean - first;
  biases.spread = std::sqrt(std::max(squares / ratings.n_entries() - shift * shift, 0.0));
  biases.lowest = lowest;
  biases.highest = highest;
  return totals;
}

}  // namespace

Biases fit_biases(const SparseView& ratings, BiasOptions options, Monitor& monitor) {
  require(ratings.n_entries() > 0, "there are no ratings");
  const int64_t n_users = ratings.size(), n_items = ratings.n_columns;
  Biases biases;
  biases.users.assign(n_users, 0);
  biases.items.assign(n_items, 0);
  const Totals totals = describe(ratings, biases, monitor);
  const Vector<int64_t> counts = count_columns(ratings, false, monitor);
  const int64_t n_shards =
      std::clamp<int64_t>(ratings.n_entries() / std::max(kGrain, 8 * n_items), 1, 8);
  Vector<double> user_biases_by_item(n_shards * n_items);
  const auto solve = [&](double total, int64_t count, double ridge) {
    return count == 0 ? 0.0f : float((total - count * biases.mean) / (count + ridge));
  };
  const auto is_used = [](int64_t count) { return count > 0; };
  const double user_weight = options.user_ridge * add_terms(n_users, [&](int64_t u) {
                               return ratings.columns.length(u) > 0;
                             });
  const double weight = user_weight + options.item_ridge * std::ranges::count_if(counts, is_used);

  double change = biases.spread;
  for (int64_t sweep = 0; sweep < options.n_sweeps && change > kTolerance * biases.spread;
       ++sweep) {
    if (weight > 0) {
      const double of_users = add_terms(n_users, [&](int64_t u) { return biases.users[u]; });
      const double of_items = add_terms(n_items, [&](int64_t i) { return biases.items[i]; });
      const auto shift =
          float((options.user_ridge * of_users - options.item_ridge * of_items) / weight);
      for (float& bias : biases.items) bias += shift;
    }
    monitor.run_chunks(n_shards, [&](int64_t shard, int) {
      double* const sums = user_biases_by_item.data() + shard * n_items;
      std::fill_n(sums, n_items, 0);
      for (int64_t user = n_users * shard / n_shards; user < n_users * (shard + 1) / n_shards;
           ++user) {
        if (user % 1024 == 0) monitor.checkpoint();
        const span<const int32_t> items = ratings.columns[user];
        const double of_items =
            add_terms(items.size(), [&](int64_t at) { return biases.items[items[at]]; });
        const double bias = biases.users[user] =
            solve(totals.users[user] - of_items, items.size(), options.user_ridge);
        for (const int32_t item : items) sums[item] += bias;
      }
    });
    change = 0;
    for (int64_t item = 0; item < n_items; ++item) {
      double left = totals.items[item];
      for (int64_t shard = 0; shard < n_shards; ++shard)
        left -= user_biases_by_item[shard * n_items + item];
      const float bias = solve(left, counts[item], options.item_ridge);
      if (counts[item] > 0) change = std::max<double>(change, std::abs(bias - biases.items[item]));
      biases.items[item] = bias;
    }
  }
  return biases;
}

Vector<float> subtract(const SparseView& ratings, span<const float> of_rows,
                       span<const float> of_columns, Monitor& monitor) {
  require(std::ssize(of_rows) == ratings.size() && std::ssize(of_columns) == ratings.n_columns,
          "each row and column needs a number");
  Vector<float> left(ratings.n_entries());
  parallel_for(monitor, ratings.n_entries(), 4 * kGrain, [&](int64_t begin, int64_t end, int) {
    ratings.for_entries(begin, end, [&](int64_t row, int64_t at) {
      left[at] = ratings.values[at] - of_rows[row] - of_columns[ratings.columns.values[at]];
    });
  });
  return left;
}

}  // namespace pyminer::recommend

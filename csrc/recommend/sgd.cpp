#include "recommend/sgd.hpp"

#include <cmath>

#include "common/random.hpp"
#include "common/simd/factors.hpp"

namespace pyminer::recommend {
namespace {

using namespace simd::factors;

constexpr int64_t kWords = 3, kLookAhead = 8;
constexpr float kStartLength = 0.3f;
// A row's step is learning_rate / sqrt(1 + kStepDecay * its squared errors). It follows the
// derivative of that, which needs no root.
constexpr float kStepDecay = 0.002f;
// Biases start from the baseline, so they need only small steps.
constexpr float kBiasShare = 0.05f;
// In standard deviations. A larger error would throw its factors too far.
constexpr float kLargestError = 4;

struct Rating {
  int32_t user, item, target;
};

void check_side(int64_t side) {
  require(std::has_single_bit(uint64_t(side)) && uint64_t(side) <= 1024,
          "the side of the grid is no small power of two");
}

// Cuts the rows, in order, into groups with about equally many ratings.
template <class Count>
Vector<int32_t> cut_evenly(int64_t n_rows, int64_t n_ratings, int64_t n_groups, Count count) {
  Vector<int32_t> groups(n_rows);
  for (int64_t row = 0, before = 0; row < n_rows; before += count(row++)) {
    groups[row] = int32_t(before * n_groups / (n_ratings + 1));
  }
  return groups;
}

struct Learner {
  using Row = Two;  // a bias and the size of a step

  Learner(Side side, const SgdOptions& options, uint64_t stream, Monitor& monitor)
      : factors(side.factors, monitor), rows(factors.size()) {
    require(side.biases.size() == rows.size() && side.paces.size() == rows.size(),
            "each row needs a bias and a pace");
    const uint64_t seed = Random(options.seed, stream).next();
    const float length = kStartLength * std::sqrt(options.spread);
    parallel_for(monitor, factors.size(), 2048, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        rows[row] = Row{side.biases[row], options.learning_rate * side.paces[row]};
        if (side.paces[row] > 0) factors.wake(row, length, seed);
      }
    });
  }

  Learned finish() && {
    Vector<float> biases(rows.size());
    std::ranges::transform(rows, biases.begin(), [](Row row) { return row[0]; });
    return {std::move(factors).unpadded(), std::move(biases)};
  }

  Factors factors;
  Vector<Row> rows;
};

struct Constants {
  float ridge, spread, bias_share, braking;
};

// What four ratings do to their users, or to their items: row = keep * row + pull * its partner.
struct Steps {
  Four keep, pull;
};

// Four ratings share the arithmetic on single numbers, so all four errors are found before any
// step. A width that is known when compiling unrolls the loops.
template <int64_t kKnownWidth>
void train(span<const int32_t> block, Learner& users, Learner& items, const Constants constants) {
  const NoSubnormals flushing;
  const int64_t width = kKnownWidth ? kKnownWidth : users.factors.width();
  const int64_t n = std::ssize(block) / kWords;
  const uint64_t n_users = users.rows.size(), n_items = items.rows.size();
  float *const user_factors = users.factors[0], *const item_factors = items.factors[0];
  Learner::Row *const user_rows = users.rows.data(), *const item_rows = items.rows.data();
  const float per_spread = 1 / constants.spread;
  int32_t padded[4 * kWords];
  for (int64_t first = 0; first < n; first += 4) {
    const int32_t* words = block.data() + kWords * first;
    const int32_t* later = first + kLookAhead + 4 <= n ? words + kWords * kLookAhead : words;
    Four is_live = {1, 1, 1, 1};
    if (first + 4 > n) {
      for (int lane = 0; lane < 4; ++lane) {
        is_live[lane] = first + lane < n;
        std::copy_n(words + (first + lane < n) * kWords * lane, kWords, padded + kWords * lane);
      }
      later = words = padded;
    }
    int64_t user[4], item[4];
    Floats products[4] = {};
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; ++lane) {
      user[lane] = words[kWords * lane];
      item[lane] = words[kWords * lane + 1];
      require(uint64_t(user[lane]) < n_users && uint64_t(item[lane]) < n_items,
              "an index is out of range");
      const int64_t later_user = later[kWords * lane], later_item = later[kWords * lane + 1];
      for (int64_t at = 0; at < width; at += kWidth) {
        simd::prefetch(user_factors + later_user * width + at);
        simd::prefetch(item_factors + later_item * width + at);
        products[lane] = multiply_add(load(user_factors + user[lane] * width + at),
                                      load(item_factors + item[lane] * width + at), products[lane]);
      }
    }
    const auto gather = [](const Learner::Row* rows, const int64_t* at) {
      const Four low = __builtin_shufflevector(rows[at[0]], rows[at[1]], 0, 1, 2, 3);
      const Four high = __builtin_shufflevector(rows[at[2]], rows[at[3]], 0, 1, 2, 3);
      return std::pair{__builtin_shufflevector(low, high, 0, 2, 4, 6),
                       __builtin_shufflevector(low, high, 1, 3, 5, 7)};
    };
    const auto [user_biases, user_rates] = gather(user_rows, user);
    const auto [item_biases, item_rates] = gather(item_rows, item);
    const auto target = [&](int lane) { return std::bit_cast<float>(words[kWords * lane + 2]); };
    Four errors = Four{target(0), target(1), target(2), target(3)} - user_biases - item_biases;
    errors = (errors - sums(products[0], products[1], products[2], products[3])) * per_spread;
    errors = errors < kLargestError ? errors : kLargestError + Four{};
    errors = errors > -kLargestError ? errors : -kLargestError + Four{};

    const auto step = [&](Learner::Row* rows, const int64_t* at, Four biases, Four rates) {
      const Four pull = rates * errors;
      const Four rise =
          constants.bias_share * (constants.spread * pull - constants.ridge * rates * biases);
      const Four fall = -constants.braking * rates * (pull * pull);
      rows[at[0]] += __builtin_shufflevector(rise, fall, 0, 4);
      rows[at[1]] += __builtin_shufflevector(rise, fall, 1, 5);
      rows[at[2]] += __builtin_shufflevector(rise, fall, 2, 6);
      rows[at[3]] += __builtin_shufflevector(rise, fall, 3, 7);
      return Steps{1 - constants.ridge * rates, pull};
    };
    const Steps of_p = step(user_rows, user, user_biases, user_rates * is_live);
    const Steps of_q = step(item_rows, item, item_biases, item_rates * is_live);
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; ++lane) {
      float* const p = user_factors + user[lane] * width;
      float* const q = item_factors + item[lane] * width;
      const Floats keep_p = repeat(of_p.keep[lane]), pull_p = repeat(of_p.pull[lane]);
      const Floats keep_q = repeat(of_q.keep[lane]), pull_q = repeat(of_q.pull[lane]);
      for (int64_t at = 0; at < width; at += kWidth) {
        const Floats old_p = load(p + at), old_q = load(q + at);
        store(p + at, multiply_add(pull_p, old_q, keep_p * old_p));
        store(q + at, multiply_add(pull_q, old_p, keep_q * old_q));
      }
    }
  }
}

}  // namespace

Blocks arrange(const SparseView& targets, span<const int32_t> users, int64_t side, uint64_t seed,
               Monitor& monitor) {
  require(std::ssize(users) == targets.size(), "each row needs a user");
  check_side(side);
  const int64_t n = targets.n_entries();
  const Vector<int64_t> counts = count_columns(targets, false, monitor);
  const auto row_groups =
      cut_evenly(targets.size(), n, side, [&](int64_t row) { return targets.columns.length(row); });
  const auto column_groups =
      cut_evenly(targets.n_columns, n, side, [&](int64_t column) { return counts[column]; });
  Blocks blocks;
  blocks.values.resize(kWords * n);
  blocks.offsets = distribute(
      n, side * side, monitor,
      [&](int64_t begin, int64_t end, auto emit) {
        targets.for_entries(begin, end, [&](int64_t row, int64_t at) {
          const int32_t item = targets.columns.values[at];
          emit((row_groups[row] ^ column_groups[item]) * side + column_groups[item],
               Rating{users[row], item, std::bit_cast<int32_t>(targets.values[at])});
        });
      },
      [&](int64_t place, Rating rating) {
        std::memcpy(&blocks.values[kWords * place], &rating, sizeof rating);
      });
  for (int64_t& offset : blocks.offsets) offset *= kWords;
  monitor.run_chunks(side * side, [&](int64_t block, int) {
    auto* const first = reinterpret_cast<Rating*>(blocks.values.data() + blocks.offsets[block]);
    Random(seed, block).shuffle(span(first, blocks[block].size() / kWords));
  });
  return blocks;
}

std::pair<Learned, Learned> descend(RaggedView<int32_t> blocks, Side user_side, Side item_side,
                                    SgdOptions options, Monitor& monitor) {
  const int64_t side = options.side;
  check_side(side);
  require(blocks.size() % (side * side) == 0, "the blocks do not fill their grids");
  require(user_side.factors.n_columns == item_side.factors.n_columns,
          "the factors differ in number");
  Learner users(user_side, options, 0, monitor), items(item_side, options, 1, monitor);
  const Constants constants{options.regularization, options.spread,
                            options.learns_biases ? kBiasShare : 0,
                            kStepDecay / 2 / options.learning_rate / options.learning_rate};
  const size_t stride = kWords * (1 + (1 << 22) / users.factors.width());  // between checkpoints
  const int64_t width = users.factors.width();
  constexpr int64_t kUsualWidth = (100 + kWidth - 1) / kWidth * kWidth;
  const auto train_block = width == 16            ? train<16>
                           : width == 32          ? train<32>
                           : width == 64          ? train<64>
                           : width == kUsualWidth ? train<kUsualWidth>
                                                  : train<0>;
  std::vector<std::atomic<bool>> is_taken(side);
  const auto train_diagonal = [&](int64_t diagonal) {
    for (auto& flag : is_taken) flag = false;
    monitor.run_chunks(side, [&](int64_t, int worker) {
      int64_t at = worker * side / monitor.n_threads();  // the blocks whose rows it has in cache
      while (is_taken[at] || is_taken[at].exchange(true)) at = (at + 1) % side;
      const span<const int32_t> block = blocks[diagonal * side + at];
      for (size_t done = 0; done < block.size(); done += stride, monitor.checkpoint()) {
        train_block(block.subspan(done, std::min(stride, block.size() - done)), users, items,
                    constants);
      }
    });
  };
  Vector<int64_t> loads(blocks.size() / (side * side));
  std::iota(loads.begin(), loads.end(), 0);
  Random random(options.seed, 2);
  monitor.expect(options.n_epochs);
  for (int64_t epoch = 0; epoch < options.n_epochs && !loads.empty(); ++epoch, monitor.advance(1)) {
    random.shuffle(span(loads));
    for (const int64_t load : loads) {
      // In this order the high bits change seldom, so users seldom move between threads.
      const int64_t mask = random.below(side);
      for (int64_t at = 0; at < side; ++at) train_diagonal(load * side + (at ^ mask));
    }
  }
  return {std::move(users).finish(), std::move(items).finish()};
}

}  // namespace pyminer::recommend

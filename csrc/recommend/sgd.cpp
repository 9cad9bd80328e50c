#include "recommend/sgd.hpp"

#include <cmath>

#include "common/random.hpp"
#include "common/simd/factors.hpp"

namespace pyminer::recommend {
namespace {

using namespace simd::factors;

constexpr int64_t kWords = 3, kLookAhead = 6, kMostSide = 1024;
constexpr float kStartLength = 0.3f;
// A row's step is halved once its squared errors add up to 3 / kStepDecay variances.
constexpr float kStepDecay = 0.002f;
// Biases start from the baseline, so they need only small steps.
constexpr float kBiasShare = 0.05f;
// In standard deviations. A larger error would throw its factors too far.
constexpr float kLargestError = 4;

struct Rating {
  int32_t user, item, target;
};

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
  struct Row {
    float bias, squares, rate;
  };

  Learner(Side side, const SgdOptions& options, uint64_t stream, Monitor& monitor)
      : factors(side.factors, monitor), rows(factors.size()) {
    require(side.biases.size() == rows.size() && side.paces.size() == rows.size(),
            "each row needs a bias and a pace");
    const uint64_t seed = Random(options.seed, stream).next();
    const float length = kStartLength * std::sqrt(options.spread);
    parallel_for(monitor, factors.size(), 2048, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        rows[row] = {side.biases[row], 1, options.learning_rate * side.paces[row]};
        if (side.paces[row] > 0) factors.wake(row, length, seed);
      }
    });
  }

  Learned finish() && {
    Vector<float> biases(rows.size());
    std::ranges::transform(rows, biases.begin(), &Row::bias);
    return {std::move(factors).unpadded(), std::move(biases)};
  }

  Factors factors;
  Vector<Row> rows;
};

struct Constants {
  float ridge, spread, bias_share;
};

void train(span<const int32_t> block, Learner& users, Learner& items, const Constants constants) {
  const NoSubnormals flushing;
  const float ridge = constants.ridge, spread = constants.spread, per_spread = 1 / spread;
  const int64_t width = users.factors.width(), n = std::ssize(block) / kWords;
  const uint64_t n_users = users.rows.size(), n_items = items.rows.size();
  float *const user_factors = users.factors[0], *const item_factors = items.factors[0];
  Learner::Row *const user_rows = users.rows.data(), *const item_rows = items.rows.data();
  const auto read = [&](int64_t at) {
    const int32_t* words = block.data() + kWords * at;
    require(uint64_t(words[0]) < n_users && uint64_t(words[1]) < n_items,
            "an index is out of range");
    return Rating{words[0], words[1], words[2]};
  };
  for (int64_t next = 0; next < n; ++next) {
    const Rating rating = read(next), later = read(std::min(next + kLookAhead, n - 1));
    float *const p = user_factors + rating.user * width, *const q =
                                                             item_factors + rating.item * width;
    Learner::Row &user = user_rows[rating.user], &item = item_rows[rating.item];
    Floats products{};
    for (int64_t at = 0; at < width; at += kWidth) {
      simd::prefetch(user_factors + later.user * width + at);
      simd::prefetch(item_factors + later.item * width + at);
      products = multiply_add(load(p + at), load(q + at), products);
    }
    const float target = std::bit_cast<float>(rating.target) - user.bias - item.bias;
    const float error =
        std::min(std::max((target - sum(products)) * per_spread, -kLargestError), kLargestError);
    const auto step = [&](Learner::Row& row) {
      const float rate = row.rate / std::sqrt(row.squares);
      row.squares += kStepDecay * error * error;
      row.bias += constants.bias_share * rate * (spread * error - ridge * row.bias);
      return std::pair{repeat(1 - rate * ridge), repeat(rate * error)};
    };
    const auto [keep_p, pull_p] = step(user);
    const auto [keep_q, pull_q] = step(item);
    for (int64_t at = 0; at < width; at += kWidth) {
      const Floats old_p = load(p + at), old_q = load(q + at);
      store(p + at, multiply_add(pull_p, old_q, keep_p * old_p));
      store(q + at, multiply_add(pull_q, old_p, keep_q * old_q));
    }
  }
}

}  // namespace

Blocks arrange(const SparseView& targets, span<const int32_t> users, int64_t side, uint64_t seed,
               Monitor& monitor) {
  require(std::ssize(users) == targets.size(), "each row needs a user");
  require(side >= 1 && side <= kMostSide, "the side of the grid is out of range");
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
          const int64_t ahead = row_groups[row] - column_groups[item];
          emit((ahead < 0 ? ahead + side : ahead) * side + column_groups[item],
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
  require(side >= 1 && side <= kMostSide && blocks.size() % (side * side) == 0,
          "the blocks do not fill their grids");
  require(user_side.factors.n_columns == item_side.factors.n_columns,
          "the factors differ in number");
  Learner users(user_side, options, 0, monitor), items(item_side, options, 1, monitor);
  const Constants constants{options.regularization, options.spread,
                            options.learns_biases ? kBiasShare : 0};
  const size_t stride = kWords * (1 + (1 << 22) / users.factors.width());  // between checkpoints
  Vector<int64_t> diagonals(blocks.size() / side);
  std::iota(diagonals.begin(), diagonals.end(), 0);
  Random random(options.seed, 2);
  monitor.expect(options.n_epochs);
  for (int64_t epoch = 0; epoch < options.n_epochs; ++epoch, monitor.advance(1)) {
    random.shuffle(span(diagonals));
    for (const int64_t diagonal : diagonals) {
      monitor.run_chunks(side, [&](int64_t at, int) {
        const span<const int32_t> block = blocks[diagonal * side + at];
        for (size_t done = 0; done < block.size(); done += stride, monitor.checkpoint()) {
          train(block.subspan(done, std::min(stride, block.size() - done)), users, items,
                constants);
        }
      });
    }
  }
  return {std::move(users).finish(), std::move(items).finish()};
}

}  // namespace pyminer::recommend

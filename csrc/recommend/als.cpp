#include "recommend/als.hpp"

#include <array>
#include <cmath>

#include "common/random.hpp"
#include "common/simd/factors.hpp"

namespace pyminer::recommend {
namespace {

using namespace simd::factors;

constexpr int kSteps = 3;
constexpr float kStartLength = 0.1f;
// Four rows at a time share the loads and stores of the other vector, and one sum across lanes.
using FourRows = std::array<const float*, 4>;

inline Four dot_four(const FourRows& rows, const float* x, int64_t width) {
  Floats products[4] = {};
  for (int64_t at = 0; at < width; at += kWidth) {
    const Floats some = load(x + at);
    for (int row = 0; row < 4; ++row)
      products[row] = multiply_add(load(rows[row] + at), some, products[row]);
  }
  return sums(products[0], products[1], products[2], products[3]);
}

inline void add_four(const FourRows& rows, Four weights, float* out, int64_t width) {
  const Floats a = repeat(weights[0]), b = repeat(weights[1]), c = repeat(weights[2]),
               d = repeat(weights[3]);
  for (int64_t at = 0; at < width; at += kWidth) {
    Floats total = multiply_add(b, load(rows[1] + at), a * load(rows[0] + at));
    total = multiply_add(d, load(rows[3] + at), multiply_add(c, load(rows[2] + at), total));
    store(out + at, load(out + at) + total);
  }
}

float dot(const float* a, const float* b, int64_t width) {
  Floats products{};
  for (int64_t at = 0; at < width; at += kWidth)
    products = multiply_add(load(a + at), load(b + at), products);
  return sum(products);
}

// out = a + scale * b
void combine(const float* a, float scale, const float* b, float* out, int64_t width) {
  for (int64_t at = 0; at < width; at += kWidth)
    store(out + at, multiply_add(repeat(scale), load(b + at), load(a + at)));
}

// The sum of the outer products of the rows. The shards fix the order of the sum.
Vector<float> gram_matrix(const Factors& factors, Monitor& monitor) {
  const int64_t width = factors.width(), n = factors.size(), area = width * width;
  const int64_t n_shards = std::clamp<int64_t>(n / 512, 1, 16);
  const Vector<float> zeros(width, 0);
  Vector<float> gram(n_shards * area, 0);
  monitor.run_chunks(n_shards, [&](int64_t shard, int) {
    const int64_t end = n * (shard + 1) / n_shards;
    for (int64_t first = n * shard / n_shards; first < end; first += 4, monitor.checkpoint()) {
      FourRows rows;
      for (int row = 0; row < 4; ++row)
        rows[row] = first + row < end ? factors[first + row] : zeros.data();
      for (int64_t at = 0; at < factors.n_factors(); ++at) {
        const Four weights = {rows[0][at], rows[1][at], rows[2][at], rows[3][at]};
        add_four(rows, weights, &gram[shard * area + at * width], width);
      }
    }
  });
  for (int64_t shard = 1; shard < n_shards; ++shard)
    combine(gram.data(), 1, &gram[shard * area], gram.data(), area);
  gram.resize(area);
  return gram;
}

// The normal equations A x = b of one row.
struct Equations {
  const Factors& others;
  const float* gram;
  span<const int32_t> columns;
  const float* weights;
  float ridge;
  bool holds_first;  // whether x[0] is a constant

  // out = A x, less b if `less_target`.
  void multiply(const float* x, bool less_target, float* out) const {
    const int64_t width = others.width(), n = std::ssize(columns);
    for (int64_t at = 0; at < width; at += kWidth) store(out + at, ridge * load(x + at));
    for (int64_t at = 0; at < others.n_factors(); at += 4) {
      const float* first = gram + at * width;
      add_four({first, first + width, first + 2 * width, first + 3 * width},
               load_unaligned<Four>(x + at), out, width);
    }
    const auto add = [&](const FourRows& rows, Four weight) {
      const Four target = weight > 0 ? (less_target ? 1 + weight : Four{}) : Four{};
      add_four(rows, weight * dot_four(rows, x, width) - target, out, width);
    };
    const auto row = [&](int64_t at) { return others[columns[at]]; };
    int64_t at = 0;
    for (; at + 4 <= n; at += 4)
      add({row(at), row(at + 1), row(at + 2), row(at + 3)}, load_unaligned<Four>(weights + at));
    if (at < n) {
      add({row(at), row(std::min(at + 1, n - 1)), row(n - 1), row(n - 1)},
          Four{weights[at], at + 1 < n ? weights[at + 1] : 0, at + 2 < n ? weights[at + 2] : 0, 0});
    }
    if (holds_first) out[0] = 0;
  }

  void improve(float* x, float* scratch, Monitor& monitor) const {
    const int64_t width = others.width();
    float *const gradient = scratch, *const direction = scratch + width,
                 *const product = scratch + 2 * width;
    multiply(x, true, gradient);
    std::copy_n(gradient, width, direction);
    float squares = dot(gradient, gradient, width);
    for (int step = 0; step < kSteps; ++step) {
      if (std::ssize(columns) * width > 1 << 20) monitor.checkpoint();
      multiply(direction, false, product);
      const float curvature = dot(direction, product, width);
      if (!(curvature > 1e-30f && squares > 1e-30f)) return;
      combine(x, -squares / curvature, direction, x, width);
      combine(gradient, -squares / curvature, product, gradient, width);
      const float previous = std::exchange(squares, dot(gradient, gradient, width));
      combine(gradient, squares / previous, direction, direction, width);
    }
  }
};

Vector<float> find_ridges(const SparseView& weights, float regularization, Monitor& monitor) {
  Vector<float> ridges(weights.size());
  parallel_for(monitor, weights.size(), 4096, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      ridges[row] = float(std::reduce(weights.values_of(row), weights.values_of(row + 1), 0.0));
    }
  });
  const auto n_used = std::ranges::count_if(ridges, [](float total) { return total > 0; });
  const double mean = n_used > 0 ? std::accumulate(ridges.begin(), ridges.end(), 0.0) / n_used : 1;
  for (float& ridge : ridges) ridge = regularization * float(std::sqrt((1 + ridge / mean) / 2));
  return ridges;
}

void solve(const AlsSide& side, span<const float> ridges, bool holds_first, Factors& own,
           const Factors& others, Monitor& monitor) {
  const Vector<float> gram = gram_matrix(others, monitor);
  const int64_t width = own.width();
  parallel_for(monitor, side.active.size(), 1 + 2048 / width, [&](int64_t begin, int64_t end, int) {
    const NoSubnormals flushing;
    Vector<float> scratch(3 * width);
    for (const int32_t row : side.active.subspan(begin, end - begin)) {
      const Equations equations{
          others,      gram.data(), side.weights.columns[row], side.weights.values_of(row),
          ridges[row], holds_first};
      const auto is_liked = [](float weight) { return weight > 0; };
      if (holds_first) own[row][0] = kBiasFactor;
      if (std::any_of(equations.weights, equations.weights + equations.columns.size(), is_liked)) {
        equations.improve(own[row], scratch.data(), monitor);
      } else {
        std::fill(own[row] + holds_first, own[row] + width, 0);
      }
    }
  });
}

}  // namespace

std::pair<Vector<float>, Vector<float>> alternate(AlsSide users, AlsSide items, AlsOptions options,
                                                  Monitor& monitor) {
  for (const auto& [own, other] : {std::pair{&users, &items}, {&items, &users}}) {
    require(own->weights.size() == own->factors.n_rows &&
                own->weights.n_columns == other->factors.n_rows &&
                own->factors.n_columns == other->factors.n_columns,
            "the factors do not match the weights");
    check_indices(own->active, own->factors.n_rows);
  }
  Factors of_users(users.factors, monitor), of_items(items.factors, monitor);
  parallel_for(monitor, items.active.size(), 2048, [&](int64_t begin, int64_t end, int) {
    for (int64_t at = begin; at < end; ++at)
      of_items.wake(items.active[at], kStartLength, options.seed);
  });
  const Vector<float> user_ridges = find_ridges(users.weights, options.regularization, monitor);
  const Vector<float> item_ridges = find_ridges(items.weights, options.regularization, monitor);
  monitor.expect(options.n_sweeps);
  for (int64_t sweep = 0; sweep < options.n_sweeps; ++sweep, monitor.advance(1)) {
    solve(users, user_ridges, options.has_biases, of_users, of_items, monitor);
    solve(items, item_ridges, false, of_items, of_users, monitor);
  }
  return {std::move(of_users).unpadded(), std::move(of_items).unpadded()};
}

}  // namespace pyminer::recommend

#include "similarity/vectors.hpp"

#include <cmath>

namespace pyminer::similarity {
namespace {

// The sum of term(a[i], b[i]), in 16 interleaved parts.
template <class Real, class Term>
double sum_of(const double* a, const Real* b, int64_t n, Term term) {
  constexpr int kLanes = simd::kRegisterBytes / 8, kVectors = 16 / kLanes;
  typedef double Doubles __attribute__((vector_size(simd::kRegisterBytes)));
  typedef Real Reals __attribute__((vector_size(kLanes * sizeof(Real))));
  int64_t at = 0;
  double total = 0;
  if (n >= 16) {
    Doubles sums[kVectors] = {};
    for (; at + 16 <= n; at += 16) {
      for (int v = 0; v < kVectors; ++v) {
        const Doubles wide =
            __builtin_convertvector(load_unaligned<Reals>(b + at + v * kLanes), Doubles);
        sums[v] += term(load_unaligned<Doubles>(a + at + v * kLanes), wide);
      }
    }
    for (int half = kVectors / 2; half > 0; half /= 2) {
      for (int v = 0; v < half; ++v) sums[v] += sums[v + half];
    }
    double parts[kLanes];
    std::memcpy(parts, sums, sizeof parts);
#pragma GCC unroll 3
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) parts[lane] += parts[lane + half];
    }
    total = parts[0];
  }
  for (; at < n; ++at) total += term(a[at], double{b[at]});
  return total;
}

constexpr auto kProduct = [](auto a, auto b) { return a * b; };
constexpr auto kSquareOfSecond = [](auto, auto b) { return b * b; };
constexpr auto kSquaredGap = [](auto a, auto b) { return (a - b) * (a - b); };

template <class Real>
struct VectorIndex : Index {
  VectorIndex(Items vectors, const ProjectionOptions& options, Monitor& monitor)
      : Index(vectors),
        is_cosine(options.cell_size == 0),
        radius(options.radius),
        width(options.width) {
    const int64_t n = items.size();
    require_memory(options.bands, monitor);
    if (options.bands > 0) projector = Projector::make(options);
    if (is_cosine) squares.resize(n);
    Vector<uint32_t> keys(n * options.bands);
    const Vector<double> unused(width, 0);
    PerWorker<Projector::Scratch> scratch(monitor.n_threads());
    monitor.expect(n);
    parallel_for(monitor, n, 256, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t row = begin; is_cosine && row < end; ++row) {
        squares[row] = sum_of(unused.data(), vector(row), width, kSquareOfSecond);
      }
      if (projector) {
        projector->sign(reinterpret_cast<const char*>(vector(begin)), sizeof(Real), end - begin,
                        &keys[begin], n, scratch[worker]);
      }
      monitor.advance(end - begin);
    });
    build(keys, options.bands, monitor);
  }

  struct VectorMatcher : Matcher {
    explicit VectorMatcher(const VectorIndex& index) : index(index) {}

    bool aim(Item item) override {
      require(item.length == index.width, "a vector has the wrong width");
      const auto take = [&](auto values) { query.assign(values.begin(), values.end()); };
      item.value_size == 4 ? take(item.as<float>()) : take(item.as<double>());
      square = sum_of(query.data(), query.data(), index.width, kProduct);
      return !index.is_cosine || square > 0;
    }

    void add_probes(Vector<Probe>& probes) override {
      index.projector->add_probes(query, probes, scratch);
    }

    void add_matches(span<const int32_t> rows, Vector<Match>& matches) override {
      constexpr size_t kAhead = 6;
      const int64_t width = index.width;
      const bool is_scattered = !index.bands.empty();
      for (size_t at = 0; is_scattered && at < std::min(kAhead, rows.size()); ++at)
        index.prefetch(rows[at]);
      for (size_t at = 0; at < rows.size(); ++at) {
        if (is_scattered && at + kAhead < rows.size()) index.prefetch(rows[at + kAhead]);
        const Real* other = index.vector(rows[at]);
        const double distance = index.is_cosine
                                    ? cosine_distance(sum_of(query.data(), other, width, kProduct),
                                                      index.squares[rows[at]])
                                    : std::sqrt(sum_of(query.data(), other, width, kSquaredGap));
        if (distance <= index.radius) matches.push_back({distance, rows[at]});
      }
    }

    // One root of the product makes equal vectors come out at exactly 0.
    double cosine_distance(double product, double other_square) const {
      if (other_square == 0) return NAN;
      const double both = square * other_square;
      const double lengths =
          std::isnormal(both) ? std::sqrt(both) : std::sqrt(square) * std::sqrt(other_square);
      return std::clamp(1 - product / lengths, 0.0, 2.0);
    }

    const VectorIndex& index;
    Vector<double> query;
    double square = 0;
    Projector::Scratch scratch;
  };

  std::unique_ptr<Matcher> matcher() const override {
    return std::make_unique<VectorMatcher>(*this);
  }
  const Real* vector(int64_t row) const {
    return reinterpret_cast<const Real*>(items.values) + row * width;
  }
  // Out of line, the compiler would take it for a function without effect, and drop the call.
  [[gnu::always_inline]] void prefetch(int64_t row) const {
    constexpr int64_t kLine = 64 / sizeof(Real);
    for (int64_t at = 0; at < std::min(width, 16 * kLine); at += kLine)
      simd::prefetch(vector(row) + at);
    simd::prefetch(vector(row) + width - 1);
    if (is_cosine) simd::prefetch(&squares[row]);
  }

  const bool is_cosine;
  const double radius;
  const int64_t width;
  std::unique_ptr<Projector> projector;
  Vector<double> squares;
};

}  // namespace

std::unique_ptr<Index> vector_index(Items vectors, const ProjectionOptions& options,
                                    Monitor& monitor) {
  require(vectors.is_matrix(options.width), "a vector has the wrong width");
  if (vectors.value_size == 4) {
    return std::make_unique<VectorIndex<float>>(vectors, options, monitor);
  }
  return std::make_unique<VectorIndex<double>>(vectors, options, monitor);
}

template <class Real>
double largest_magnitude(span<const Real> values, span<Real> copy, Monitor& monitor) {
  require(copy.empty() || copy.size() == values.size(), "the copy has the wrong size");
  constexpr int64_t kGrain = 1 << 20, kCached = 1 << 12;
  Vector<Real> largest(count_chunks(values.size(), kCached));
  parallel_for(monitor, values.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    for (int64_t at = begin; at < end; at += kCached) {
      const span<const Real> part = values.subspan(at, std::min(kCached, end - at));
      largest[at / kCached] = largest_of(part);
      if (!copy.empty()) std::ranges::copy(part, copy.begin() + at);
    }
  });
  return largest_of<Real>(largest);
}

template double largest_magnitude(span<const float>, span<float>, Monitor&);
template double largest_magnitude(span<const double>, span<double>, Monitor&);

}  // namespace pyminer::similarity

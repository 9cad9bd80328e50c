#include "similarity/projections.hpp"

#include <cmath>

#include "common/random.hpp"

namespace pyminer::similarity {
namespace {

// The first rotations only spread a vector over all coordinates. Each later one gives projections.
constexpr int kWarmUp = 2;
// In fewer dimensions, the coordinates of a rotation are too far from normal and independent.
constexpr int64_t kFewestDimensions = 128;

template <class Real, class Word>
class HadamardProjector : public Projector {
  static constexpr int kLanes = simd::kRegisterBytes / sizeof(Real);
  typedef Real Reals __attribute__((vector_size(simd::kRegisterBytes), may_alias));
  typedef Word Words __attribute__((vector_size(simd::kRegisterBytes), may_alias));

 public:
  explicit HadamardProjector(const ProjectionOptions& options)
      : options_(options),
        size_(std::bit_ceil<uint64_t>(std::max(options.width, kFewestDimensions))),
        n_projections_(int64_t{options.bands} * options.rows) {
    Random random(options.seed);
    const Real scale = 1 / std::sqrt(double(size_));
    signs_.resize((kWarmUp + count_chunks(n_projections_, size_)) * size_);
    for (Real& sign : signs_) sign = random.next() & 1 ? scale : -scale;
    for (int64_t at = 0; at < n_projections_; ++at) {
      shifts_.push_back(random.uniform());
      factors_.push_back(uint32_t(random.next()) | 1);
    }
  }

  void sign(const char* vectors, int value_size, int64_t n, uint32_t* keys, int64_t stride,
            Scratch& scratch) const override {
    for (int64_t first = 0; first < n; first += kLanes) {
      const int n_lanes = std::min<int64_t>(kLanes, n - first);
      const auto [x, sums] = cleared(scratch);
      if (value_size == 4) {
        load(reinterpret_cast<const float*>(vectors) + first * options_.width, n_lanes, x);
      } else {
        load(reinterpret_cast<const double*>(vectors) + first * options_.width, n_lanes, x);
      }
      project(x, sums, [](int64_t, Real) {});
      for (int band = 0; band < options_.bands; ++band) {
        const Words key = key_of_sum(Words{sums[band]});
        uint32_t* out = keys + band * stride + first;
        if (sizeof(Word) == 4 && n_lanes == kLanes) {
          std::memcpy(out, &key, sizeof key);
        } else {
          for (int lane = 0; lane < n_lanes; ++lane) out[lane] = key[lane];
        }
      }
    }
  }

  void add_probes(span<const double> query, Vector<Probe>& probes,
                  Scratch& scratch) const override {
    const auto [x, sums] = cleared(scratch);
    load(query.data(), 1, x);
    const bool has_cells = options_.cell_size > 0;
    double deviation = options_.radius / options_.cell_size;
    if (!has_cells) {
      double square = 0;
      for (int64_t at = 0; at < options_.width; ++at) square += x[at][0] * x[at][0];
      const double cosine = 1 - options_.radius;
      deviation = std::sqrt(square / size_ * (1 - cosine * cosine)) / cosine;
    }
    scratch.margins.resize(n_projections_);
    project(x, sums, [&, scale = 1 / deviation](int64_t at, Real value) {
      const uint32_t factor = factors_[at];
      if (!has_cells) {
        scratch.margins[at] = {std::abs(value) * scale, INFINITY,
                               std::signbit(value) ? -factor : factor};
        return;
      }
      const Real shifted = value + shifts_[at],
                 off_centre = shifted - (shifted + kRounder - kRounder);
      const double off = std::abs(off_centre);
      scratch.margins[at] = {(0.5 - off) * scale, (0.5 + off) * scale,
                             off_centre > 0 ? factor : -factor};
    });
    scratch.sums.resize(options_.bands);
    for (int band = 0; band < options_.bands; ++band) scratch.sums[band] = sums[band][0];
    scratch.chooser.choose(scratch.sums, scratch.margins, options_.recall, probes);
  }

 private:
  // Adding this leaves a number's nearest integer in its lowest bits.
  static constexpr Real kRounder = sizeof(Real) == 4 ? 0x1.8p23 : 0x1.8p52;

  struct Room {
    Reals* x;
    Words* sums;
  };
  Room cleared(Scratch& scratch) const {
    scratch.vectors.resize((size_ + options_.bands) * simd::kRegisterBytes);
    std::memset(scratch.vectors.data(), 0, scratch.vectors.size());
    Reals* x = reinterpret_cast<Reals*>(scratch.vectors.data());
    return {x, reinterpret_cast<Words*>(x + size_)};
  }

  template <class Value>
  void load(const Value* vectors, int n_lanes, Reals* x) const {
    const int64_t width = options_.width;
    Real* cells = reinterpret_cast<Real*>(x);
    for (int lane = 0; lane < n_lanes; ++lane, vectors += width) {
      // Scaled so that a cell has the size 1, or that float32 can hold the direction.
      double scale = options_.cell_size > 0 ? std::sqrt(double(size_)) / options_.cell_size : 0;
      if (scale == 0) scale = 1 / std::max<double>(largest_of(span(vectors, width)), 1e-300);
      for (int64_t at = 0; at < width; ++at) cells[at * kLanes + lane] = vectors[at] * scale;
    }
  }

  // Also calls see(number, value) for each projection of the first lane.
  template <class See>
  void project(Reals* x, Words* sums, See see) const {
    const Real* signs = signs_.data();
    for (int round = 0; round < kWarmUp; ++round, signs += size_) rotate(x, signs);
    const int bands = options_.bands;
    const bool has_cells = options_.cell_size > 0;
    // Bands take turns, so that the rows of one band come from different rotations.
    int band = 0;
    for (int64_t first = 0; first < n_projections_; first += size_, signs += size_) {
      rotate(x, signs);
      const Real* shifts = &shifts_[first];
      const Word* factors = &factors_[first];
      for (int64_t at = 0, n = std::min(size_, n_projections_ - first); at < n; ++at) {
        const Words cell = has_cells ? Words(x[at] + shifts[at] + kRounder)
                                     : Words(x[at]) >> (8 * sizeof(Word) - 1);
        sums[band] += cell * factors[at];
        see(first + at, x[at][0]);
        if (++band == bands) band = 0;
      }
    }
  }

  void rotate(Reals* x, const Real* signs) const {
    const int64_t size = size_;
    for (int64_t at = 0; at < size; at += 16) butterflies<16, true>(x + at, 1, signs + at);
    for (int64_t step = 16; step < size;) {
      const int64_t radix = size >= 8 * step ? 8 : 2;
      for (int64_t block = 0; block < size; block += radix * step) {
        for (int64_t at = block; at < block + step; ++at) {
          radix == 8 ? butterflies<8>(x + at, step) : butterflies<2>(x + at, step);
        }
      }
      step *= radix;
    }
  }

  template <int kRadix, bool kSigned = false>
  static void butterflies(Reals* x, int64_t step, const Real* signs = nullptr) {
    constexpr int kLevels = std::countr_zero(unsigned{kRadix});
    Reals v[kRadix];
#pragma GCC unroll 16
    for (int at = 0; at < kRadix; ++at) v[at] = kSigned ? x[at * step] * signs[at] : x[at * step];
#pragma GCC unroll 4
    for (int level = 0; level < kLevels; ++level) {
#pragma GCC unroll 16
      for (int at = 0; at < kRadix; ++at) {
        if (at >> level & 1) continue;
        const Reals low = v[at], high = v[at | 1 << level];
        v[at] = low + high;
        v[at | 1 << level] = low - high;
      }
    }
#pragma GCC unroll 16
    for (int at = 0; at < kRadix; ++at) x[at * step] = v[at];
  }

  const ProjectionOptions options_;
  const int64_t size_, n_projections_;
  Vector<Real> signs_, shifts_;
  Vector<Word> factors_;
};

}  // namespace

std::unique_ptr<Projector> Projector::make(const ProjectionOptions& options) {
  require(options.bands > 0 && options.rows > 0 && int64_t{options.bands} * options.rows <= 1 << 16,
          "a signature has 1 to 65,536 hashes");
  if (options.is_precise) return std::make_unique<HadamardProjector<double, uint64_t>>(options);
  return std::make_unique<HadamardProjector<float, uint32_t>>(options);
}

}  // namespace pyminer::similarity

#include "cluster/screen.hpp"

#include "cluster/tile.hpp"
#include "common/simd/fused_pairs.hpp"

namespace pyminer::cluster {
namespace {

constexpr int kHalf = Screen::kRows / 2;
constexpr float kUnit = 32767;
// Cover the rounding of single precision, and its underflow.
constexpr float kRounding = 2e-6f, kUnderflow = 1e-30f;

template <class T>
void encode_rows(const DenseView<T> x, int64_t begin, int64_t end, const double* origin,
                 int64_t n_words, int32_t* words, float* norms) {
  const int64_t last = x.n_columns - 4, n_repeated = -x.n_columns & 3;  // the last four overlap
  Four is_new;
  for (int lane = 0; lane < 4; ++lane) is_new[lane] = lane >= n_repeated;
  for (int64_t i = begin; i < end; ++i) {
    Four squares = (load_four(x[i].values + last) - load_four(origin + last)) * is_new;
    squares *= squares;
    for (int64_t j = 0; j < last; j += 4) {
      const Four offsets = load_four(x[i].values + j) - load_four(origin + j);
      squares += offsets * offsets;
    }
    norms[i] = std::sqrt((squares[0] + squares[2]) + (squares[1] + squares[3]));
  }
  for (int64_t i = begin; i < end; ++i) {
    const bool is_coded = norms[i] > 1e-25f && norms[i] < INFINITY;
    const float scale = is_coded ? kUnit / norms[i] : 0;
    words[(i + 1) * n_words - 1] = 0;
    char* code = reinterpret_cast<char*>(words + i * n_words);
    for (int64_t next = 0; next < x.n_columns; next += 4) {
      const int64_t j = std::min(next, last);
      // Adding this constant leaves the nearest integer in the low bits.
      const Four offsets = load_four(x[i].values + j) - load_four(origin + j);
      const auto rounded = __builtin_convertvector(offsets, Fixed<float, 4>) * scale + 0x1.8p23f;
      const auto halves = (Fixed<int16_t, 8>)rounded;
      simd::store_at(code + 2 * j, __builtin_shufflevector(halves, halves, 0, 2, 4, 6));
    }
  }
}

template <class Floats>
void store_widened(double* to, Floats values) {
  simd::store_at(to, __builtin_convertvector(values, Fixed<double, kHalf>));
}

// The part of a squared distance's lower bound that depends on the row alone.
template <class Floats>
Floats own_part(Floats norms) {
  return norms * norms * (1 - kRounding) - kUnderflow;
}

}  // namespace

Screen::Screen(const MatrixView& dense, Monitor& monitor)
    : n_columns_(shape_of(dense).n_columns),
      n_words_((n_columns_ + 1) / 2),
      origin_(n_columns_, 0),
      tiles_(monitor.n_threads()) {
  const float each = 0.505f * std::sqrt(float(n_columns_)) / kUnit;
  cosine_error_ = 2 * each + each * each + kRounding;
  visit_dense(dense, [&](const auto& x) {
    monitor.require_memory(4.0 * x.n_rows * (n_words_ + 10), "A 16-bit copy of the rows",
                           "Pass a file, which is read pass by pass, or raise memory_limit.");
    const int64_t n_sampled = std::min<int64_t>(x.n_rows, 509);
    for (int64_t i = 0; i < n_sampled; ++i) {
      add_scaled(x[i * x.n_rows / n_sampled], 1.0 / n_sampled, origin_.data());
    }
  });
  encode(dense, rows_, monitor);
}

void Screen::encode(const MatrixView& dense, Codes& codes, Monitor& monitor) const {
  const Shape shape = shape_of(dense);
  codes.norms.resize(shape.n_rows);
  codes.words.resize(shape.n_rows * n_words_ + kHalf);  // `load` reads whole registers
  steady_for(monitor, shape.n_rows, shape.rows_with(1 << 15), [&](auto begin, auto end, int) {
    visit_dense(dense, [&](const auto& x) {
      encode_rows(x, begin, end, origin_.data(), n_words_, codes.words.data(), codes.norms.data());
    });
  });
  int n_large = 0;
  for (const float norm : codes.norms) n_large |= !(norm < 1e18f);
  codes.fit = n_large == 0;
}

bool Screen::set_centers(span<const double> centers, Monitor& monitor) {
  const int64_t n_centers = std::ssize(centers) / n_columns_;
  encode(DenseView<double>{centers.data(), n_centers, n_columns_, n_columns_}, centers_, monitor);
  return rows_.fit && centers_.fit;
}

// Takes the first kRows rows, and repeats the last if there are fewer.
Screen::Tile Screen::load(span<const int64_t> rows, int worker) {
  Vector<Words>& words = tiles_[worker];
  const int64_t n_words = n_words_, last = std::ssize(rows) - 1;
  words.resize(2 * (n_words + kHalf));
  Words* const out = words.data();
  float norms[kRows];
  for (int half = 0; half < 2; ++half) {
    const int32_t* starts[kHalf];
    for (int lane = 0; lane < kHalf; ++lane) {
      const int64_t row = rows[std::min<int64_t>(half * kHalf + lane, last)];
      starts[lane] = &rows_.words[row * n_words];
      norms[half * kHalf + lane] = rows_.norms[row];
    }
    for (int64_t j = 0; j < n_words; j += kHalf) {
      Words square[kHalf];
#pragma GCC unroll 16
      for (int lane = 0; lane < kHalf; ++lane)
        square[lane] = simd::load_as<Words>(starts[lane] + j);
      simd::transpose(square);
#pragma GCC unroll 16
      for (int lane = 0; lane < kHalf; ++lane) out[2 * (j + lane) + half] = square[lane];
    }
  }
  const auto next = rows.subspan(std::min<size_t>(kRows, rows.size()));
  return {out,
          {simd::load_as<Floats>(norms), simd::load_as<Floats>(norms + kHalf)},
          next.first(std::min<size_t>(kRows, next.size()))};
}

// Calls visit(center, half of the tile, lower bounds on the squared distances less `own_part`).
template <int kAtOnce, class Visit>
[[gnu::always_inline]] inline void Screen::sweep(const Tile& tile, span<const int32_t> candidates,
                                                 Visit visit) const {
  const Words slack = Words{} + int32_t(cosine_error_ * kUnit * kUnit);
  const Floats scales[] = {tile.norms[0] * (2 / kUnit / kUnit),
                           tile.norms[1] * (2 / kUnit / kUnit)};
  const int64_t n_words = n_words_;
  size_t at = 0, n_fetched = kAtOnce == 4 ? 0 : kRows;
  const size_t n_steps = std::max<size_t>(candidates.size() / kAtOnce, 1),
               share = uint32_t(kRows + n_steps - 1) / uint32_t(n_steps);
  for (; at + kAtOnce <= candidates.size(); at += kAtOnce) {
    for (const size_t end = std::min(n_fetched + share, tile.next_rows.size()); n_fetched < end;
         ++n_fetched) {
      prefetch_bytes(&rows_.words[tile.next_rows[n_fetched] * n_words], 4 * n_words);
    }
    Words dots[kAtOnce][2];
    const int32_t* codes[kAtOnce];
#pragma GCC unroll 4
    for (int c = 0; c < kAtOnce; ++c) {
      dots[c][0] = dots[c][1] = slack;
      codes[c] = &centers_.words[candidates[at + c] * n_words];
    }
    const auto multiply = [&](auto add) __attribute__((always_inline)) {
      for (int64_t j = 0; j < n_words; ++j) {
        const Words first = tile.words[2 * j], second = tile.words[2 * j + 1];
#pragma GCC unroll 4
        for (int c = 0; c < kAtOnce; ++c) {
          const Words word = Words{} + codes[c][j];
          dots[c][0] = add(dots[c][0], first, word);
          dots[c][1] = add(dots[c][1], second, word);
        }
      }
    };
    if (simd::has_fused_pairs()) {
      multiply([](Words sums, Words a, Words b) { return simd::add_fused_pairs(sums, a, b); });
    } else {
      multiply([](Words sums, Words a, Words b) { return sums + simd::multiply_pairs(a, b); });
    }
#pragma GCC unroll 4
    for (int c = 0; c < kAtOnce; ++c) {
      const float norm = centers_.norms[candidates[at + c]], own = own_part(norm);
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        visit(candidates[at + c], half,
              own - __builtin_convertvector(dots[c][half], Floats) * (scales[half] * norm));
      }
    }
  }
  if constexpr (kAtOnce > 1) sweep<kAtOnce / 2>(tile, candidates.subspan(at), visit);
}

// Half the gap between a squared distance's bounds.
Screen::Floats Screen::error_of(Floats rows, Floats centers) const {
  return 2 * cosine_error_ * rows * centers + kRounding * (rows * rows + centers * centers) +
         2 * kUnderflow;
}

void Screen::nearest(span<const int64_t> rows, span<const int32_t> candidates, Matches& found,
                     int worker) {
  for (size_t start = 0; start < rows.size(); start += kRows) {
    const Tile tile = load(rows.subspan(start), worker);
    BestTwo<Floats> best[2];
    sweep(tile, candidates, [&](int32_t c, int half, Floats low) { best[half].offer(c, low); });
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      const size_t at = start + half * kHalf;
      simd::store_at(found.centers + at, best[half].center);
      const Floats norms = [&]<size_t... kLane>(std::index_sequence<kLane...>) {
        return Floats{centers_.norms[found.centers[at + kLane]]...};
      }(std::make_index_sequence<kHalf>{});
      const Floats own = own_part(tile.norms[half]);
      store_widened(found.upper + at,
                    own + best[half].first + 2 * error_of(tile.norms[half], norms));
      store_widened(found.lower + at, own + best[half].second);
    }
  }
}

void Screen::shortlist(span<const int64_t> rows, const double* limits,
                       span<const int32_t> candidates, Vector<int32_t>& kept, int worker) {
  const Tile tile = load(rows, worker);
  Floats highest[2] = {};
  for (size_t at = 0; at < rows.size(); ++at) highest[at / kHalf][at % kHalf] = limits[at];
  const Floats own[] = {own_part(tile.norms[0]), own_part(tile.norms[1])};
  kept.clear();
  sweep(tile, candidates, [&](int32_t c, int half, Floats low) {
    const auto is_near = simd::Register<uint32_t>(own[half] + low <= highest[half]);
    if (simd::bits_below(simd::Register<uint32_t>{}, is_near) &&
        (kept.empty() || kept.back() != c)) {
      kept.push_back(c);
    }
  });
}

bool Screen::estimate(int64_t begin, int64_t end, span<const int32_t> centers, double* out,
                      int worker) {
  int64_t numbers[kBlockRows];
  const span<int64_t> rows(numbers, end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  Words any_unsure = {};
  for (size_t start = 0; start < rows.size(); start += kRows) {
    const Tile tile = load(rows.subspan(start), worker);
    sweep(tile, centers, [&](int32_t c, int half, Floats low) {
      const Floats error = error_of(tile.norms[half], centers_.norms[c] - Floats{});
      const Floats middle = own_part(tile.norms[half]) + low + error;
      const Words is_unsure = middle < 9 * error;
      any_unsure |= is_unsure;
      store_widened(out + c * kBlockRows + start + half * kHalf, is_unsure ? Floats{} - 1 : middle);
    });
  }
  return simd::bits_below(simd::Register<uint32_t>{}, simd::Register<uint32_t>(any_unsure)) != 0;
}

}  // namespace pyminer::cluster

#include <optional>

#include "cluster/screen.hpp"
#include "cluster/tile.hpp"

namespace pyminer::cluster {
namespace {

template <class T>
class DenseSpace final : public Space {
 public:
  DenseSpace(const DenseView<T>& x, double n_scans, Monitor& monitor)
      : Space(shape_of(x)), x_(x), width_(x.n_columns), scratch_(monitor.n_threads()) {
    const bool pays = n_scans >= 24 && x.n_rows >= 64;
    if (pays && width_ >= Screen::kFewestColumns && width_ <= 1 << 16) screen_.emplace(x, monitor);
    pair_cycles = 0.2 + width_ / (screen_ ? 64.0 : 8.0);
  }

  void set_centers(span<const double> centers, Monitor& monitor) override {
    centers_ = centers.data();
    all_ = numbers_below(count_centers(centers, width_));
    is_screened_ = screen_ && screen_->set_centers(centers, monitor);
  }

  void nearest(span<const int64_t> rows, span<const int32_t> candidates, Matches& found,
               int worker) override {
    if (!is_screened_) return scan(rows, candidates, found, worker);
    screen_->nearest(rows, candidates, found, worker);
    size_t places[Screen::kRows], n_open = 0;
    for (size_t at = 0; at < rows.size(); ++at) {
      if (found.upper[at] < found.lower[at]) continue;
      places[n_open++] = at;
      if (n_open == Screen::kRows) {
        decide(rows, {places, std::exchange(n_open, 0)}, candidates, found, worker);
      }
    }
    if (n_open > 0) decide(rows, {places, n_open}, candidates, found, worker);
  }

  void estimate(int64_t begin, int64_t end, double* out, int worker) override {
    if (is_screened_) {
      if (screen_->estimate(begin, end, all_, out, worker)) fill_gaps(begin, end, out);
      return;
    }
    Doubles* const tile = tile_of(worker);
    for (int64_t top = begin; top < end; top += kTileRows) {
      load_tile(x_, [&](int lane) { return std::min(top + lane, end - 1); }, tile);
      sweep_tile(tile, width_, centers_, all_, [&](int32_t c, Doubles squares) {
        *reinterpret_cast<Doubles*>(out + c * kBlockRows + (top - begin)) = squares;
      });
    }
  }

  double squared_distance_to(int64_t row, int32_t center) const override {
    return squared_distance(x_[row], centers_ + center * width_);
  }

  void apply(span<const Change> changes) const override {
    const int64_t width = width_;
    for (size_t at = 0; at < changes.size(); ++at) {
      if (width_ > 4) x_[changes[std::min(at + 8, changes.size() - 1)].row].prefetch();
      const auto row = x_[changes[at].row];
      ClusterSums& sums = *changes[at].sums;
      if (sums.count == 0) std::copy_n(row.values, width_, sums.anchor);
      const double weight = changes[at].weight, *anchor = sums.anchor;
      double *const offsets = sums.offsets, rest = 0;
      Four squares = {};
      int64_t j = 0;
      for (; j + 4 <= width; j += 4) {
        const Four offset = load_four(row.values + j) - load_four(anchor + j);
        simd::store_at(offsets + j, load_four(offsets + j) + weight * offset);
        squares += offset * offset;
      }
      for (; j < width; ++j) {
        const double offset = row.values[j] - anchor[j];
        offsets[j] += weight * offset;
        rest += offset * offset;
        asm("" : "+r"(j));  // too short to vectorise
      }
      sums.note(weight, (squares[0] + squares[2]) + (squares[1] + squares[3]) + rest);
    }
  }

  void copy_row(int64_t row, double* out) const override {
    std::copy_n(x_[row].values, width_, out);
  }

 private:
  struct Scratch {
    Vector<Doubles> tile;
    Vector<int32_t> shortlist;
  };

  Doubles* tile_of(int worker) {
    scratch_[worker].tile.resize(width_);
    return scratch_[worker].tile.data();
  }

  void scan(span<const int64_t> rows, span<const int32_t> candidates, Matches& found, int worker) {
    Doubles* const tile = tile_of(worker);
    for (size_t top = 0; top < rows.size(); top += kTileRows) {
      load_tile(x_, [&](int lane) { return rows[std::min(top + lane, rows.size() - 1)]; }, tile);
      BestTwo<Doubles> best;
      sweep_tile(tile, width_, centers_, candidates,
                 [&](int32_t c, Doubles squares) { best.offer(c, squares); });
      simd::store_at(found.centers + top,
                     __builtin_convertvector(best.center, simd::NumbersOfDoubles));
      simd::store_at(found.upper + top, best.first);
      simd::store_at(found.lower + top, best.second);
    }
  }

  // Settles the rows at these places, which the screen left open.
  void decide(span<const int64_t> rows, span<const size_t> places, span<const int32_t> candidates,
              Matches& found, int worker) {
    int64_t numbers[Screen::kRows];
    double limits[Screen::kRows];
    const span<const int64_t> open(numbers, places.size());
    const bool is_shortened = candidates.size() > 32 && places.size() > 2;
    for (size_t at = 0; at < places.size(); ++at) {
      numbers[at] = rows[places[at]];
      limits[at] = is_shortened ? found.upper[places[at]] : INFINITY;
    }
    if (is_shortened) {
      screen_->shortlist(open, limits, candidates, scratch_[worker].shortlist, worker);
      candidates = scratch_[worker].shortlist;
    }
    Matches exact;
    scan(open, candidates, exact, worker);
    for (size_t at = 0; at < places.size(); ++at) {
      found.centers[places[at]] = exact.centers[at];
      found.upper[places[at]] = exact.upper[at];
      found.lower[places[at]] = std::min(exact.lower[at], limits[at]);
    }
  }

  void fill_gaps(int64_t begin, int64_t end, double* out) const {
    for (const int32_t c : all_) {
      double* const squares = out + c * kBlockRows;
      int64_t n_gaps = 0;
      for (int64_t at = 0; at < end - begin; ++at) n_gaps += squares[at] < 0;
      for (int64_t at = 0; n_gaps > 0; ++at) {
        if (squares[at] >= 0) continue;
        squares[at] = squared_distance_to(begin + at, c);
        --n_gaps;
      }
    }
  }

  const DenseView<T> x_;
  const int64_t width_;
  PerWorker<Scratch> scratch_;
  std::optional<Screen> screen_;
  bool is_screened_ = false;
  const double* centers_ = nullptr;
  Vector<int32_t> all_;
};

}  // namespace

std::unique_ptr<Space> make_space(const MatrixView& matrix, double n_scans, Monitor& monitor) {
  if (const auto* x = std::get_if<DenseView<float>>(&matrix)) {
    return std::make_unique<DenseSpace<float>>(*x, n_scans, monitor);
  }
  if (const auto* x = std::get_if<DenseView<double>>(&matrix)) {
    return std::make_unique<DenseSpace<double>>(*x, n_scans, monitor);
  }
  return make_sparse_space(matrix, monitor);
}

}  // namespace pyminer::cluster

// Finds most nearest centers from 16-bit copies of the rows, several times faster than doubles do.
//
// Rows and centers, less the rows' mean, are stored as a norm and a direction rounded to integers.
// That fixes each cosine to within sqrt(columns) / 32767, which bounds each distance from both
// sides. Where the bounds of the two nearest centers overlap, the caller must decide in double
// precision. The arithmetic is the same on every instruction set.
#pragma once

#include "cluster/space.hpp"
#include "common/simd/tiles.hpp"

namespace pyminer::cluster {

class Screen {
 public:
  static constexpr int kRows = 2 * simd::kLanes<float>;  // that are screened together
  static constexpr int64_t kFewestColumns = 8;

  Screen(const MatrixView& dense, Monitor& monitor);

  // Returns false if the rows or the centers are too large for single precision.
  bool set_centers(span<const double> centers, Monitor& monitor);
  // As Space::nearest, but a center is certain only where upper < lower.
  void nearest(span<const int64_t> rows, span<const int32_t> candidates, Matches& found,
               int worker);
  // The candidates whose squared distance to one of kRows rows, or fewer, may be within its limit.
  void shortlist(span<const int64_t> rows, const double* limits, span<const int32_t> candidates,
                 Vector<int32_t>& kept, int worker);
  // As Space::estimate, but negative where the error may be too large. Returns whether any is.
  bool estimate(int64_t begin, int64_t end, span<const int32_t> centers, double* out, int worker);

 private:
  using Words = simd::Register<int32_t>;
  using Floats = simd::Register<float>;
  struct Codes {
    Vector<int32_t> words;
    Vector<float> norms;
    bool fit = true;
  };
  struct Tile {
    const Words* words;
    Floats norms[2];
    span<const int64_t> next_rows;  // to fetch meanwhile
  };

  void encode(const MatrixView& dense, Codes& codes, Monitor& monitor) const;
  Tile load(span<const int64_t> rows, int worker);
  template <int kAtOnce = 4, class Visit>
  void sweep(const Tile& tile, span<const int32_t> candidates, Visit visit) const;
  Floats error_of(Floats row_norms, Floats center_norms) const;

  int64_t n_columns_, n_words_;
  float cosine_error_;
  Vector<double> origin_;
  Codes rows_, centers_;
  PerWorker<Vector<Words>> tiles_;
};

}  // namespace pyminer::cluster

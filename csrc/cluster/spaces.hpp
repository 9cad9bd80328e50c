// Items with distances between them: vectors, sparse rows, sets, strings, or a given matrix.
//
// Distances are the same on every instruction set, since ties decide the shape of a hierarchy.
#pragma once

#include "common/matrix.hpp"

namespace pyminer::hierarchy {

enum class Metric { kEuclidean, kCosine, kJaccard, kPrecomputed };

class Space {
 public:
  explicit Space(int64_t size);
  virtual ~Space() = default;

  // Writes the distances from an item to some others, which ascend.
  virtual void measure(int32_t item, span<const int32_t> others, double* out, int worker) = 0;
  // The same, but a distance that is not below its bound may come out as that bound.
  virtual void measure_below(int32_t item, span<const int32_t> others, const double* /*bounds*/,
                             double* out, int worker) {
    measure(item, others, out, worker);
  }
  // Row i - begin of `out` gets the distances from item i to the items before it, for i in
  // [begin, end). The rest of a row, up to `end` rounded up to 32, may be overwritten.
  virtual void fill(int64_t begin, int64_t end, double* out, int64_t stride, int worker);

  const int64_t size;
  double unit = 1;            // what a distance of 1 stands for
  int64_t grain = INT32_MAX;  // how many distances from one item are worth a task of their own

 private:
  Vector<int32_t> items_;
};

// These refer to their arguments. Sparse rows must have ascending columns, and for kJaccard they
// are the sets. A precomputed matrix is square, or one row in SciPy's condensed form.
std::unique_ptr<Space> space_of_rows(const MatrixView& matrix, Metric metric, Monitor& monitor);
std::unique_ptr<Space> space_of_strings(RaggedView<int32_t> strings, Monitor& monitor);

}  // namespace pyminer::hierarchy

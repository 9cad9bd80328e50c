// Band keys for vectors, from random projections: their signs (hyperplanes, for the cosine), or the
// cells of a randomly shifted grid that they fall in (for the Euclidean distance).
//
// The projections are the coordinates after random rotations. Each rotation flips random signs and
// applies the Walsh-Hadamard transform, so a projection costs O(log d) and not O(d). One vector
// lane serves one item, which keeps the results equal on every instruction set.
#pragma once

#include "common/hash.hpp"
#include "similarity/probing.hpp"

namespace pyminer::similarity {

// The largest magnitude, or NaN if there is one. As integers, the comparisons vectorise.
template <class Real>
Real largest_of(span<const Real> values) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  Bits largest = 0;
  for (const Real& value : values) largest = std::max(largest, load_unaligned<Bits>(&value) << 1);
  return std::bit_cast<Real>(largest >> 1);
}

struct ProjectionOptions {
  int64_t width;
  int bands, rows;
  double cell_size;  // 0 for hyperplanes
  bool is_precise;   // whether float32 would blur the cells
  uint64_t seed;
  double radius;
  double recall;  // 0 looks up only the query's own key in each band
};

class Projector {
 public:
  struct Scratch {
    Vector<char> vectors;
    Vector<uint32_t> sums;
    Vector<Margin> margins;
    ProbeChooser chooser;
  };

  static std::unique_ptr<Projector> make(const ProjectionOptions& options);
  virtual ~Projector() = default;

  // Writes the key of vector i in band b to keys[b * stride + i], for rows of float or double.
  virtual void sign(const char* vectors, int value_size, int64_t n, uint32_t* keys, int64_t stride,
                    Scratch& scratch) const = 0;
  virtual void add_probes(span<const double> query, Vector<Probe>& probes,
                          Scratch& scratch) const = 0;
};

}  // namespace pyminer::similarity

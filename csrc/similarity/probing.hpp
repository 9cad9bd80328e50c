// Chooses the keys that a query vector looks up, so that few bands reach a high recall.
//
// Given the query, each projection of a neighbour at the radius lands in the query's cell, or in
// the nearest other one, with chances that are known and independent. Keys are taken in descending
// order of their chance, until the chance that all of them miss is at most 1 - recall.
#pragma once

#include "similarity/index.hpp"

namespace pyminer::similarity {

// A band's key is this function of a sum over its cells. It serves vectors of sums as well.
template <class Word>
Word key_of_sum(Word sum) {
  sum &= UINT32_MAX;
  sum = (sum ^ sum >> 16) * 0x85ebca6b & UINT32_MAX;
  return sum ^ sum >> 15;
}

// Where a query lies in one projection. Distances are in standard deviations of a neighbour's.
struct Margin {
  double near, far;  // to the edges of its cell
  uint32_t change;   // to the band's sum, on crossing the near edge
};

class ProbeChooser {
 public:
  // `margins` is rows x bands. Each band's own key is always taken.
  void choose(span<const uint32_t> sums, span<const Margin> margins, double recall,
              Vector<Probe>& probes);

 private:
  struct Flip {
    double odds;
    uint32_t change;
  };
  // A set of flips, whose last is flips_[flip]. `chance` and `sum` leave that one out.
  struct Choice {
    double priority, chance;
    uint32_t sum;
    int32_t flip;
  };

  Vector<Flip> flips_;  // bands x rows, the likeliest first
  Vector<Choice> heap_;
  Vector<double> misses_;
};

}  // namespace pyminer::similarity

// Facility location: the sum over points of weight * the similarity to the closest chosen
// candidate, or 0 if that is more.
//
// Similarities are computed when a gain needs them. The points that a candidate would serve better
// only get fewer, so once they fit into its share of a fixed cache they are kept, and later gains
// read just those. Weighted similarities are rounded to a grid on which every sum is exact, so a
// gain is the same from either path, in any order, and on any instruction set. The first steps can
// need nearly all gains and can keep few points, so they use each symmetric similarity for both its
// ends.
#pragma once

#include <memory>

#include "submodular/objective.hpp"

namespace pyminer::submodular {

// Takes the similarities of one candidate, each point at most once.
class Tally {
 public:
  struct Served {
    Vector<int32_t> points;
    Vector<double> rewards;
  };
  struct Points {
    span<const double> weights, best;
    double highest, grid_maker;
  };

  // It keeps up to `capacity` points; -1 keeps none.
  void start(const Points& points, int64_t capacity);
  // After `start`: the points from `first` on are candidates too, and `point` adds to their gains.
  void mirror(int32_t point, int64_t first, span<double> gains);
  // For the points from `first` on.
  void take_range(int64_t first, span<const double> similarities);
  void take(int32_t point, double similarity);

  double gain() const { return gain_; }
  // Copies out the points that would be served better, unless there were too many.
  bool copy_to(Served& served) const;

 private:
  Points points_;
  Served served_;
  int64_t size_, capacity_;
  double gain_;
  int32_t own_point_;
  int64_t first_mirrored_;
  span<double> mirrored_gains_;
};

class Similarities {
 public:
  Similarities(int64_t n_candidates, int64_t n_points, double highest)
      : n_candidates(n_candidates), n_points(n_points), highest(highest) {}
  virtual ~Similarities() = default;

  // Gives each candidate's similarities to its tally. It may leave out those of 0 or less.
  // `scratch` is the calling thread's own, and starts empty.
  virtual void scan(Candidates candidates, span<Tally> tallies, Vector<double>& scratch,
                    Monitor& monitor) const = 0;

  // Where candidates and points are the same and similarity is symmetric, this can be true. Then
  // scan_from is like scan, for the points from a multiple of kBlock on.
  static constexpr int64_t kBlock = 64;
  virtual bool can_mirror() const { return false; }
  virtual void scan_from(int64_t, Candidates, span<Tally>, Vector<double>&, Monitor&) const {}

  const int64_t n_candidates, n_points;
  const double highest;  // a similarity above it is a rounding error
};

std::unique_ptr<Objective> facility_location(std::unique_ptr<Similarities> similarities,
                                             span<const double> weights, Monitor& monitor);

}  // namespace pyminer::submodular

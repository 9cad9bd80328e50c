#include "cluster/matrix_linkage.hpp"

#include <chrono>
#include <cmath>
#include <string>

#include "common/parallel.hpp"
#include "common/simd/registers.hpp"

namespace pyminer::hierarchy {
namespace {

using namespace simd::registers;
using Doubles = simd::Register<double>;
constexpr int kLanes = simd::kLanes<double>;

// Shares out steps of some microseconds. Where other programs hold the cores, waiting for a thread
// takes far longer than a step, and the next hundred then run on this one alone.
class Pace {
 public:
  explicit Pace(Monitor& monitor) : monitor_(monitor) {}

  int64_t count_parts(int64_t n, int64_t grain) {
    return --n_alone_ > 0 ? 1 : std::clamp<int64_t>(n / grain, 1, monitor_.n_threads());
  }

  template <class Body>
  void run(int64_t n_parts, Body body) {
    if (n_parts == 1) return body(0, 1, 0);
    const auto start = std::chrono::steady_clock::now();
    auto own_end = start;
    parallel_for(monitor_, n_parts, 1, [&](int64_t part, int64_t next, int worker) {
      body(part, next, worker);
      if (worker == 0) own_end = std::chrono::steady_clock::now();
    });
    const auto waited = std::chrono::steady_clock::now() - own_end;
    if (waited > std::chrono::milliseconds(1) + (own_end - start)) n_alone_ = 100;
  }

 private:
  Monitor& monitor_;
  int64_t n_alone_ = 0;
};

Vector<Merge> span_tree(Space& space, Monitor& monitor) {
  Vector<int32_t> outside(space.size - 1), nearest(outside.size(), 0);
  std::iota(outside.begin(), outside.end(), 1);
  Vector<double> least(outside.size(), kFar), distances(outside.size());
  Vector<Merge> merges;
  Pace pace(monitor);
  for (int32_t newest = 0; !outside.empty(); monitor.advance(outside.size())) {
    const int64_t n = outside.size();
    monitor.checkpoint();
    const int64_t n_parts = pace.count_parts(n, space.grain);
    pace.run(n_parts, [&](int64_t part, int64_t, int worker) {
      const int64_t begin = n * part / n_parts, end = n * (part + 1) / n_parts;
      space.measure_below(newest, span(outside).subspan(begin, end - begin), &least[begin],
                          &distances[begin], worker);
    });
    int64_t lowest = INT64_MAX;  // distances order as their bits do, and integers vectorise
    const int32_t source = newest;
    int32_t* const sources = nearest.data();
    double* const bests = least.data();
    const double* const found = distances.data();
    for (int64_t at = 0; at < n; ++at) {
      const int64_t own = std::bit_cast<int64_t>(found[at] + 0.0),
                    best = std::bit_cast<int64_t>(bests[at]);
      sources[at] = own < best ? source : sources[at];
      bests[at] = std::bit_cast<double>(std::min(own, best));
      lowest = std::min(lowest, std::min(own, best));
    }
    const int64_t at = std::ranges::find(least, std::bit_cast<double>(lowest)) - least.begin();
    merges.push_back({nearest[at], newest = outside[at], std::bit_cast<double>(lowest)});
    outside.erase(outside.begin() + at);
    nearest.erase(nearest.begin() + at);
    least.erase(least.begin() + at);
  }
  return merges;
}

class Triangle {
 public:
  Triangle(Space& space, bool squared, Monitor& monitor)
      : monitor_(monitor), n_(space.size), rows_(n_), minima_(n_), alive_(n_) {
    const int64_t n_blocks = count_chunks(n_, kBlock);
    const auto start_of = [](int64_t block) {
      return kBlock * block * (kBlock * (block + 1) / 2 + 8);
    };
    monitor.require_memory(
        8.0 * start_of(n_blocks), "The distances between " + std::to_string(n_) + " rows",
        "Use single linkage, or ward or centroid on dense rows, which keep no distances; cluster a "
        "sample; or raise memory_limit.");
    values_.resize(start_of(n_blocks));
    hidden_.assign(n_blocks * kBlock, 0);
    floors_.assign(n_blocks, 0);
    std::iota(alive_.begin(), alive_.end(), 0);
    parallel_for(monitor, n_blocks, n_ < 256 ? n_blocks : 1,
                 [&](int64_t from, int64_t to, int worker) {
                   for (int64_t block = n_blocks - to; block < n_blocks - from; ++block) {
                     // The odd cache line keeps a column out of a single set of the cache.
                     const int64_t begin = block * kBlock, end = std::min(begin + kBlock, n_);
                     const int64_t stride = begin + kBlock + 8;
                     double* row = &values_[start_of(block)];
                     space.fill(begin, end, row, stride, worker);
                     for (int64_t item = begin; item < end; ++item, row += stride) {
                       if (squared)
                         std::transform(row, row + item, row, [](double x) { return x * x; });
                       std::fill(row + item, row + stride, kFar);
                       rows_[item] = row;
                       scan(item);
                       monitor.advance(item / 2);
                     }
                   }
                 });
  }

  // Combine gives the distance of a third cluster from the union: (to a, to b, its size).
  template <class MakeCombine>
  Vector<Merge> merge_all(MakeCombine make_combine) {
    Vector<Merge> merges;
    Vector<double> sizes(n_, 1);
    Pace pace(monitor_);
    while (alive_.size() > 1) {
      const Merge merge = merges.emplace_back(closest_pair());
      const int32_t a = merge.left, b = merge.right;
      const auto combine = make_combine(sizes[a], sizes[b], merge.height);
      sizes[b] += sizes[a];
      const int64_t first = hide(a), n_later = alive_.size() - first;
      // A column costs a cache miss a row, and each core can wait for only so many at a time.
      const int64_t n_parts = pace.count_parts(n_later, 600);
      const auto start_of = [&](int64_t part) -> int64_t {  // parts share no block
        if (part == 0 || part == n_parts) return first + (part ? n_later : 0);
        return std::max(first, position(alive_[first + n_later * part / n_parts] & -kBlock));
      };
      pace.run(n_parts, [&](int64_t part, int64_t, int) {
        double *const from = rows_[a], *const to = rows_[b];
        for (int64_t k = a * part / n_parts, end = a * (part + 1) / n_parts; k < end; ++k) {
          to[k] = combine(from[k], to[k], sizes[k]);
        }
        combine_columns(start_of(part), start_of(part + 1), a, b, sizes.data(), combine);
      });
      scan(b);
    }
    return merges;
  }

  // The distances stay as they are, and the rows that are alive are those of the clustroids.
  Vector<Merge> merge_clustroids(Vector<int64_t>& clustroids) {
    Vector<Merge> merges;
    Vector<double> sums(n_, 0);
    std::vector<Vector<int32_t>> members(n_);
    for (int32_t item = 0; item < n_; ++item) members[item] = {item};
    while (alive_.size() > 1) {
      const auto [a, b, height] = merges.emplace_back(closest_pair());
      add_to_earlier(members[a], members[b], sums);
      add_to_earlier(members[b], members[a], sums);
      Vector<int32_t> both(members[a].size() + members[b].size());
      std::ranges::merge(members[a], members[b], both.begin());
      // Sums that differ by rounding alone are a tie.
      const auto sum_of = [&](int32_t item) { return sums[item]; };
      const double least = sum_of(std::ranges::min(both, {}, sum_of)) * (1 + 1e-12);
      const int32_t centre =
          *std::ranges::find_if(both, [&](int32_t m) { return sums[m] <= least; });
      members[a] = Vector<int32_t>();
      members[b] = Vector<int32_t>();
      members[centre] = std::move(both);
      clustroids.push_back(centre);
      for (const int32_t old : {a, b}) {
        if (old == centre) continue;
        for (size_t at = hide(old); at < alive_.size(); ++at) forget(alive_[at], old, old);
      }
      if (centre == a || centre == b) continue;
      hidden_[centre] = 0;
      scan(centre);
      const auto added = alive_.insert(alive_.begin() + position(centre), centre);
      for (const int32_t k : span(added + 1, alive_.end())) offer(k, centre, rows_[k][centre]);
    }
    return merges;
  }

 private:
  static constexpr int64_t kBlock = 32, kAhead = 32;

  // No entry of the row is below `least`, and none but that of `column` is below `rest`. A column
  // of -1 is unknown.
  struct Minimum {
    double least, rest;
    int32_t column;
  };

  void scan(int32_t item) {
    const double* row = rows_[item];
    Doubles least[2] = {repeat(kFar), repeat(kFar)}, rest[2] = {least[0], least[0]}, where[2] = {};
    for (int32_t first = 0; first < item; first += 2 * kLanes) {
      for (int half = 0; half < 2; ++half) {
        const int32_t at = first + half * kLanes;
        const Doubles values = larger(load(row + at), load(&hidden_[at]));
        where[half] = values < least[half] ? repeat<double>(at) : where[half];
        rest[half] = smaller(rest[half], larger(values, least[half]));
        least[half] = smaller(values, least[half]);
      }
    }
    Minimum found{kFar, kFar, -1};
    for (int half = 0; half < 2; ++half) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const double value = least[half][lane];
        const int32_t column = where[half][lane] + lane;
        const bool wins =
            (value < found.least) | ((value == found.least) & (column < found.column));
        found.rest = smaller(smaller(found.rest, rest[half][lane]), larger(value, found.least));
        found.column = wins ? column : found.column;
        found.least = smaller(value, found.least);
      }
    }
    minima_[item] = found;
    floors_[item / kBlock] = smaller(floors_[item / kBlock], found.least);
  }

  template <class Combine>
  void combine_columns(int64_t begin, int64_t end, int32_t a, int32_t b, const double* sizes,
                       Combine combine) {
    const int32_t* const alive = alive_.data();
    double *const *const rows = rows_.data(), *const to = rows[b];
    for (int64_t at = begin - kAhead; at < end; ++at) {
      if (at + kAhead < end) {
        const int32_t k = alive[at + kAhead];
        simd::prefetch(rows[k] + a);
        if (k > b) simd::prefetch(rows[k] + b);
      }
      if (at < begin || alive[at] == b) continue;
      const int32_t k = alive[at];
      double* const row = rows[k];
      forget(k, a, b);
      if (k < b) {
        to[k] = combine(row[a], to[k], sizes[k]);
      } else {
        offer(k, b, row[b] = combine(row[a], row[b], sizes[k]));
      }
    }
  }

  void forget(int32_t item, int32_t a, int32_t b) {
    Minimum& minimum = minima_[item];
    if (minimum.column == a || minimum.column == b) minimum = {minimum.rest, minimum.rest, -1};
  }

  void offer(int32_t item, int32_t column, double value) {
    Minimum& minimum = minima_[item];
    if (value > minimum.rest) return;
    if (value > minimum.least) return void(minimum.rest = value);
    minimum = {value, minimum.least, column};
    floors_[item / kBlock] = smaller(floors_[item / kBlock], value);
  }

  // Ties go to the last row. A cluster that grows then soon leaves the rows of all others.
  Merge closest_pair() {
    monitor_.checkpoint();
    monitor_.advance(alive_.size() / 2);
    for (;;) {
      int64_t block = 0;
      for (int64_t at = 1; at < std::ssize(floors_); ++at) {
        if (floors_[at] <= floors_[block]) block = at;
      }
      int32_t item = block * kBlock;
      for (int64_t at = item, end = std::min(at + kBlock, n_); at < end; ++at) {
        if (minima_[at].least <= minima_[item].least) item = at;
      }
      const Minimum minimum = minima_[item];
      require(floors_[block] < kFar, "a distance overflows: scale X down");
      if (minimum.least > floors_[block]) {
        floors_[block] = minimum.least;
      } else if (minimum.column < 0) {
        monitor_.checkpoint();
        scan(item);
      } else {
        return {minimum.column, item, minimum.least};
      }
    }
  }

  int64_t position(int32_t item) const {
    return std::ranges::lower_bound(alive_, item) - alive_.begin();
  }

  // Returns the position that the item had.
  int64_t hide(int32_t item) {
    hidden_[item] = kFar;
    minima_[item] = {kFar, kFar, -1};
    return alive_.erase(alive_.begin() + position(item)) - alive_.begin();
  }

  // Adds the distance of each pair whose later item is one of `items` to the sums of both.
  void add_to_earlier(span<const int32_t> items, span<const int32_t> others, span<double> sums) {
    for (size_t at = 0, n_earlier = 0; at < items.size(); ++at) {
      const int32_t item = items[at];
      if (at + kAhead < items.size() && others[0] < item) {
        simd::prefetch(rows_[items[at + kAhead]] + others[0]);
      }
      while (n_earlier < others.size() && others[n_earlier] < item) ++n_earlier;
      double sum = 0;
      for (const int32_t other : others.first(n_earlier)) {
        sum += rows_[item][other];
        sums[other] += rows_[item][other];
      }
      sums[item] += sum;
    }
  }

  Monitor& monitor_;
  const int64_t n_;
  Vector<double> values_;
  Vector<double*> rows_;
  Vector<Minimum> minima_;
  Vector<int32_t> alive_;
  Vector<double> hidden_;  // 0 for the items that are alive, and kFar for the others
  Vector<double> floors_;  // no row of a block has a lower `least`
};

}  // namespace

std::pair<Vector<double>, Vector<int64_t>> link_space(Space& space, Linkage linkage,
                                                      Monitor& monitor) {
  monitor.expect(space.size * space.size / 2);
  Vector<Merge> merges;
  Vector<int64_t> clustroids;
  if (linkage == Linkage::kSingle) {
    merges = span_tree(space, monitor);
    return {linkage_matrix(merges, linkage, space.unit), clustroids};
  }
  const bool squared = linkage == Linkage::kWard || linkage == Linkage::kCentroid;
  Triangle triangle(space, squared, monitor);
  if (linkage == Linkage::kClustroid) {
    merges = triangle.merge_clustroids(clustroids);
  } else if (linkage == Linkage::kComplete) {
    merges = triangle.merge_all([](double, double, double) {
      return [](double x, double y, double) { return larger(x, y); };
    });
  } else if (linkage == Linkage::kWard) {
    merges = triangle.merge_all([](double a, double b, double height) {
      return [=](double x, double y, double k) {
        return ((a + k) * x + (b + k) * y - k * height) / (a + b + k);
      };
    });
  } else {
    merges = triangle.merge_all([&](double a, double b, double height) {
      const double pull = b / (a + b), inward = squared ? pull * (1 - pull) * height : 0;
      return [=](double x, double y, double) { return x + pull * (y - x) - inward; };
    });
  }
  for (Merge& merge : merges) merge.height = squared ? std::sqrt(merge.height) : merge.height;
  return {linkage_matrix(merges, linkage, space.unit), clustroids};
}

}  // namespace pyminer::hierarchy

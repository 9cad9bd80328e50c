#include "tree/splitter.hpp"

#include <cfloat>

#include "common/independent.hpp"
#include "common/sort.hpp"

namespace pyminer::tree {
namespace {

// Cuts are scored a whole vector at a time, so short rows of them need no scalar tail.
constexpr int64_t kLanes = 8;
constexpr int64_t kMostOrders = 8;

// w log2(w), from a table for the small whole numbers that unweighted rows give.
double information(double weight) {
  static const auto table = [] {
    std::array<double, 8192> values{};
    for (size_t n = 1; n < values.size(); ++n) values[n] = n * std::log2(double(n));
    return values;
  }();
  if (weight >= table.size()) return weight * std::log2(weight);
  const auto whole = static_cast<int64_t>(std::max(weight, 0.0));
  return whole >= weight ? table[whole] : weight * std::log2(weight);
}

}  // namespace

int32_t Split::apply(Trees& trees, int32_t node) const {
  const int32_t left_child = trees.add_leaves(2);
  trees.links[node] = {feature, left_child, has_subset ? int32_t(trees.subsets.size()) : -1,
                       gaps_go_right};
  if (has_subset) trees.subsets.push_back(subset);
  trees.numbers_of(node)[kThreshold] = has_subset ? 0 : threshold;
  trees.numbers_of(node)[kGain] = gain;
  return left_child;
}

template <bool kPair>
Splitter<kPair>::Splitter(const Problem& problem, Bins bins)
    : problem_(problem),
      bins_(bins),
      layout_(problem),
      sums_(layout_.size()),
      gaps_(layout_.size()),
      nothing_(layout_.size(), 0.0),
      histogram_(kBins * layout_.size(), 0.0) {
  best.left.resize(layout_.size());
  reserve(kBins);
}

template <bool kPair>
void Splitter<kPair>::reserve(int64_t n_groups) {
  if (n_groups + kLanes <= capacity_) return;
  capacity_ = (n_groups / kLanes + 3) * kLanes;
  running_.assign(capacity_ * layout_.size(), 0.0);
  gains_.assign(capacity_, 0.0);
  rest_.assign(capacity_, 0.0);
}

template <bool kPair>
void Splitter<kPair>::start(const double* totals) {
  totals_ = totals;
  best.gain = -1;
}

// Scores the cut after each group, with `added` on the left too. A cut that is not allowed gets -1.
template <bool kPair>
void Splitter<kPair>::score(int64_t n_cuts, const double* added) {
  const int64_t n = (n_cuts + kLanes - 1) / kLanes * kLanes, n_sums = layout_.n_sums();
  const double total = totals_[0], more = added[0];
  const double* __restrict weights = running(0);
  double* __restrict gains = gains_.data();
  double* __restrict rest = rest_.data();
  const auto for_each_cut = [n](auto visit) {
    for (int64_t first = 0; first < n; first += kLanes) {
      PYMINER_INDEPENDENT_ITERATIONS
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < kLanes; ++lane) visit(first + lane);
    }
  };
  // Calls add(cut, left sum, total sum) for each class that occurs.
  const auto for_each_sum = [&](auto add) {
    double first_total = total;
    for_each_cut([&](int64_t at) { rest[at] = weights[at] + more; });
    for (int64_t stat = 1; stat < n_sums; ++stat) {
      const double* __restrict sums = running(stat);
      const double sum = totals_[stat], extra = added[stat];
      if (sum == 0) continue;
      first_total -= sum;
      for_each_cut([&](int64_t at) { add(at, sums[at] + extra, sum); });
      for_each_cut([&](int64_t at) { rest[at] -= sums[at] + extra; });
    }
    if (first_total > 0) for_each_cut([&](int64_t at) { add(at, rest[at], first_total); });
  };
  const double lightest = std::max(problem_.min_leaf_weight, DBL_MIN);
  const auto finish = [&](auto gain_of) {
    for_each_cut([&](int64_t at) {
      const double left = weights[at] + more, right = total - left, gain = gain_of(at, left, right);
      gains[at] = ((left >= lightest) & (right >= lightest)) ? gain : -1;
    });
  };

  if (problem_.uses_entropy) {
    double before = information(total), first = total;
    for (int64_t stat = 1; stat < n_sums; first -= totals_[stat++])
      before -= information(totals_[stat]);
    for_each_cut([&, start = before - information(first)](int64_t at) { gains[at] = start; });
    for_each_sum([&](int64_t at, double left, double sum) {
      gains[at] += information(left) + information(sum - left);
    });
    finish([&](int64_t at, double left, double right) {
      return std::max(gains[at] - (information(left) + information(right)), 0.0);
    });
  } else if (n_sums == 2) {
    // Gini's impurity of two classes is twice the variance. This form does not cancel.
    const double factor = (problem_.n_classes > 0 ? 2 : 1) / total, sum = totals_[1],
                 extra = added[1];
    finish([&, sums = running(1)](int64_t at, double left, double right) {
      const double excess = (sums[at] + extra) * total - sum * left;
      return excess * excess / (left * right) * factor;
    });
  } else {
    for_each_cut([&](int64_t at) { gains[at] = 0; });
    for_each_sum([&](int64_t at, double left, double sum) {
      const double excess = left * total - sum * (weights[at] + more);
      gains[at] += excess * excess;
    });
    finish(
        [&](int64_t at, double left, double right) { return gains[at] / (left * right * total); });
  }
  if (layout_.counts_rows()) {
    const double fewest = problem_.min_leaf_rows - added[n_sums],
                 most = totals_[n_sums] - problem_.min_leaf_rows - added[n_sums];
    for_each_cut([&, rows = running(n_sums)](int64_t at) {
      gains[at] = ((rows[at] >= fewest) & (rows[at] <= most)) ? gains[at] : -1;
    });
  }
  std::fill_n(gains + n_cuts, kLanes, -1.0);
}

// Returns the cut, if one beats the best so far, whose gain and left stats it then replaces.
template <bool kPair>
auto Splitter<kPair>::find_cut(int64_t n_groups, const double* gaps) -> Cut {
  Cut cut;
  const bool has_gaps = gaps[0] > 0;
  for (int gaps_left = 0; gaps_left <= has_gaps; ++gaps_left) {
    // With the gaps on the right, the last cut parts them from all else.
    const int64_t n_cuts = n_groups - (gaps_left || !has_gaps);
    if (n_cuts <= 0) break;
    const double* added = gaps_left ? gaps : nothing_.data();
    score(n_cuts, added);
    // Gains that are not negative sort as integers do, and those have a vector maximum.
    int64_t highest[kLanes];
    std::fill_n(highest, kLanes, INT64_MIN);
    for (int64_t first = 0; first < n_cuts; first += kLanes) {
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < kLanes; ++lane)
        highest[lane] = std::max(highest[lane], std::bit_cast<int64_t>(gains_[first + lane]));
    }
    int64_t bits = INT64_MIN;
    for (const int64_t lane : highest) bits = std::max(bits, lane);
    const double gain = std::bit_cast<double>(bits);
    if (!(gain > best.gain)) continue;
    best.gain = gain;
    cut.last_left = std::ranges::find(gains_, gain) - gains_.begin();
    for (int64_t stat = 0; stat < layout_.size(); ++stat)
      best.left[stat] = running(stat)[cut.last_left] + added[stat];
    // Gaps that training did not see follow the heavier side.
    cut.gaps_go_right = has_gaps ? !gaps_left : 2 * best.left[0] < totals_[0];
  }
  return cut;
}

template <bool kPair>
auto Splitter<kPair>::cut_bins(const double* histogram, span<const uint8_t> used) -> Cut {
  const int64_t width = layout_.size();
  if constexpr (kPair) {
    double *weights = running(0), *sums = running(1), weight = 0, sum = 0;
    for (const int64_t bin : used) {
      *weights++ = weight += histogram[2 * bin];
      *sums++ = sum += histogram[2 * bin + 1];
    }
  } else {
    for (int64_t stat = 0; stat < width; ++stat) {
      double* to = running(stat);
      if (totals_[stat] == 0 && problem_.n_classes > 2) {  // a class that does not occur
        std::fill_n(to, used.size(), 0.0);
        continue;
      }
      for (double sum = 0; const int64_t bin : used) *to++ = sum += histogram[bin * width + stat];
    }
  }
  return find_cut(used.size(), histogram + kMissingBin * width);
}

template <bool kPair>
void Splitter<kPair>::offer_groups(int32_t feature, const double* histogram, span<uint8_t> used) {
  if (used.size() + (histogram[kMissingBin * layout_.size()] > 0) < 2) return;
  if (bins_.scale(feature) == Scale::kCategories) return offer_subsets(feature, histogram, used);
  const Cut cut = cut_bins(histogram, used);
  if (cut.last_left < 0) return;
  const bool is_last = cut.last_left + 1 == std::ssize(used);
  best.feature = feature;
  best.has_subset = false;
  best.gaps_go_right = cut.gaps_go_right;
  best.last_left_bin = used[cut.last_left];
  best.threshold =
      is_last ? DBL_MAX : bins_.threshold(feature, used[cut.last_left], used[cut.last_left + 1]);
}

template <bool kPair>
void Splitter<kPair>::offer_subsets(int32_t feature, const double* histogram, span<uint8_t> used) {
  const int64_t width = layout_.size(), n_sums = layout_.n_sums();
  const auto sum_of = [&](const double* stats, int64_t label) {
    double sum = stats[label];
    for (int64_t other = 1; label == 0 && other < n_sums; ++other) sum -= stats[other];
    return sum;
  };
  int64_t n_orders = 0;
  for (int64_t label = n_sums == 2; label < n_sums; ++label) {
    const double share = sum_of(totals_, label) / totals_[0];
    if (n_sums > 2 && (share == 0 || (n_orders >= kMostOrders && share * kMostOrders < 1)))
      continue;
    ++n_orders;
    uint64_t keys[kBins];
    for (const uint8_t bin : used) {
      const double mean = sum_of(histogram + bin * width, label) / histogram[bin * width];
      keys[bin] = (sort_key(mean) & ~uint64_t{0xff}) | bin;  // ties go by bin
    }
    radix_sort(used, [&](uint8_t bin) { return keys[bin]; });
    const Cut cut = cut_bins(histogram, used);
    if (cut.last_left < 0) continue;
    best.feature = feature;
    best.has_subset = true;
    best.gaps_go_right = cut.gaps_go_right;
    // Categories that this node has not seen go with the gaps.
    best.subset.fill(cut.gaps_go_right ? ~uint64_t{0} : 0);
    for (const uint8_t bin :
         cut.gaps_go_right ? used.first(cut.last_left + 1) : used.subspan(cut.last_left + 1)) {
      best.subset[bin >> 6] ^= uint64_t{1} << (bin & 63);
    }
  }
}

template <bool kPair>
bool Splitter<kPair>::offer_histogram(int32_t feature, const double* histogram) {
  uint8_t used[kBins];
  size_t n_used = 0;
  for (int64_t bin = 0, width = layout_.size(), end = bins_.n_bins(feature); bin < end; ++bin) {
    used[n_used] = bin;
    n_used += histogram[bin * width] > 0;
  }
  offer_groups(feature, histogram, span(used, n_used));
  return bins_.scale(feature) == Scale::kCoarse && n_used >= 1 && n_used <= 2;
}

template <bool kPair>
void Splitter<kPair>::offer_bins(int32_t feature, span<const Sample> samples, const uint8_t* column,
                                 int64_t stride) {
  const int64_t width = layout_.size();
  double* const histogram = histogram_.data();
  Subset is_used{};
  const bool is_narrow = bins_.n_bins(feature) <= 64;  // one word then, in a register
  uint64_t low_bins = 0;
  for (const Sample& sample : samples) {
    const uint8_t bin = column[sample.row * stride];
    layout_.add(histogram + bin * width, sample);
    if (is_narrow) {
      low_bins |= uint64_t{bin != kMissingBin} << (bin & 63);
    } else {
      is_used[bin >> 6] |= uint64_t{bin != kMissingBin} << (bin & 63);
    }
  }
  is_used[0] |= low_bins;
  uint8_t used[kBins];
  size_t n_used = 0;
  for (size_t word = 0; word < (is_narrow ? 1 : is_used.size()); ++word) {
    for (uint64_t bits = is_used[word]; bits != 0; bits &= bits - 1)
      used[n_used++] = 64 * word + std::countr_zero(bits);
  }
  offer_groups(feature, histogram, span(used, n_used));
  used[n_used++] = kMissingBin;
  for (const int64_t bin : span(used, n_used)) std::fill_n(histogram + bin * width, width, 0.0);
}

template <bool kPair>
void Splitter<kPair>::offer_values(int32_t feature, span<Valued> rows, bool has_zeros) {
  const int64_t width = layout_.size();
  std::fill_n(gaps_.data(), width, 0.0);
  size_t n = 0;
  for (const Valued& row : rows) {
    if (row.value != row.value) {
      layout_.add(gaps_.data(), row.sample);
    } else {
      rows[n++] = row;
    }
  }
  if (n == 0) return;
  rows = rows.first(n);
  radix_sort(rows, [](const Valued& row) { return sort_key(row.value); });
  reserve(n);
  // Equal values overwrite their group's sums, and are compacted to the group's place.
  double pair[2] = {};
  double* const sums = kPair ? pair : sums_.data();
  std::fill_n(sums, width, 0.0);
  int64_t group = 0;
  double previous = rows[0].value;
  for (const Valued row : rows) {
    group += std::exchange(previous, row.value) != row.value;
    layout_.add(sums, row.sample);
    for (int64_t stat = 0; stat < width; ++stat) running(stat)[group] = sums[stat];
    rows[group].value = row.value;
  }
  for (int64_t stat = 0; has_zeros && stat < width; ++stat) {
    const double of_zeros = totals_[stat] - gaps_[stat] - sums[stat];
    for (int64_t at = group; at >= 0 && rows[at].value >= 0; --at) running(stat)[at] += of_zeros;
  }
  // The order of rare categories means nothing, and the best cut in it would peel off a few rows at
  // a time. So it is cut in its middle half, and a column of ids gives a tree of logarithmic depth.
  const bool is_halved = bins_.scale(feature) == Scale::kCategories && group > 64 && gaps_[0] == 0;
  const int64_t first = is_halved ? group / 4 : 0, n_groups = group + 1 - 2 * first;
  for (int64_t stat = 0; is_halved && stat < width; ++stat) {
    std::copy(running(stat) + first, running(stat) + first + n_groups, running(stat));
  }
  Cut cut = find_cut(n_groups, gaps_.data());
  if (cut.last_left < 0) return;
  cut.last_left += first;
  best.feature = feature;
  best.has_subset = false;
  best.gaps_go_right = cut.gaps_go_right;
  best.last_left_bin = -1;
  best.threshold = cut.last_left == group
                       ? DBL_MAX
                       : midpoint(rows[cut.last_left].value, rows[cut.last_left + 1].value);
}

template class Splitter<true>;
template class Splitter<false>;

}  // namespace pyminer::tree

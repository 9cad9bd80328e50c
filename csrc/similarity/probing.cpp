#include "similarity/probing.hpp"

#include <array>
#include <cmath>

namespace pyminer::similarity {
namespace {

// The projections of one rotation are orthogonal, and so not quite independent.
constexpr double kTrust = 0.95;
// Far beyond what any plan needs. It only bounds the work for bands that a user has chosen.
constexpr size_t kMostProbes = 1 << 17;

// The chance that a standard normal number is above z >= 0.
double tail(double z) {
  constexpr int kSteps = 32, kLast = 8 * kSteps;
  static const auto table = [] {
    std::array<double, kLast + 1> values;
    for (int at = 0; at <= kLast; ++at) values[at] = std::erfc(at * std::sqrt(0.5) / kSteps) / 2;
    return values;
  }();
  if (!(z >= 0 && z * kSteps < kLast)) return 0;
  const int at = z * kSteps;
  return table[at] + (z * kSteps - at) * (table[at + 1] - table[at]);
}

}  // namespace

void ProbeChooser::choose(span<const uint32_t> sums, span<const Margin> margins, double recall,
                          Vector<Probe>& probes) {
  const int32_t bands = sums.size(), rows = margins.size() / bands;
  for (int32_t band = 0; band < bands; ++band) probes.push_back({band, key_of_sum(sums[band])});
  if (recall <= 0) return;

  const auto is_less_likely = [](const Choice& a, const Choice& b) {
    return a.priority < b.priority;
  };
  const auto offer = [&](double chance, uint32_t sum, int32_t flip) {
    if (flips_[flip].odds == 0) return;
    heap_.push_back({chance * flips_[flip].odds, chance, sum, flip});
    std::push_heap(heap_.begin(), heap_.end(), is_less_likely);
  };
  flips_.resize(margins.size());
  misses_.resize(bands);
  heap_.clear();
  double miss = 1;
  for (int32_t band = 0; band < bands; ++band) {
    double chance = kTrust;
    for (int32_t row = 0; row < rows; ++row) {
      const Margin& margin = margins[row * bands + band];
      const double crossing = tail(margin.near), staying = 1 - crossing - tail(margin.far);
      flips_[band * rows + row] = {crossing / staying, margin.change};
      chance *= staying;
    }
    miss *= misses_[band] = 1 - chance;
  }
  if (miss <= 1 - recall) return;
  for (int32_t band = 0; band < bands; ++band) {
    const auto own = span(flips_).subspan(band * rows, rows);
    std::ranges::sort(own, std::greater{}, &Flip::odds);
    offer(1 - misses_[band], sums[band], band * rows);
  }
  // Each set of flips leads to two less likely ones: its last flip moves on, or the next is added.
  while (miss > 1 - recall && !heap_.empty() && probes.size() < kMostProbes) {
    std::pop_heap(heap_.begin(), heap_.end(), is_less_likely);
    const Choice choice = heap_.back();
    heap_.pop_back();
    const int32_t band = choice.flip / rows;
    const uint32_t sum = choice.sum + flips_[choice.flip].change;
    probes.push_back({band, key_of_sum(sum)});
    miss *= (misses_[band] - choice.priority) / misses_[band];
    misses_[band] -= choice.priority;
    if (choice.flip + 1 == (band + 1) * rows) continue;
    offer(choice.chance, choice.sum, choice.flip + 1);
    offer(choice.priority, sum, choice.flip + 1);
  }
}

}  // namespace pyminer::similarity

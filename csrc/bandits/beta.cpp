#include "bandits/beta.hpp"

#include <array>
#include <cmath>

namespace pyminer::bandits {
namespace {

// Marsaglia's polar method.
std::array<double, 2> draw_normals(Random& random) {
  for (;;) {
    const double x = 2 * random.uniform() - 1, y = 2 * random.uniform() - 1, s = x * x + y * y;
    if (s >= 1 || s == 0) continue;
    const double scale = std::sqrt(-2 * std::log(s) / s);
    return {x * scale, y * scale};
  }
}

double draw_gamma(double shape, double normal, Random& random) {
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  for (double x = normal;; x = draw_normals(random)[0]) {
    const double root = 1 + c * x, v = root * root * root, u = random.uniform(), xx = x * x;
    if (v <= 0) continue;
    if (u < 1 - 0.0331 * xx * xx || std::log(u) < xx / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

// A belief as a density of the log-odds, which is negligible outside [low, high].
struct Curve {
  Curve(Beta belief, bool chosen) : a(belief.a), b(belief.b), is_chosen(chosen) {
    const double mode = std::log(a / b);
    spread = std::sqrt(1 / a + 1 / b);
    low = mode - 5.5 * spread - 9 / a;
    high = mode + 5.5 * spread + 9 / b;
    log_area = std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
  }

  double a, b, spread, low, high, log_area;
  bool is_chosen;
  double density = 0, below = 1;  // at the point reached, coming from above
};

// The logarithms of the rate and of its complement, at some log-odds.
struct Point {
  explicit Point(double odds) : log_rate(-std::log1p(std::exp(-odds))), log_rest(log_rate - odds) {}
  double density(const Curve& curve) const {
    return std::exp(curve.a * log_rate + curve.b * log_rest - curve.log_area);
  }

  double log_rate, log_rest;
};

}  // namespace

double draw(Beta belief, Random& random) {
  const auto normals = draw_normals(random);
  const double successes = draw_gamma(belief.a, normals[0], random);
  return successes / (successes + draw_gamma(belief.b, normals[1], random));
}

double chance_of_highest(span<const Beta> beliefs, size_t chosen) {
  if (beliefs.size() == 1) return 1;
  std::vector<Curve> curves;
  double floor = -INFINITY;  // some draw is surely higher
  for (size_t at = 0; at < beliefs.size(); ++at) {
    floor = std::max(floor, curves.emplace_back(beliefs[at], at == chosen).low);
  }
  std::ranges::sort(curves, std::greater{}, &Curve::high);

  double chance = 0, at = curves[0].high, step = INFINITY, at_start = 0, all_below = 1;
  for (size_t n_begun = 0; at > floor && all_below > 1e-10;) {
    for (; n_begun < curves.size() && curves[n_begun].high >= at; ++n_begun) {
      step = std::min(step, curves[n_begun].spread / 3);
    }
    // A narrower curve may begin within this step. Then stop one of its own steps past its start.
    double h = step;
    for (; n_begun < curves.size() && curves[n_begun].high > at - h; ++n_begun) {
      step = std::min(step, curves[n_begun].spread / 3);
      h = std::min(h, at - curves[n_begun].high + step);
    }
    const Point middle(at - h / 2), end(at - h);
    double at_middle = 1, at_end = 1;
    bool has_chosen = false;
    all_below = 1;
    for (Curve& curve : span(curves).first(n_begun)) {
      const double f0 = curve.density, f1 = middle.density(curve), f2 = end.density(curve);
      const double halfway = curve.below - h / 24 * (5 * f0 + 8 * f1 - f2);
      curve.below -= h / 6 * (f0 + 4 * f1 + f2);
      curve.density = f2;
      has_chosen |= curve.is_chosen;
      at_middle *= curve.is_chosen ? f1 : halfway;
      at_end *= curve.is_chosen ? f2 : curve.below;
      all_below *= curve.below;
    }
    if (has_chosen) chance += h / 6 * (at_start + 4 * at_middle + at_end), at_start = at_end;
    at -= h;
  }
  return std::clamp(chance, 1e-10, 1.0);
}

}  // namespace pyminer::bandits

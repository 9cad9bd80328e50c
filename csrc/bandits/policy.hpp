// What all bandit policies share: the tally of rewards, ties, and arms that have no reward yet.
//
// An arm that was chosen but has never been rewarded is *waiting*. Each waiting arm gets an even
// share of the choices, 1 / n, and the policy's own rule divides the rest among the others. So a
// late first reward neither draws all the traffic to an arm nor starves it.
//
// Choice number i draws from stream i of the seed, so two integers resume the randomness.
// Callers check arms and contexts. Nothing here may be used from two threads at once.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <string>

#include "common/monitor.hpp"
#include "common/random.hpp"
#include "common/sparse.hpp"

namespace pyminer::bandits {

// No reward or feature is larger, so that sums of their squares stay finite.
inline constexpr double kLargest = 1e50;

using Arms = span<const int32_t>;  // distinct

// A row of features for each arm. With a stride of 0, they share one.
struct Context {
  const double* values = nullptr;
  int64_t stride = 0;

  const double* of(int64_t arm) const { return values + arm * stride; }
};

// One Context for each round.
struct Contexts {
  Context first;
  int64_t step = 0;

  Context operator[](int64_t round) const { return {first.values + round * step, first.stride}; }
};

struct Log {
  int64_t size = 0;
  const int32_t* arms = nullptr;
  const double* rewards = nullptr;
  Contexts contexts;
};

struct Choice {
  int32_t arm = 0;
  double probability = 1;
};

// All that a policy has learned, by name.
using Parts = std::map<std::string, Vector<double>*>;

class Policy {
 public:
  uint64_t seed = 0, n_draws = 0;
  int64_t memory_limit = 0;
  int64_t width = 0;  // of a context, once it is known

  virtual ~Policy() = default;
  virtual std::unique_ptr<Policy> clone() const = 0;

  // To load a policy, set `width`, fill its parts, and call `restore`, which checks them.
  virtual Parts parts() { return {{"counts", &counts_}, {"sums", &sums_}, {"asked", &asked_}}; }
  virtual void restore();

  int64_t n_arms() const { return std::ssize(counts_); }
  double n_rewards() const { return n_rewards_; }
  virtual bool is_contextual() const { return false; }
  virtual void set_width(int64_t n_features) { width = n_features; }
  // Alpha, epsilon or beta. NaN asks for the policy's schedule.
  void set_exploration(double value) { exploration_ = value, has_leaders_ = false; }
  bool accepts(double reward) const { return reward >= lowest_ && reward <= highest_; }

  // Chooses among the arms listed, which may repeat, or among all if there is no list. The
  // probability is right only if asked for. Asking does not change this choice or any later one.
  Choice choose(Context context, const int32_t* listed = nullptr, int64_t n_listed = 0,
                bool with_probability = false);
  // Notes that a choice was acted on.
  void ask(int32_t arm);
  void score_all(Context context, double* scores) { score(context, all_, scores); }

  // Changes nothing if it throws.
  void update(int32_t arm, double reward, const double* features);
  // Whether so many updates are over in a moment, and cannot fail.
  virtual bool is_quick(int64_t n_updates) const { return n_updates < 10'000'000; }
  void update_all(const Log& log);
  // The same for a log of any size. After a failure, the policy must be thrown away.
  void learn(const Log& log, Monitor& monitor);

  // The new arm comes last. Only Gaussian processes read `point`.
  virtual void add_arm(const double* point);
  virtual void remove_arm(int32_t arm);

 protected:
  // Writes scores[arm] for at least these arms.
  virtual void score(Context context, Arms arms, double* scores) = 0;
  // The policy's own rule. By default it takes the highest score.
  virtual Choice pick(Context context, Arms arms, Random& random, bool with_probability);
  // These run before the tally changes.
  virtual void observe(int32_t /*arm*/, double /*reward*/, const double* /*features*/) {}
  virtual void observe_all(const Log&, Monitor&) {}

  // The arms with the highest score.
  Arms leaders(Context context, Arms arms);
  // Some may be old, so they can serve only as hints.
  span<const double> last_scores() const { return scores_; }
  void require_memory(double n_numbers, std::string_view what, std::string_view ways_out) const;

  // The plain loop over all arms vectorises.
  template <class Visit>
  void for_each(Arms arms, Visit visit) const {
    if (const int64_t n = n_arms(); std::ssize(arms) == n) {
      for (int64_t arm = 0; arm < n; ++arm) visit(arm);
    } else {
      for (const int64_t arm : arms) visit(arm);
    }
  }

  Vector<double> counts_, sums_;
  double n_rewards_ = 0, exploration_ = 0;
  double lowest_ = -kLargest, highest_ = kLargest;
  bool untried_go_first_ = false;

 private:
  void tally(int32_t arm, double reward);
  void recount();
  Arms distinct(Arms listed);

  Vector<double> asked_;  // 1 for an arm that was ever chosen
  int64_t n_unrewarded_ = 0, n_waiting_ = 0;
  bool has_leaders_ = false;  // of all arms and without a context, so they hold until an update
  Vector<int32_t> all_, leaders_, listed_, untried_, waiting_, others_;
  Vector<double> scores_;
};

// "greedy" (with epsilon), "ucb1", "thompson", "linucb", "gp" or "contextual_gp", without arms.
std::unique_ptr<Policy> make_policy(const std::string& kind);

// The position of the first number that is NaN or beyond kLargest, or -1.
int64_t find_unusable(const double* values, int64_t n);
int64_t find_unusable(const double* values, int64_t n, Monitor& monitor);

inline void require_intact(bool condition) { require(condition, "the policy's state is damaged"); }

}  // namespace pyminer::bandits

// The policies that know only each arm's count and sum of rewards. A choice takes time linear in
// the arms on offer, and an update constant time. An arm without rewards scores infinity.
#pragma once

#include "bandits/policy.hpp"

namespace pyminer::bandits {

// The best mean, or with probability epsilon any arm. The schedule is min(1, 10 * arms / t).
class EpsilonGreedy : public Policy {
 public:
  EpsilonGreedy() { untried_go_first_ = true; }
  std::unique_ptr<Policy> clone() const override { return std::make_unique<EpsilonGreedy>(*this); }

 private:
  void score(Context, Arms arms, double* scores) override;
  Choice pick(Context context, Arms arms, Random& random, bool with_probability) override;
};

// mean + alpha * sqrt(2 ln t / n), from Auer, Cesa-Bianchi and Fischer (2002).
class Ucb1 : public Policy {
 public:
  Ucb1() { untried_go_first_ = true; }
  std::unique_ptr<Policy> clone() const override { return std::make_unique<Ucb1>(*this); }

 private:
  void score(Context, Arms arms, double* scores) override;
};

// The highest draw from Beta(1 + sum, 1 + count - sum). The score is that distribution's mean.
class Thompson : public Policy {
 public:
  Thompson() { untried_go_first_ = true, lowest_ = 0, highest_ = 1; }
  std::unique_ptr<Policy> clone() const override { return std::make_unique<Thompson>(*this); }
  void restore() override;

 private:
  void score(Context, Arms arms, double* scores) override;
  Choice pick(Context, Arms arms, Random& random, bool with_probability) override;
};

}  // namespace pyminer::bandits

#include "submodular/combination.hpp"

#include "common/sparse.hpp"

namespace pyminer::submodular {
namespace {

class Combination final : public Objective {
 public:
  explicit Combination(std::vector<Term> terms) : terms_(std::move(terms)) {}

  int64_t n_candidates() const override { return std::ssize(terms_[0].numbers); }
  double clear() override {
    return sum([](const Term& term) { return term.objective->clear(); });
  }
  double add(int32_t candidate, Monitor& monitor) override {
    return sum(
        [&](const Term& term) { return term.objective->add(term.numbers[candidate], monitor); });
  }
  double ceiling() const override {
    return sum([](const Term& term) { return term.objective->ceiling(); });
  }
  double rounding() const override {
    return sum([](const Term& term) { return term.objective->rounding(); });
  }

  int64_t batch_size() const override {
    int64_t size = 1;
    for (const Term& term : terms_) size = std::max(size, term.objective->batch_size());
    return size;
  }

  void gains(Candidates candidates, span<double> out, Monitor& monitor) override {
    std::ranges::fill(out, 0);
    numbers_.resize(out.size());
    part_.resize(out.size());
    for (const Term& term : terms_) {
      if (term.factor == 0) continue;
      for (size_t at = 0; at < out.size(); ++at) numbers_[at] = term.numbers[candidates[at]];
      term.objective->gains(numbers_, part_, monitor);
      for (size_t at = 0; at < out.size(); ++at) out[at] += term.factor * part_[at];
    }
  }

 private:
  template <class Measure>
  double sum(Measure measure) const {
    double total = 0;
    for (const Term& term : terms_) total += term.factor == 0 ? 0 : term.factor * measure(term);
    return total;
  }

  const std::vector<Term> terms_;
  Vector<int32_t> numbers_;
  Vector<double> part_;
};

}  // namespace

std::unique_ptr<Objective> combination(std::vector<Term> terms) {
  require(!terms.empty(), "a combination needs a term");
  for (const Term& term : terms) {
    require(term.numbers.size() == terms[0].numbers.size(), "the terms differ in size");
    check_indices(term.numbers, term.objective->n_candidates());
  }
  return std::make_unique<Combination>(std::move(terms));
}

}  // namespace pyminer::submodular

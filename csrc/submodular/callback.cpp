#include "submodular/callback.hpp"

#include <cmath>
#include <stdexcept>

namespace pyminer::submodular {
namespace {

class CallbackObjective final : public Objective {
 public:
  explicit CallbackObjective(Callback callback) : callback_(callback) {}

  int64_t n_candidates() const override { return callback_.n_candidates; }
  double rounding() const override { return precision_ * largest_; }

  double clear() override {
    members_.clear();
    seen_.assign(n_candidates(), {0, -1});
    return value_ = call();
  }

  double add(int32_t candidate, Monitor&) override {
    const bool is_known = seen_[candidate].step == std::ssize(members_);
    members_.push_back(candidate);
    return value_ = is_known ? seen_[candidate].value : call();
  }

  void gains(Candidates candidates, span<double> out, Monitor& monitor) override {
    for (size_t at = 0; at < candidates.size(); ++at) {
      if (++n_calls_ % 16 == 0) monitor.checkpoint();
      members_.push_back(candidates[at]);
      const double value = call();
      members_.pop_back();
      seen_[candidates[at]] = {value, std::ssize(members_)};
      out[at] = value - value_;
    }
  }

 private:
  struct Seen {
    double value;
    int64_t step;
  };

  double call() {
    double value;
    if (callback_.evaluate(callback_.context, members_.data(), std::ssize(members_), &value) < 0) {
      throw std::runtime_error("the objective failed");
    }
    // Whole numbers are taken as exact. Others show by their last bits how they were computed.
    largest_ = std::max(largest_, std::abs(value));
    all_whole_ &= value == std::floor(value) && largest_ < 0x1p53;
    all_single_ &= largest_ < 0x1p127 && value == static_cast<float>(value);
    precision_ = all_whole_ ? 0 : all_single_ ? 0x1p-19 : 0x1p-40;
    return value;
  }

  const Callback callback_;
  Vector<int32_t> members_;
  Vector<Seen> seen_;  // the value with each candidate added, so that adding it takes no call
  double value_ = 0, largest_ = 0, precision_ = 0;
  bool all_whole_ = true, all_single_ = true;
  uint64_t n_calls_ = 0;
};

}  // namespace

std::unique_ptr<Objective> from_callback(Callback callback) {
  return std::make_unique<CallbackObjective>(callback);
}

}  // namespace pyminer::submodular

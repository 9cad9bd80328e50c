#include "recommend/catalog.hpp"

#include <cmath>

#include "common/simd/factors.hpp"
#include "common/sort.hpp"

namespace pyminer::recommend {
namespace {

using namespace simd::factors;

// A tile of users by registers of items fills three quarters of the registers.
constexpr int kTileUsers = 6, kRegisters = kWidth == 16 ? 4 : 2, kPanel = kRegisters * kWidth;
constexpr int64_t kBlockUsers = 16 * kTileUsers;

// Rounded up by more than a dot product of this depth can be.
float length_of(const float* values, int64_t depth) {
  Floats some{};
  int64_t at = 0;
  for (; at + kWidth <= depth; at += kWidth)
    some = multiply_add(load(values + at), load(values + at), some);
  float squares = sum(some);
  for (; at < depth; ++at) squares += values[at] * values[at];
  return std::sqrt(squares) * (1 + 2e-7f * (depth + 4));
}

// One user's best so far, in a heap whose root is the worst.
struct Seeker {
  const float* factors;
  float length, threshold;
  Candidate* heap;
  int64_t size;
  uint64_t* seen;  // a bit for each position

  void offer(float score, uint32_t position, int64_t k) {
    if (!(score > threshold)) return;
    const Candidate candidate(score, position);
    if (size < k) {
      heap[size++] = candidate;
      if (size < k) return;
      std::make_heap(heap, heap + k);
    } else {
      int64_t hole = 0;
      for (int64_t child = 1; child < k; hole = child, child = 2 * child + 1) {
        child += heap[child] < heap[std::min(child + 1, k - 1)];
        if (heap[child] < candidate) break;
        heap[hole] = heap[child];
      }
      heap[hole] = candidate;
    }
    threshold = heap[0].score();
  }
};

template <int kUsers>
void meet(Seeker* const* seekers, const float* panel, int64_t depth, uint32_t first, int64_t k) {
  Floats scores[kUsers][kRegisters] = {};
  const float* factors[kUsers];
  for (int user = 0; user < kUsers; ++user) factors[user] = seekers[user]->factors;
  for (int64_t at = 0; at < depth; ++at) {
#pragma GCC unroll 6
    for (int user = 0; user < kUsers; ++user) {
      const Floats factor = repeat(factors[user][at]);
#pragma GCC unroll 4
      for (int part = 0; part < kRegisters; ++part) {
        scores[user][part] = multiply_add(factor, load(panel + (at + 1) * kPanel + part * kWidth),
                                          scores[user][part]);
      }
    }
  }
  float spilled[kUsers][kPanel];
  uint64_t above[kUsers] = {};
#pragma GCC unroll 6
  for (int user = 0; user < kUsers; ++user) {
#pragma GCC unroll 4
    for (int part = 0; part < kRegisters; ++part) {
      const Floats total = scores[user][part] + load(panel + part * kWidth);
      above[user] |= uint64_t{bits_above(total, repeat(seekers[user]->threshold))} << part * kWidth;
      store(spilled[user] + part * kWidth, total);
    }
  }
  for (int user = 0; user < kUsers; ++user) {
    if (above[user] == 0) continue;
    Seeker& seeker = *seekers[user];
    for (uint64_t bits = above[user] & ~(seeker.seen[first / 64] >> first % 64); bits != 0;
         bits &= bits - 1) {
      const int lane = std::countr_zero(bits);
      seeker.offer(spilled[user][lane], first + lane, k);
    }
  }
}

}  // namespace

Catalog::Catalog(DenseView factors, span<const float> biases, span<const int32_t> eligible,
                 Monitor& monitor)
    : factors_(factors),
      depth_(factors.n_columns),
      items_(eligible.size()),
      biases_(eligible.size()),
      states_(count_chunks(eligible.size(), kPanel)) {
  require(std::ssize(biases) == factors.n_rows, "each item needs a bias");
  check_indices(eligible, factors.n_rows);
  const int64_t n = std::ssize(eligible), n_panels = count_chunks(n, kPanel);
  Vector<float> lengths(n);
  Vector<Candidate> order(n);
  for (int64_t at = 0; at < n; ++at) {
    if (at % 4096 == 0) monitor.checkpoint();
    lengths[at] = length_of(factors[eligible[at]], depth_);
    order[at] = {biases[eligible[at]] + lengths[at], uint32_t(at)};
  }
  radix_sort(span(order), [](Candidate candidate) { return candidate.key >> 32; });
  for (int64_t at = 0; at < n; ++at) items_[at] = eligible[order[at].position()];
  positions_ = positions_in(items_, factors.n_rows);

  panels_.resize(n_panels * (depth_ + 1) * kPanel);
  reaches_.resize(n_panels);
  Reach reach{kNever, 0};
  for (int64_t at = n - 1; at >= 0; --at) {
    biases_[at] = biases[items_[at]];
    reach = {std::max(reach.bias, biases_[at]),
             std::max(reach.length, lengths[order[at].position()])};
    reaches_[at / kPanel] = reach;
  }
}

const float* Catalog::panel(int64_t number, Vector<float>& spare) const {
  const int64_t area = (depth_ + 1) * kPanel, n = std::ssize(items_);
  float* packed = &panels_[number * area];
  State state = states_[number];
  if (state == State::kPacked) return packed;
  const bool is_shared =
      state == State::kEmpty && states_[number].compare_exchange_strong(state, State::kClaimed);
  if (!is_shared) {
    spare.resize(area);
    packed = spare.data();
  }
  for (int64_t lane = 0, at = number * kPanel; lane < kPanel; ++lane, ++at) {
    const float* const factors = factors_[items_[std::min(at, n - 1)]];
    packed[lane] = at < n ? biases_[at] : kNever;
    for (int64_t factor = 0; factor < depth_; ++factor)
      packed[(factor + 1) * kPanel + lane] = factors[factor];
  }
  if (is_shared) states_[number] = State::kPacked;
  return packed;
}

// One thread's work on a block of users.
class Catalog::Search {
 public:
  Search(const Catalog& catalog, int64_t n_users, int64_t k)
      : catalog_(catalog),
        k_(k),
        n_words_(count_chunks(catalog.items_.size(), 64)),
        heaps_(n_users * k),
        seen_(n_users * n_words_, 0) {}

  void run(DenseView users, span<const int32_t> rows, const SparseView* seen, Monitor& monitor) {
    const int64_t depth = catalog_.depth_;
    Seeker* active[kBlockUsers];
    int64_t n_active = std::ssize(rows);
    for (int64_t at = 0; at < n_active; ++at) {
      const float* factors = users[rows[at]];
      seekers_[at] = {factors, length_of(factors, depth), kNever, &heaps_[at * k_],
                      0,       &seen_[at * n_words_]};
      active[at] = &seekers_[at];
    }
    for_seen(rows, seen, [](uint64_t& word, int bit) { word |= uint64_t{1} << bit; });
    for (size_t number = 0; number < catalog_.reaches_.size() && n_active > 0; ++number) {
      if (number % 64 == 63) monitor.checkpoint();
      const Reach reach = catalog_.reaches_[number];
      for (Seeker* seeker : span(active, std::exchange(n_active, 0))) {
        active[n_active] = seeker;
        n_active += reach.bias + seeker->length * reach.length > seeker->threshold;
      }
      const float* panel = catalog_.panel(number, spare_);
      int64_t at = 0;
      for (; at + kTileUsers <= n_active; at += kTileUsers)
        meet<kTileUsers>(active + at, panel, depth, number * kPanel, k_);
      for (; at < n_active; ++at) meet<1>(active + at, panel, depth, number * kPanel, k_);
    }
    for_seen(rows, seen, [](uint64_t& word, int) { word = 0; });
  }

  span<const Candidate> sorted(int64_t at) {
    const span<Candidate> best(seekers_[at].heap, seekers_[at].size);
    radix_sort(best, [](Candidate candidate) { return candidate.key; });
    return best;
  }

 private:
  template <class Change>
  void for_seen(span<const int32_t> rows, const SparseView* seen, Change change) {
    for (size_t at = 0; seen && at < rows.size(); ++at) {
      for (const int32_t item : seen->columns[rows[at]]) {
        const int32_t position = catalog_.positions_[item];
        if (position >= 0) change(seekers_[at].seen[position / 64], position % 64);
      }
    }
  }

  const Catalog& catalog_;
  const int64_t k_, n_words_;
  Vector<Candidate> heaps_;
  Vector<uint64_t> seen_;
  Vector<float> spare_;
  Seeker seekers_[kBlockUsers];
};

Sparse Catalog::best(DenseView users, span<const int32_t> rows, const SparseView* seen, int64_t k,
                     Monitor& monitor) const {
  require(users.n_columns == depth_, "the factors differ in number");
  require(!seen || (seen->size() == users.n_rows && seen->n_columns == std::ssize(positions_)),
          "what was seen does not match the factors");
  check_indices(rows, users.n_rows);
  const int64_t n = std::ssize(rows);
  k = std::min(k, int64_t(items_.size()));
  Rankings rankings(n, k, monitor);
  std::vector<std::unique_ptr<Search>> searches(monitor.n_threads());
  parallel_for(monitor, k > 0 ? n : 0, kBlockUsers, [&](int64_t begin, int64_t end, int worker) {
    auto& search = searches[worker];
    if (!search) search = std::make_unique<Search>(*this, std::min(n, kBlockUsers), k);
    search->run(users, rows.subspan(begin, end - begin), seen, monitor);
    for (int64_t at = begin; at < end; ++at) rankings.set(at, search->sorted(at - begin), items_);
    monitor.advance(end - begin);
  });
  return std::move(rankings).finish();
}

}  // namespace pyminer::recommend

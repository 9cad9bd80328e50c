#include "submodular/influence.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "common/random.hpp"
#include "submodular/cascades.hpp"
#include "submodular/member_pages.hpp"

namespace pyminer::submodular {
namespace {

constexpr int kWorlds = Cascades::kWorlds;

// Calls visit(cascades, first world, number of worlds, worker) for `width` worlds at a time.
template <class Visit>
void for_each_batch(const Network& network, int64_t n_worlds, int64_t width, uint64_t seed,
                    Monitor& monitor, Visit visit) {
  struct Worker {
    Cascades cascades;
    Vector<uint32_t> marks;
  };
  PerWorker<Worker> workers(monitor.n_threads());
  const int64_t grain = width * std::clamp<int64_t>(n_worlds / width / 256, 1, 64);
  monitor.expect(n_worlds);
  parallel_for(monitor, n_worlds, grain, [&](int64_t begin, int64_t end, int id) {
    Worker& worker = workers[id];
    worker.marks.resize(network.n_nodes(), 0);
    for (int64_t first = begin; first < end; first += width) {
      worker.cascades.enter(network, worker.marks, seed, first);
      visit(worker.cascades, first, static_cast<int>(std::min(width, end - first)), id);
      worker.cascades.undo();
    }
    monitor.advance(end - begin);
  });
}

// Calls visit(cascades, first set, worker) for each batch of reverse-reachable sets.
template <class Visit>
void sample_sets(const Network& reversed, int64_t n_sets, uint64_t seed, Monitor& monitor,
                 Visit visit) {
  const int64_t n = reversed.n_nodes();
  require(reversed.is_reversed && n > 0, "sampling needs a reversed network with nodes");
  const int64_t n_in_turn = n_sets / n * n;
  for_each_batch(reversed, n_sets, kWorlds, seed, monitor,
                 [&](Cascades& cascades, int64_t first, int size, int worker) {
                   Random random(~seed, first);
                   int64_t turn = first % n;
                   for (int at = 0; at < size; ++at, turn = turn + 1 < n ? turn + 1 : 0) {
                     cascades.start(first + at < n_in_turn ? turn : random.below(n), at);
                   }
                   cascades.spread(monitor);
                   visit(cascades, first, worker);
                 });
}

class SpreadInWorlds final : public Objective {
 public:
  SpreadInWorlds(const Network& network, int64_t n_worlds, uint64_t seed)
      : network_(network), n_worlds_(n_worlds), seed_(seed) {}

  int64_t n_candidates() const override { return network_.n_nodes(); }
  double ceiling() const override { return static_cast<double>(n_candidates()); }

  double clear() override {
    reached_.assign(count_chunks(n_worlds_, kWorlds) * n_candidates(), 0);
    return value_ = 0;
  }

  double add(int32_t candidate, Monitor& monitor) override {
    double gain;
    reach({&candidate, 1}, {&gain, 1}, &Cascades::keep, monitor);
    return value_ += gain;
  }

  void gains(Candidates candidates, span<double> out, Monitor& monitor) override {
    reach(candidates, out, &Cascades::undo, monitor);
  }

 private:
  struct Worker {
    Cascades cascades;
    Vector<int64_t> counts;
  };

  void reach(Candidates candidates, span<double> out, void (Cascades::*finish)(),
             Monitor& monitor) {
    workers_.resize(monitor.n_threads());
    for (Worker& worker : workers_) worker.counts.assign(out.size(), 0);
    parallel_for(monitor, n_worlds_, kWorlds, [&](int64_t begin, int64_t end, int id) {
      auto& [cascades, counts] = static_cast<Worker&>(workers_[id]);
      const int64_t n = n_candidates();
      cascades.enter(network_, span(reached_).subspan(begin / kWorlds * n, n), seed_, begin);
      for (size_t at = 0; at < candidates.size(); ++at) {
        for (int world = 0; world < end - begin; ++world) cascades.start(candidates[at], world);
        cascades.spread(monitor);
        counts[at] += std::ssize(cascades.nodes());
        (cascades.*finish)();
      }
    });
    for (size_t at = 0; at < out.size(); ++at) {
      int64_t count = 0;
      for (const Worker& worker : workers_) count += worker.counts[at];
      out[at] = static_cast<double>(count) / n_worlds_;
    }
  }

  const Network& network_;
  const int64_t n_worlds_;
  const uint64_t seed_;
  Vector<uint32_t> reached_;  // for each batch of worlds, the marks of the current seeds
  PerWorker<Worker> workers_;
  double value_ = 0;
};

}  // namespace

Spread simulate(const Network& forward, Candidates seeds, int64_t n_worlds, uint64_t seed,
                Monitor& monitor) {
  require(!forward.is_reversed && n_worlds > 0, "simulation needs a forward network and a world");
  check_indices(seeds, forward.n_nodes());
  struct Sums {
    Vector<int64_t> gains;
    unsigned __int128 squares = 0;
  };
  PerWorker<Sums> sums(monitor.n_threads());
  for (Sums& own : sums) own.gains.assign(seeds.size(), 0);
  // Cascades that could be large fill the queue by themselves.
  const int64_t width = std::clamp<int64_t>((1 << 22) / (forward.n_nodes() + 1), 1, kWorlds);
  for_each_batch(forward, n_worlds, width, seed, monitor,
                 [&](Cascades& cascades, int64_t, int size, int worker) {
                   for (size_t at = 0; at < seeds.size(); ++at) {
                     sums[worker].gains[at] -= std::ssize(cascades.nodes());
                     for (int world = 0; world < size; ++world) cascades.start(seeds[at], world);
                     cascades.spread(monitor);
                     sums[worker].gains[at] += std::ssize(cascades.nodes());
                   }
                   uint64_t sizes[kWorlds] = {};
                   for (const uint8_t world : cascades.worlds()) ++sizes[world];
                   for (const uint64_t reached : sizes) sums[worker].squares += reached * reached;
                 });
  Spread spread{Vector<double>(seeds.size()), 0};
  for (size_t worker = 1; worker < sums.size(); ++worker) {
    sums[0].squares += sums[worker].squares;
    for (size_t at = 0; at < seeds.size(); ++at) sums[0].gains[at] += sums[worker].gains[at];
  }
  for (size_t at = 0; at < seeds.size(); ++at)
    spread.gains[at] = 1.0 * sums[0].gains[at] / n_worlds;
  const double mean = std::accumulate(spread.gains.begin(), spread.gains.end(), 0.0);
  spread.variance = std::max(static_cast<double>(sums[0].squares) / n_worlds - mean * mean, 0.0);
  return spread;
}

std::unique_ptr<Objective> spread_in_worlds(const Network& forward, int64_t n_worlds, uint64_t seed,
                                            Monitor& monitor) {
  require(!forward.is_reversed && n_worlds > 0, "simulation needs a forward network and a world");
  monitor.require_memory(4.0 * forward.n_nodes() * count_chunks(n_worlds, kWorlds),
                         "The sampled worlds", "Lower n_simulations, or use algorithm='auto'.");
  return std::make_unique<SpreadInWorlds>(forward, n_worlds, seed);
}

Sets reverse_reachable(const Network& reversed, int64_t n_sets, uint64_t seed, Monitor& monitor) {
  require(n_sets <= INT32_MAX, "more than 2**31 - 1 sets");
  MemberPages pages(reversed.n_nodes(), monitor);
  sample_sets(reversed, n_sets, seed, monitor, [&](Cascades& cascades, int64_t first, int worker) {
    pages.add(cascades.nodes(), cascades.worlds(), static_cast<int32_t>(first), worker);
  });
  return pages.by_node();
}

std::pair<int64_t, int64_t> count_met(const Network& reversed, Candidates seeds, int64_t n_sets,
                                      uint64_t seed, Monitor& monitor) {
  check_indices(seeds, reversed.n_nodes());
  Vector<uint8_t> is_seed(reversed.n_nodes(), 0);
  for (const int32_t node : seeds) is_seed[node] = 1;
  struct Counts {
    int64_t met = 0, members = 0;
  };
  PerWorker<Counts> counts(monitor.n_threads());
  sample_sets(reversed, n_sets, seed, monitor, [&](Cascades& cascades, int64_t, int worker) {
    const auto nodes = cascades.nodes();
    uint32_t met = 0;
    for (size_t at = 0; at < nodes.size(); ++at) {
      met |= uint32_t{is_seed[nodes[at]]} << cascades.worlds()[at];
    }
    counts[worker].met += std::popcount(met);
    counts[worker].members += std::ssize(nodes);
  });
  std::pair<int64_t, int64_t> total{0, 0};
  for (const Counts& own : counts) total = {total.first + own.met, total.second + own.members};
  return total;
}

}  // namespace pyminer::submodular

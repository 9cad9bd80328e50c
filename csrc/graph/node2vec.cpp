#include "graph/node2vec.hpp"

#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "common/simd.hpp"
#include "graph/skipgram.hpp"

namespace pyminer::graph {
namespace {

constexpr int64_t kMostWalksPerRound = 32, kBatchSteps = 1 << 18;
constexpr int64_t kNoisePerNode = 16;
constexpr int kFullChanges = 2;  // how many walks of a round can change a row in full

// The changes that a walk makes to some rows. Row 2u is node u as an input, and 2u + 1 as a target.
struct Draft {
  Vector<uint32_t> rows;
  Vector<float> values;
};

struct Scratch {
  Vector<int32_t> slots;  // a hash table of positions in the draft
  Vector<float*> inputs, centres, window;
  Vector<float> steps;
};

class Trainer {
 public:
  Trainer(AdjacencyView outgoing, const WalkOptions& walking, const EmbeddingOptions& options,
          Monitor& monitor)
      : walker_(outgoing, walking, monitor),
        walking_(walking),
        options_(options),
        monitor_(monitor),
        n_(outgoing.size()),
        scratches_(monitor.n_threads()) {
    // In a small graph the walks of a round would all change the same rows.
    drafts_.resize(std::clamp<int64_t>(n_ / walking.length, 1, kMostWalksPerRound));
    const double draft_rows = (kTargets + 1.0) * walking.length;
    monitor.require_memory(4.0 * width_ * (3 * n_ + drafts_.size() * draft_rows) +
                               100.0 * (n_ + walking.length * drafts_.size()),
                           "The embedding",
                           "Lower n_components or walk_length, or raise memory_limit.");
    starts_.resize(n_);
    std::iota(starts_.begin(), starts_.end(), 0);
    n_changes_.assign(2 * n_, 0);
    initialize();
  }

  Vector<float> train() {
    count_visits();
    const double n_passes = double(walking_.n_walks) * options_.epochs;
    monitor_.expect(1'000'000);
    int64_t reported = 0;
    for (int64_t pass = 0; pass < n_passes; ++pass) {
      each_batch(pass, [&](const Sets& walks, int64_t first) {
        for (int64_t at = 0; at < walks.size(); at += drafts_.size()) {
          const double progress = (first + at) / (n_passes * n_);
          train_round(walks, at, first, options_.learning_rate * std::max(1 - progress, 0.004));
          monitor_.advance(int64_t(1e6 * progress) - std::exchange(reported, 1e6 * progress));
        }
      });
    }
    Vector<float> embedding(n_ * options_.n_components);
    for (int64_t node = 0; node < n_; ++node) {
      const float *input = row_at(2 * node), *target = row_at(2 * node + 1);
      std::transform(input, input + options_.n_components, target,
                     &embedding[node * options_.n_components],
                     [](float a, float b) { return (a + b) / 2; });
    }
    return embedding;
  }

 private:
  float* row_at(int64_t row) { return &model_[row * width_]; }
  Random random_for(int purpose, uint64_t stream) const {
    return Random(hash_integer(purpose, Random(walking_.seed).next()), stream);
  }

  void initialize() {
    model_.resize(2 * n_ * width_);
    parallel_for(monitor_, n_, 4096, [&](int64_t begin, int64_t end, int) {
      Random random = random_for(0, begin);
      std::fill_n(row_at(2 * begin), 2 * (end - begin) * width_, 0.f);
      for (int64_t node = begin; node < end; ++node) {
        std::generate_n(row_at(2 * node), options_.n_components,
                        [&] { return float((2 * random.uniform() - 1) / options_.n_components); });
      }
    });
  }

  // Calls use(walks, the number of the first) until each node has started a walk.
  template <class Use>
  void each_batch(int64_t pass, Use use) {
    random_for(1, pass).shuffle(span(starts_));
    const int64_t size = (kBatchSteps / walking_.length / drafts_.size() + 1) * drafts_.size();
    for (int64_t at = 0; at < n_; at += size) {
      const auto starts = span(starts_).subspan(at, std::min(size, n_ - at));
      use(walker_.walk(starts, pass * n_ + at, monitor_), pass * n_ + at);
    }
  }

  // Negative samples are drawn by a node's visits to the power 3/4.
  void count_visits() {
    Vector<double> weights(n_, 0.0);
    each_batch(0, [&](const Sets& walks, int64_t) {
      for (const int32_t node : walks.values) ++weights[node];
    });
    for (double& visits : weights) visits = std::sqrt(visits * std::sqrt(visits));
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    for (int32_t node = 0; node < n_; ++node) {
      noise_.resize(std::llround(weights[node] / weights.back() * kNoisePerNode * n_), node);
    }
  }

  void train_round(const Sets& walks, int64_t at, int64_t first, double rate) {
    const int64_t n_walks = std::min(std::ssize(drafts_), walks.size() - at);
    parallel_for(monitor_, n_walks, 1, [&](int64_t i, int64_t, int worker) {
      train_walk(walks[at + i], float(rate), random_for(2, first + at + i), drafts_[i],
                 scratches_[worker]);
    });
    const int64_t n_parts = std::min<int64_t>(monitor_.n_threads(), n_walks);
    parallel_for(monitor_, n_parts, 1,
                 [&](int64_t part, int64_t, int) { merge(n_walks, part, n_parts); });
  }

  // Leaves the changes of its rows in the draft.
  void train_walk(span<const int32_t> walk, float rate, Random random, Draft& draft, Scratch& own) {
    draft.rows.clear();
    const int64_t length = walk.size(), width = width_;
    if (length < 2) return;
    draft.values.resize((2 + kNegatives) * length * width);
    own.slots.assign(std::bit_ceil<uint64_t>(8 * length), -1);
    const auto copy_of = [&](uint32_t row) {
      uint64_t at = scale_to(row * kGolden, own.slots.size());
      while (own.slots[at] >= 0 && draft.rows[own.slots[at]] != row)
        at = (at + 1) & (own.slots.size() - 1);
      if (own.slots[at] < 0) {
        own.slots[at] = static_cast<int32_t>(draft.rows.size());
        draft.rows.push_back(row);
        prefetch_row(row_at(row));
      }
      return &draft.values[own.slots[at] * width];
    };
    own.inputs.resize(length), own.centres.resize(length);
    for (int64_t i = 0; i < length; ++i) {
      own.inputs[i] = copy_of(2u * walk[i]), own.centres[i] = copy_of(2u * walk[i] + 1);
    }
    const size_t n_copies = draft.rows.size();
    for (int64_t i = 0; i < kNegatives * length; ++i)
      draft.rows.push_back(2u * noise_[random.below(noise_.size())] + 1);
    for (size_t i = 0; i < n_copies; ++i)
      std::copy_n(row_at(draft.rows[i]), width, &draft.values[i * width]);

    own.window.resize(length), own.steps.resize(kScratchPerInput * length);
    for (int64_t centre = 0; centre < length; ++centre) {
      if (centre % 256 == 255) monitor_.checkpoint();
      const int64_t reach = 1 + random.below(options_.window);
      size_t size = 0;
      for (int64_t i = std::max<int64_t>(centre - reach, 0);
           i < std::min(centre + reach + 1, length); ++i) {
        own.window[size] = own.inputs[i];
        size += i != centre;
      }
      Targets targets{{own.centres[centre]}, {own.centres[centre]}};
      for (int t = 1; t < kTargets; ++t) {
        const size_t slot = n_copies + centre * kNegatives + t - 1;
        targets.rows[t] = row_at(draft.rows[slot]),
        targets.changes[t] = &draft.values[slot * width];
        std::fill_n(targets.changes[t], width, 0.f);
        prefetch_row(row_at(draft.rows[std::min(slot + kNegatives, draft.rows.size() - 1)]));
      }
      train_window(span(own.window).first(size), targets, width, rate, own.steps);
    }
    for (size_t i = 0; i < n_copies; ++i)
      add_row(&draft.values[i * width], row_at(draft.rows[i]), -1);
  }

  // Adds the changes of one part of the rows. How the rows are parted does not affect any of them.
  void merge(int64_t n_walks, uint64_t part, uint64_t n_parts) {
    std::vector<std::pair<uint32_t, const float*>> changes;
    for (const Draft& draft : span(drafts_).first(n_walks)) {
      for (size_t i = 0; i < draft.rows.size(); ++i) {
        if (scale_to(draft.rows[i] / 64 * kGolden, n_parts) != part) continue;
        changes.emplace_back(draft.rows[i], &draft.values[i * width_]);
        ++n_changes_[draft.rows[i]];
      }
    }
    for (size_t at = 0; at < changes.size(); ++at) {
      const auto [row, change] = changes[at];
      const auto ahead = changes[std::min(at + 4, changes.size() - 1)];
      prefetch_row(row_at(ahead.first)), prefetch_row(ahead.second);
      add_row(row_at(row), change, std::min(1.f, float{kFullChanges} / n_changes_[row]));
    }
    for (const auto& change : changes) n_changes_[change.first] = 0;
  }

  void prefetch_row(const float* row) const {
    for (int64_t i = 0; i < width_; i += kRowAlign) simd::prefetch(row + i);
  }

  void add_row(float* __restrict to, const float* __restrict from, float factor) const {
    for (int64_t i = 0, width = width_; i < width; ++i) to[i] += factor * from[i];
  }

  const Walker walker_;
  const WalkOptions walking_;
  const EmbeddingOptions options_;
  Monitor& monitor_;
  const int64_t n_, width_ = count_chunks(options_.n_components, kRowAlign) * kRowAlign;
  Vector<float> model_;
  Vector<int32_t> noise_;
  Vector<int32_t> starts_;
  Vector<uint32_t> n_changes_;
  std::vector<Padded<Draft>> drafts_;
  PerWorker<Scratch> scratches_;
};

}  // namespace

Vector<float> embed_nodes(AdjacencyView outgoing, const WalkOptions& walking,
                          const EmbeddingOptions& options, Monitor& monitor) {
  require(options.n_components > 0 && options.window > 0, "an embedding needs a size and a window");
  return Trainer(outgoing, walking, options, monitor).train();
}

}  // namespace pyminer::graph

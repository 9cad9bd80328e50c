#include "tree/grow.hpp"

#include <deque>

#include "common/parallel.hpp"
#include "tree/histogram.hpp"
#include "tree/sparse_rows.hpp"
#include "tree/splitter.hpp"

namespace pyminer::tree {
namespace {

constexpr const char* kWaysOut = "Set max_depth or min_samples_leaf, or grow fewer trees.";

struct Training {
  const Features& rows;
  const Targets targets;
  const Bins bins;
  const Problem& problem;
  const Vector<uint8_t> binned;
  const SparseRows* sparse;  // if given, it stands in for `rows` and `binned`
  Monitor& monitor;
  std::atomic<int64_t> n_nodes{0};
};

// A leaf that may still be split.
struct Task {
  span<Sample> samples;
  int32_t node;
  int64_t depth;
  uint64_t seed;
  int histograms = -1;  // in the grower's pool, if they are known
};

template <bool kPair>
class Grower {
 public:
  explicit Grower(Training& training)
      : training_(training),
        problem_(training.problem),
        layout_(problem_),
        splitter_(problem_, training.bins),
        n_features_(training.bins.n_features()),
        counts_all_(2 * problem_.max_features >= n_features_) {}

  void draw(const Start& start, Vector<Sample>& samples) const {
    draw(Bag(problem_, start.tree), start, samples);
    if (samples.empty()) draw(Bag(), start, samples);  // as can happen with very few rows
    require(!samples.empty(), "a tree has no rows");
  }

  void draw(const Bag& bag, const Start& start, Vector<Sample>& samples) const {
    samples.resize(start.end - start.begin + 1);
    size_t n = 0;
    for (int64_t row = start.begin; row < start.end; ++row) {
      const int draws = training_.targets.draws(bag, row);
      samples[n] = training_.targets.sample(problem_, row, draws);
      n += draws > 0;
    }
    samples.resize(n);
  }

  // Grows `tree` from the task, whose node is its root. Leaves of up to `deferred_rows` rows are
  // left for other threads, and returned.
  std::vector<Task> grow(Task root, double& root_weight, size_t deferred_rows = 0) {
    const int64_t width = layout_.size();
    tree.links.clear();
    tree.numbers.clear();
    tree.subsets.clear();
    tree.n_values = problem_.n_values();
    root.node = tree.add_leaves(1);
    std::vector<Task> deferred;
    tasks_.assign(1, root);
    stats_.assign(width, 0.0);
    for (const Sample& sample : root.samples) layout_.add(stats_.data(), sample);
    if (root_weight == 0) root_weight = stats_[0];
    shares_threads_ = deferred_rows > 0;
    while (!tasks_.empty()) {
      Task task = tasks_.back();
      tasks_.pop_back();
      totals_.assign(stats_.end() - width, stats_.end());
      stats_.resize(stats_.size() - width);
      account_for(task);
      describe(problem_, totals_.data(), task.samples.size(), tree.numbers_of(task.node));
      if (task.samples.size() <= deferred_rows) {
        deferred.push_back({task.samples, task.node, task.depth, task.seed});
      } else if (is_open(task) && find_split(task) && splitter_.is_worthwhile(root_weight)) {
        split(task);
      } else if (problem_.n_classes == 0) {
        tree.numbers_of(task.node)[kValues] = mean_of(task.samples);
      }
      if (task.histograms >= 0) free_histograms_.push_back(task.histograms);
    }
    return deferred;
  }

  Trees tree;

 private:
  void account_for(const Task& task) {
    ++n_unpaid_nodes_;
    if ((n_unpaid_rows_ += (task.samples.size() + 16) * problem_.max_features) < 1 << 18) return;
    n_unpaid_rows_ = 0;
    const double node_bytes = sizeof(Link) + 8 * (kValues + problem_.n_values());
    training_.monitor.require_memory(
        2 * node_bytes * (training_.n_nodes += std::exchange(n_unpaid_nodes_, 0)), "The trees",
        kWaysOut);
    training_.monitor.checkpoint();
  }

  bool is_open(const Task& task) const {
    if (!may_split(problem_, totals_.data(), task.samples.size(), task.depth)) return false;
    const auto target_of = [&](const Sample& sample) {
      return training_.targets.values[sample.row];
    };
    return problem_.n_classes > 0 || std::ranges::any_of(task.samples, [&](const Sample& sample) {
             return target_of(sample) != target_of(task.samples[0]);
           });
  }

  // From the targets themselves, so that equal ones give exactly their value.
  double mean_of(span<const Sample> samples) const {
    const auto targets = training_.targets.values;
    const double first = targets[samples[0].row];
    double sum = 0;
    for (const Sample& sample : samples) sum += sample.weight * (targets[sample.row] - first);
    return first + sum / totals_[0];
  }

  bool find_split(Task& task) {
    splitter_.start(totals_.data());
    const auto is_found = [&] { return splitter_.best.gain >= 0; };
    if (training_.sparse) {
      sparse_node_.offer_features(*training_.sparse, task.samples, problem_.max_features, task.seed,
                                  [&](int32_t feature, span<Valued> values, bool has_zeros) {
                                    splitter_.offer_values(feature, values, has_zeros);
                                    return is_found();
                                  });
      return is_found();
    }
    const auto candidates = order_.first(problem_.max_features, n_features_, task.seed);
    const bool is_small = task.samples.size() <= kSmallRows;
    if (is_small) {
      for (const int32_t feature : candidates) offer_few(task, feature);
    } else {
      offer_histograms(task, candidates, counts_all_);
    }
    if (is_found()) return true;
    // Every other feature gets its chance, and at last the values that share a bin.
    const auto all = order_.first(n_features_, n_features_, task.seed);
    if (!is_small && candidates.size() < all.size()) offer_histograms(task, all, true);
    for (size_t at = candidates.size(); is_small && at < all.size() && !is_found(); ++at)
      offer_few(task, all[at]);
    for (size_t at = 0; at < all.size() && !is_found(); ++at) {
      const Scale scale = training_.bins.scale(all[at]);
      if (scale == Scale::kCoarse
              ? !is_small
              : scale == Scale::kCategories && training_.bins.n_bins(all[at]) > kRareBin) {
        offer_values(task, all[at]);
      }
    }
    return is_found();
  }

  void offer_few(const Task& task, int32_t feature) {
    if (training_.bins.scale(feature) == Scale::kCoarse) return offer_values(task, feature);
    splitter_.offer_bins(feature, task.samples, &training_.binned[feature], n_features_);
  }

  void offer_values(const Task& task, int32_t feature) {
    valued_.resize(task.samples.size());
    std::visit(
        [&](const auto x) {
          Valued* to = valued_.data();
          for (const Sample& sample : task.samples) *to++ = {x[sample.row].values[feature], sample};
        },
        training_.rows);
    splitter_.offer_values(feature, valued_);
  }

  void offer_histograms(Task& task, span<const int32_t> features, bool of_all) {
    if (task.histograms < 0 || !counts_all_) {
      if (task.histograms >= 0) free_histograms_.push_back(task.histograms);
      task.histograms = count(task.samples, of_all ? span<const int32_t>() : features);
    }
    zoomed_.clear();
    for (size_t slot = 0; slot < features.size(); ++slot) {
      const double* histogram =
          &pool_[task.histograms][(of_all ? features[slot] : slot) * kBins * layout_.size()];
      if (splitter_.offer_histogram(features[slot], histogram) &&
          task.samples.size() <= kZoomRows) {
        zoomed_.push_back(features[slot]);
      }
    }
    for (const int32_t feature : zoomed_) offer_values(task, feature);
  }

  // Calls visit(first, end) on the parts of the histograms that their features use.
  template <class Visit>
  void for_each_part(span<const int32_t> features, Visit visit) const {
    const int64_t width = layout_.size();
    for (int64_t slot = 0; slot < (features.empty() ? n_features_ : std::ssize(features)); ++slot) {
      const int64_t first = slot * kBins * width;
      visit(first, first + training_.bins.n_bins(features.empty() ? slot : features[slot]) * width);
      visit(first + kMissingBin * width, first + kBins * width);
    }
  }

  int cleared_histograms(span<const int32_t> features) {
    if (free_histograms_.empty()) {
      free_histograms_.push_back(pool_.size());
      pool_.emplace_back();
    }
    const int index = free_histograms_.back();
    free_histograms_.pop_back();
    const size_t size = (features.empty() ? n_features_ : features.size()) * kBins * layout_.size();
    if (pool_[index].size() < size) {
      training_.monitor.require_memory(8.0 * size * pool_.size() * training_.monitor.n_threads(),
                                       "The histograms",
                                       "Set max_features, or use fewer classes or features.");
      pool_[index].resize(size);
    }
    for_each_part(features, [to = pool_[index].data()](int64_t first, int64_t end) {
      std::fill(to + first, to + end, 0.0);
    });
    return index;
  }

  int count(span<const Sample> samples, span<const int32_t> features) {
    const int64_t grain = (1 << 17) / (features.empty() ? n_features_ : features.size()) + 1;
    const bool is_shared = shares_threads_ && std::ssize(samples) > grain;
    parts_.clear();
    for (int worker = 0; worker < (is_shared ? training_.monitor.n_threads() : 1); ++worker)
      parts_.push_back(cleared_histograms(features));
    const auto add = [&](int64_t begin, int64_t end, int worker) {
      add_to_histograms(layout_, samples.subspan(begin, end - begin), training_.binned.data(),
                        n_features_, features, pool_[parts_[worker]].data());
    };
    if (is_shared) {
      parallel_for(training_.monitor, samples.size(), grain, add);
    } else {
      for (int64_t begin = 0; begin < std::ssize(samples); begin += grain) {
        if (begin > 0) training_.monitor.checkpoint();
        add(begin, std::min<int64_t>(begin + grain, samples.size()), 0);
      }
    }
    for (const int part : span(parts_).subspan(1)) {
      accumulate(parts_[0], part, 1, features);
      free_histograms_.push_back(part);
    }
    return parts_[0];
  }

  void accumulate(int into, int from, double sign, span<const int32_t> features) {
    for_each_part(features, [sign, to = pool_[into].data(), added = pool_[from].data()](
                                int64_t first, int64_t end) {
      for (int64_t at = first; at < end; ++at) to[at] += sign * added[at];
    });
  }

  // A stable partition without a branch. Returns how many go left.
  template <class GoesRight>
  size_t partition(span<Sample> samples, GoesRight goes_right) {
    if (spare_.size() < samples.size()) spare_.resize(samples.size());
    Sample *left = samples.data(), *right = spare_.data();
    for (const Sample sample : samples) {
      const bool is_right = goes_right(sample.row);
      *left = *right = sample;
      left += !is_right;
      right += is_right;
    }
    std::copy(spare_.data(), right, left);
    return left - samples.data();
  }

  size_t partition(span<Sample> samples, const Split& split) {
    if (training_.sparse) {
      const double* values = sparse_node_.values_of(*training_.sparse, samples, split.feature);
      return partition(samples, DenseView<double>{values, training_.sparse->rows.size(), 1, 1}, 0,
                       split);
    }
    const uint8_t* column = &training_.binned[split.feature];
    const int64_t stride = n_features_;
    if (split.has_subset) {
      return partition(samples, [=, subset = split.subset](int64_t row) {
        return has_bit(subset.data(), column[row * stride]);
      });
    }
    if (split.last_left_bin >= 0) {
      // Adding one wraps the bin of gaps around to the lowest.
      const uint8_t shift = !split.gaps_go_right, last = split.last_left_bin + shift;
      return partition(samples,
                       [=](int64_t row) { return uint8_t(column[row * stride] + shift) > last; });
    }
    return std::visit([&](const auto x) { return partition(samples, x, split.feature, split); },
                      training_.rows);
  }

  template <class T>
  size_t partition(span<Sample> samples, DenseView<T> x, int32_t column, const Split& split) {
    return partition(
        samples, [x, column, threshold = split.threshold, gaps = split.gaps_go_right](int64_t row) {
          const double value = x[row].values[column];
          return (value > threshold) | ((value != value) & gaps);
        });
  }

  void split(Task& task) {
    const Split& best = splitter_.best;
    const size_t n_left = partition(task.samples, best);
    const int32_t left = best.apply(tree, task.node);
    Task children[2] = {
        {task.samples.first(n_left), left, task.depth + 1, child_seed(task.seed, 0)},
        {task.samples.subspan(n_left), left + 1, task.depth + 1, child_seed(task.seed, 1)}};
    require(n_left > 0 && n_left < task.samples.size(), "the rows changed while a tree was grown");
    const int larger = children[1].samples.size() > n_left;
    if (counts_all_ && task.histograms >= 0 && task.depth + 1 < problem_.max_depth &&
        children[larger].samples.size() > 4 * kSmallRows) {
      children[!larger].histograms = count(children[!larger].samples, {});
      children[larger].histograms = std::exchange(task.histograms, -1);
      accumulate(children[larger].histograms, children[!larger].histograms, -1, {});
    }
    // The smaller child comes next, so that few tasks and histograms wait.
    for (const int side : {larger, 1 - larger}) {
      tasks_.push_back(children[side]);
      for (int64_t stat = 0; stat < layout_.size(); ++stat)
        stats_.push_back(side ? totals_[stat] - best.left[stat] : best.left[stat]);
    }
  }

  Training& training_;
  const Problem& problem_;
  const Layout<kPair> layout_;
  Splitter<kPair> splitter_;
  const int64_t n_features_;
  const bool counts_all_;
  bool shares_threads_ = false;
  int64_t n_unpaid_rows_ = 0, n_unpaid_nodes_ = 0;
  FeatureOrder order_;
  SparseNode sparse_node_;
  std::vector<Task> tasks_;
  Vector<double> stats_, totals_;  // of the waiting tasks, and of the current one
  std::vector<Vector<double>> pool_;
  Vector<int> free_histograms_, parts_;
  Vector<int32_t> zoomed_;
  Vector<Sample> spare_;
  Vector<Valued> valued_;
};

template <bool kPair>
Forest grow_all(Training& training, span<const Start> starts, Pruning pruning) {
  Monitor& monitor = training.monitor;
  std::deque<Padded<Grower<kPair>>> growers;
  for (int worker = 0; worker < monitor.n_threads(); ++worker) growers.emplace_back(training);
  PerWorker<Vector<Sample>> samples(monitor.n_threads());
  ForestBuilder forest(starts.size(), training.problem.n_values(), pruning, monitor);
  const bool shares_trees = monitor.n_threads() > 1 && std::ssize(starts) < 2 * monitor.n_threads();
  const auto grow_one = [&](int64_t at, int64_t, int worker) {
    Grower<kPair>& grower = growers[worker];
    grower.draw(starts[at], samples[worker]);
    const size_t n = samples[worker].size(),
                 deferred_rows = shares_trees && n > 2048 ? n / (4 * monitor.n_threads()) : 0;
    double root_weight = starts[at].root_weight;
    auto tasks = grower.grow({samples[worker], 0, starts[at].depth, starts[at].seed}, root_weight,
                             deferred_rows);
    if (!tasks.empty()) {
      Trees top = grower.tree;
      std::vector<Trees> subtrees(tasks.size());
      std::ranges::sort(tasks, std::greater{},
                        [](const Task& task) { return task.samples.size(); });
      parallel_for(monitor, tasks.size(), 1, [&](int64_t task, int64_t, int other) {
        growers[other].grow(tasks[task], root_weight);
        subtrees[task] = std::move(growers[other].tree);
      });
      for (size_t task = 0; task < tasks.size(); ++task)
        top.graft(tasks[task].node, subtrees[task].view(), 0);
      grower.tree = std::move(top);
    }
    forest.add(at, grower.tree.view(), 0);
    monitor.advance(1);
  };
  monitor.expect(starts.size());
  if (shares_trees) {
    for (size_t at = 0; at < starts.size(); ++at) grow_one(at, 0, 0);
  } else {
    parallel_for(monitor, starts.size(), 1, grow_one);
  }
  return forest.finish();
}

}  // namespace

Forest grow(const MatrixView& matrix, Targets targets, Bins bins, const Problem& problem,
            span<const Start> starts, Pruning pruning, Monitor& monitor) {
  const Shape shape = pyminer::shape_of(matrix);
  targets.check(problem, shape.n_rows);
  for (const Start& start : starts)
    require(0 <= start.begin && start.begin < start.end && start.end <= shape.n_rows,
            "a tree has no rows");
  monitor.require_memory(
      shape.n_entries + 32.0 * shape.n_rows * std::min<int64_t>(starts.size(), monitor.n_threads()),
      "Growing trees in memory", "Pass the rows as a file, or lower n_jobs.");
  const std::optional<Features> dense = as_dense(matrix);
  const Features rows = dense.value_or(Features{});
  const auto sparse = dense ? nullptr : std::make_unique<SparseRows>(matrix, monitor);
  Training training{rows,
                    targets,
                    bins,
                    problem,
                    dense ? to_bins(rows, bins, monitor) : Vector<uint8_t>(),
                    sparse.get(),
                    monitor};
  return problem.n_stats() == 2 ? grow_all<true>(training, starts, pruning)
                                : grow_all<false>(training, starts, pruning);
}

}  // namespace pyminer::tree

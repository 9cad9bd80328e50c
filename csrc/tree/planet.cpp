#include "tree/planet.hpp"

#include "common/parallel.hpp"
#include "tree/histogram.hpp"
#include "tree/splitter.hpp"

namespace pyminer::tree {
namespace {

void check(span<const OpenLeaf> leaves, TreesView trees, int64_t n_features) {
  trees.check(n_features);
  for (const OpenLeaf& leaf : leaves) {
    require(0 <= leaf.tree && leaf.tree <= leaf.node && leaf.node < std::ssize(trees.links),
            "an open leaf is not in the trees");
  }
}

Vector<int64_t> histogram_starts(span<const OpenLeaf> leaves, const Problem& problem,
                                 int64_t n_features, size_t n_histogram_values, size_t n_extremes) {
  Vector<int64_t> starts{0};
  for (const OpenLeaf& leaf : leaves)
    starts.push_back(starts.back() + histogram_size(problem, n_features, leaf.stage));
  require(problem.counts_rows && size_t(starts.back()) == n_histogram_values &&
              n_extremes == 2 * leaves.size(),
          "the histograms do not match the leaves");
  return starts;
}

span<const int32_t> features_of(const OpenLeaf& leaf, const Problem& problem, int64_t n_features,
                                FeatureOrder& order) {
  return order.first(leaf.stage == kCandidates ? problem.max_features : n_features, n_features,
                     leaf.seed);
}

}  // namespace

int64_t histogram_size(const Problem& problem, int64_t n_features, Stage stage) {
  return (stage == kCandidates ? std::min(problem.max_features, n_features) : n_features) * kBins *
         problem.n_stats();
}

Sets rows_of_leaves(const Features& rows, Targets targets, const Problem& problem, TreesView trees,
                    span<const OpenLeaf> leaves, Monitor& monitor) {
  const Shape shape = shape_of(rows);
  targets.check(problem, shape.n_rows);
  check(leaves, trees, shape.n_columns);
  require(shape.n_rows <= INT32_MAX, "more than 2**31 - 1 rows in one batch");
  Vector<int32_t> leaf_at(trees.links.size(), -1);
  Vector<int64_t> roots;
  for (size_t at = 0; at < leaves.size(); ++at) {
    leaf_at[leaves[at].node] = at;
    roots.push_back(leaves[at].tree);
  }
  std::ranges::sort(roots);
  roots.erase(std::ranges::unique(roots).begin(), roots.end());
  constexpr int64_t kGrain = 1024;
  std::vector<Padded<Sets>> parts(count_chunks(shape.n_rows, kGrain));
  parallel_for(monitor, shape.n_rows, kGrain, [&](int64_t begin, int64_t end, int) {
    std::vector<Bag> bags;
    for (const int64_t root : roots) bags.emplace_back(problem, root);
    Sets& reached = parts[begin / kGrain];
    std::visit(
        [&](const auto x) {
          for (int64_t row = begin; row < end; ++row) {
            for (size_t at = 0; at < roots.size(); ++at) {
              if (targets.draws(bags[at], row) == 0) continue;
              const int32_t leaf = leaf_at[trees.descend(roots[at], x[row].values)];
              if (leaf >= 0) reached.values.push_back(leaf);
            }
            reached.end_row();
          }
        },
        rows);
  });
  Sets all;
  for (Sets& part : parts) all.extend(std::exchange(part, {}));
  return transpose(all, leaves.size());
}

void count_level(const Features& rows, Targets targets, Bins bins, const Problem& problem,
                 TreesView trees, span<const OpenLeaf> leaves, span<double> histograms,
                 span<double> extremes, Monitor& monitor) {
  const int64_t n_features = bins.n_features();
  const auto starts =
      histogram_starts(leaves, problem, n_features, histograms.size(), extremes.size());
  const Vector<uint8_t> binned = to_bins(rows, bins, monitor);
  const Sets members = rows_of_leaves(rows, targets, problem, trees, leaves, monitor);
  PerWorker<FeatureOrder> orders(monitor.n_threads());
  PerWorker<Vector<Sample>> samples(monitor.n_threads());
  parallel_for(monitor, leaves.size(), 1, [&](int64_t at, int64_t, int worker) {
    const Bag bag(problem, leaves[at].tree);
    samples[worker].clear();
    for (const int64_t row : members[at]) {
      samples[worker].push_back(targets.sample(problem, row, targets.draws(bag, row)));
      extremes[2 * at] = std::min(extremes[2 * at], targets.values[row]);
      extremes[2 * at + 1] = std::min(extremes[2 * at + 1], -targets.values[row]);
    }
    add_to_histograms(Layout<false>(problem), samples[worker], binned.data(), n_features,
                      features_of(leaves[at], problem, n_features, orders[worker]),
                      &histograms[starts[at]]);
  });
}

Vector<OpenLeaf> split_level(Trees& trees, span<const OpenLeaf> leaves,
                             span<const double> histograms, span<const double> extremes, Bins bins,
                             const Problem& problem, Monitor& monitor) {
  const int64_t n_features = bins.n_features(), width = problem.n_stats();
  bins.check();
  check(leaves, trees.view(), n_features);
  require(trees.n_values == problem.n_values(), "the trees do not match the problem");
  const auto starts =
      histogram_starts(leaves, problem, n_features, histograms.size(), extremes.size());
  Vector<OpenLeaf> open;
  Splitter<false> splitter(problem, bins);
  FeatureOrder order;
  Vector<double> totals, right(width);
  for (size_t at = 0; at < leaves.size(); ++at) {
    monitor.checkpoint();
    OpenLeaf leaf = leaves[at];
    const double* histogram = &histograms[starts[at]];
    totals.assign(width, 0.0);
    for (int64_t cell = 0; cell < kBins * width; ++cell) totals[cell % width] += histogram[cell];
    const int64_t n_rows = totals.back();
    require(n_rows > 0, "a tree drew no rows: raise max_samples");
    describe(problem, totals.data(), n_rows, trees.numbers_of(leaf.node));
    const bool is_pure = extremes[2 * at] == -extremes[2 * at + 1];
    if (is_pure && problem.n_classes == 0) trees.numbers_of(leaf.node)[kValues] = extremes[2 * at];
    if (is_pure || !may_split(problem, totals.data(), n_rows, leaf.depth)) continue;

    splitter.start(totals.data());
    bool wants_values = n_rows <= kSmallRows;
    const auto features = features_of(leaf, problem, n_features, order);
    for (const int32_t feature : features) {
      wants_values |= splitter.offer_histogram(feature, histogram) && n_rows <= kZoomRows;
      histogram += kBins * width;
    }
    if (wants_values || splitter.best.gain < 0) {
      leaf.stage = wants_values || std::ssize(features) == n_features ? kInMemory : kAllFeatures;
      open.push_back(leaf);
      continue;
    }
    if (!splitter.is_worthwhile(trees.numbers_of(leaf.tree)[kWeight])) continue;
    const int32_t left = splitter.best.apply(trees, leaf.node);
    for (int64_t stat = 0; stat < width; ++stat)
      right[stat] = totals[stat] - splitter.best.left[stat];
    for (const int side : {0, 1}) {
      const Vector<double>& stats = side ? right : splitter.best.left;
      describe(problem, stats.data(), stats.back(), trees.numbers_of(left + side));
      if (!may_split(problem, stats.data(), stats.back(), leaf.depth + 1)) continue;
      open.push_back({left + side, leaf.tree, leaf.depth + 1, child_seed(leaf.seed, side),
                      stats.back() <= kSmallRows ? kInMemory : kCandidates});
    }
  }
  return open;
}

Forest assemble(TreesView tops, int64_t n_trees, span<const Branches> finished, Pruning pruning,
                Monitor& monitor) {
  tops.check(INT32_MAX);
  require(n_trees >= 1 && n_trees <= std::ssize(tops.links), "a root is missing");
  Trees all(tops);
  for (const auto& [leaves, trees, roots] : finished) {
    trees.check(INT32_MAX);
    require(trees.n_values == tops.n_values && leaves.size() <= roots.size(),
            "a subtree does not fit");
    for (size_t at = 0; at < leaves.size(); ++at) {
      require(uint64_t(leaves[at]) < tops.links.size() && uint64_t(roots[at]) < trees.links.size(),
              "a subtree does not fit");
      all.graft(leaves[at], trees, roots[at]);
    }
    monitor.checkpoint();
  }
  ForestBuilder forest(n_trees, all.n_values, pruning, monitor);
  for (int64_t root = 0; root < n_trees; ++root, monitor.checkpoint())
    forest.add(root, all.view(), root);
  return forest.finish();
}

}  // namespace pyminer::tree

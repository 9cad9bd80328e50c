#include "tree/trees.hpp"

#include <queue>

namespace pyminer::tree {
namespace {

constexpr const char* kTooManyNodes = "more than 2**31 - 1 nodes";

// Marks the splits of a breadth-first tree that pruning keeps.
Vector<uint8_t> choose_splits(TreesView tree, Pruning pruning) {
  Vector<uint8_t> is_kept(tree.links.size(), 0);
  std::priority_queue<std::pair<double, int32_t>> best;
  const auto offer = [&](int32_t node) {
    if (tree.links[node].feature >= 0) best.emplace(tree.numbers_of(node)[kGain], -node);
  };
  offer(0);
  for (int64_t n_leaves = 1; n_leaves < pruning.max_leaves && !best.empty(); ++n_leaves) {
    const int32_t node = -best.top().second;
    best.pop();
    is_kept[node] = 1;
    offer(tree.links[node].left);
    offer(tree.links[node].left + 1);
  }
  if (pruning.alpha == 0) return is_kept;
  // What the best subtree below each node gains, less the price of its splits.
  Vector<double> worth(tree.links.size(), 0.0);
  const double price = pruning.alpha * tree.numbers_of(0)[kWeight];
  for (int64_t node = tree.links.size() - 1; node >= 0; --node) {
    if (!is_kept[node]) continue;
    const int32_t left = tree.links[node].left;
    worth[node] =
        std::max(tree.numbers_of(node)[kGain] - price + worth[left] + worth[left + 1], 0.0);
    is_kept[node] = worth[node] > 0;
  }
  return is_kept;
}

}  // namespace

void TreesView::check(int64_t n_features) const {
  const int64_t n = links.size();
  require(n_values >= 1 && std::ssize(numbers) == n * (kValues + n_values),
          "the nodes lack numbers");
  for (int64_t node = 0; node < n; ++node) {
    const Link link = links[node];
    require(link.feature < 0 ||
                (link.feature < n_features && link.left > node && link.left < n - 1 &&
                 link.subset < std::ssize(subsets) && uint32_t(link.gaps_go_right) <= 1),
            "a node of the tree is not valid");
  }
}

Trees::Trees(TreesView view) : n_values(view.n_values) {
  append(links, view.links);
  append(numbers, view.numbers);
  append(subsets, view.subsets);
}

int32_t Trees::add_leaves(int64_t n) {
  const int64_t first = size();
  require(first + n <= INT32_MAX, kTooManyNodes);
  links.resize(first + n);
  numbers.resize(links.size() * (kValues + n_values));
  for (int64_t node = first; node < first + n; ++node)
    numbers_of(node)[kThreshold] = numbers_of(node)[kGain] = 0;
  return first;
}

void Trees::graft(int32_t leaf, TreesView from, int32_t root, span<const uint8_t> is_kept) {
  // The new nodes are appended in pairs, so sources[i] belongs at first + i - 1.
  const int64_t first = size(), width = kValues + n_values;
  Vector<int32_t> sources{root};
  for (size_t at = 0; at < sources.size(); ++at) {
    const Link link = from.links[sources[at]];
    if (link.feature < 0 || !(is_kept.empty() || is_kept[sources[at]])) continue;
    sources.push_back(link.left);
    sources.push_back(link.left + 1);
  }
  add_leaves(sources.size() - 1);
  for (int64_t at = 0, next_child = first; at < std::ssize(sources); ++at) {
    const int64_t node = at == 0 ? leaf : first + at - 1;
    std::copy_n(from.numbers_of(sources[at]), width, numbers_of(node));
    Link link = from.links[sources[at]];
    if (link.feature < 0 || !(is_kept.empty() || is_kept[sources[at]])) {
      numbers_of(node)[kThreshold] = numbers_of(node)[kGain] = 0;
      continue;
    }
    link.left = std::exchange(next_child, next_child + 2);
    if (link.subset >= 0) {
      subsets.push_back(from.subsets[link.subset]);
      link.subset = subsets.size() - 1;
    }
    links[node] = link;
  }
}

ForestBuilder::ForestBuilder(int64_t n_trees, int64_t n_values, Pruning pruning, Monitor& monitor)
    : pruning_(pruning),
      monitor_(monitor),
      forest_{Trees(n_values), {0}},
      waiting_(n_trees, Trees(n_values)) {}

void ForestBuilder::add(int64_t number, TreesView trees, int32_t root) {
  const std::lock_guard lock(mutex_);
  const auto next = [&] { return std::ssize(forest_.starts) - 1; };
  if (number != next()) return waiting_[number].graft(waiting_[number].add_leaves(1), trees, root);
  append_pruned(trees, root);
  while (next() < std::ssize(waiting_) && waiting_[next()].size() > 0) {
    const Trees ready = std::move(waiting_[next()]);
    append_pruned(ready.view(), 0);
  }
}

void ForestBuilder::append_pruned(TreesView trees, int32_t root) {
  Trees& all = forest_.trees;
  if (pruning_.alpha == 0 && pruning_.max_leaves >= std::ssize(trees.links)) {
    all.graft(all.add_leaves(1), trees, root);
  } else {
    Trees whole(trees.n_values);
    whole.graft(whole.add_leaves(1), trees, root);
    all.graft(all.add_leaves(1), whole.view(), 0, choose_splits(whole.view(), pruning_));
  }
  forest_.starts.push_back(all.size());
  if (forest_.starts.size() > 2 || waiting_.size() == 1) return;
  // The other trees will be about as large. Room that stays untouched costs nothing.
  const double n_nodes = std::min(1.3 * all.size() * waiting_.size(),
                                  monitor_.memory_limit() / 16.0 / (kValues + all.n_values));
  all.links.reserve(n_nodes);
  all.numbers.reserve(n_nodes * (kValues + all.n_values));
}

}  // namespace pyminer::tree

#include "graph/local.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "common/sort.hpp"

namespace pyminer::graph {
namespace {

struct Scored {
  double score;
  int32_t node;
};

// Makes room to write past the first `size` values.
void make_room(Vector<int32_t>& values, size_t size) {
  if (values.size() < size) values.resize(2 * size);
}

}  // namespace

LocalSearch::LocalSearch(AdjacencyView lists, double damping, double eps, Monitor& monitor)
    : damping_(damping), eps_(eps) {
  require(damping >= 0 && damping < 1 && eps > 0, "damping or eps is out of range");
  require(std::ranges::all_of(lists.weights, [](double w) { return w > 0 && std::isfinite(w); }),
          "weights must be positive and finite");
  monitor.require_memory(33.0 * lists.size(), "A local search", "Raise memory_limit.");
  degrees_.resize(lists.size());
  for (int64_t node = 0; node < lists.size(); ++node) degrees_[node] = lists.total_weight(node);
  graph_ = {lists, degrees_, std::accumulate(degrees_.begin(), degrees_.end(), 0.0)};
}

LocalSearch::Workspace LocalSearch::borrow_workspace() {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    Workspace workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }
  const size_t n = degrees_.size();
  Workspace workspace{Vector<Cell>(n), Vector<double>(n, 0.0), Vector<uint8_t>(n, 0)};
  for (size_t node = 0; node < n; ++node) {
    const double n_edges = degrees_[node] / graph_.volume * graph_.lists.values.size();
    workspace.cells[node] = {-0.0, std::max(std::numeric_limits<double>::min(), eps_ * n_edges)};
  }
  return workspace;
}

template <bool kWeighted>
Vector<int32_t> LocalSearch::push(span<const int32_t> seeds, Workspace& workspace,
                                  Monitor& monitor) const {
  const AdjacencyView lists = graph_.lists;
  Cell* cells = workspace.cells.data();
  Vector<int32_t> touched(seeds.begin(), seeds.end()), due = touched, next;
  size_t n_touched = seeds.size(), n_due = seeds.size(), n_read = 0;
  for (const int32_t seed : seeds) cells[seed].residual = 1.0 / seeds.size();
  while (n_due > 0) {
    size_t n_next = 0;
    for (const int32_t node : span(due).first(n_due)) {
      const auto neighbors = lists[node];
      const double residual = std::exchange(cells[node].residual, 0.0), degree = degrees_[node];
      const double moving = damping_ * residual, each = moving / degree;
      workspace.settled[node] += residual - moving;
      make_room(touched, n_touched + neighbors.size());
      make_room(next, n_next + neighbors.size());
      int32_t *to_touched = touched.data(), *to_next = next.data();
      for (size_t i = 0; i < neighbors.size(); ++i) {
        const int32_t neighbor = neighbors[i];
        const auto [before, limit] = cells[neighbor];
        const double after =
            before +
            (kWeighted ? moving * (lists.weights[lists.offsets[node] + i] / degree) : each);
        cells[neighbor].residual = after;
        to_touched[n_touched] = to_next[n_next] = neighbor;
        n_touched += std::signbit(before);
        n_next += (before < limit) & (after >= limit);
      }
      if ((n_read += neighbors.size()) > 1 << 18) n_read = 0, monitor.checkpoint();
    }
    std::swap(due, next);
    n_due = n_next;
  }
  touched.resize(n_touched);
  return touched;
}

Swept LocalSearch::query(span<const int32_t> seeds, int64_t max_size, Monitor& monitor) {
  check_indices(seeds, degrees_.size());
  require(std::ssize(seeds) <= max_size, "max_size is below the number of seeds");
  Workspace workspace = borrow_workspace();
  const Vector<int32_t> touched = graph_.lists.is_weighted()
                                      ? push<true>(seeds, workspace, monitor)
                                      : push<false>(seeds, workspace, monitor);
  Vector<Scored> ranked(touched.size());
  std::ranges::transform(touched, ranked.begin(), [&](int32_t node) {
    // What a node's own push would settle counts too, and that ranks the frontier.
    const double estimate = std::exchange(workspace.settled[node], 0.0) +
                            (1 - damping_) * std::exchange(workspace.cells[node].residual, -0.0);
    return Scored{degrees_[node] > 0 ? estimate / degrees_[node] : NAN, node};
  });
  for (const auto part : {span(ranked).first(seeds.size()), span(ranked).subspan(seeds.size())}) {
    radix_sort(part, [](const Scored& entry) { return ~std::bit_cast<uint64_t>(entry.score); });
  }
  const size_t size = std::min<size_t>(ranked.size(), max_size);
  Swept swept{Vector<int32_t>(size), Vector<double>(size), {}};
  for (size_t i = 0; i < size; ++i)
    swept.nodes[i] = ranked[i].node, swept.scores[i] = ranked[i].score;
  swept.conductances = sweep(graph_, swept.nodes, workspace.is_inside, seeds.size(), true, monitor);
  swept.nodes.resize(swept.conductances.size());
  swept.scores.resize(swept.conductances.size());
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
  return swept;
}

}  // namespace pyminer::graph

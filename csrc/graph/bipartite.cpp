#include "graph/bipartite.hpp"

#include "common/parallel.hpp"

namespace pyminer::graph {

Sets common_neighbors(AdjacencyView lists, SetsView groups, Monitor& monitor) {
  constexpr int64_t kGrain = 1024;
  check_indices(groups.values, lists.size());
  std::vector<Padded<Sets>> parts(count_chunks(groups.size(), kGrain));
  parallel_for(monitor, groups.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    Vector<int32_t> shared;
    for (int64_t row = begin; row < end; ++row) {
      const auto group = groups[row];
      require(!group.empty(), "a group needs a node");
      const int32_t rarest =
          std::ranges::min(group, {}, [&](int32_t u) { return lists.length(u); });
      shared.assign(lists[rarest].begin(), lists[rarest].end());
      for (const int32_t node : group) {
        if (node == rarest) continue;
        std::erase_if(shared, [&](int32_t neighbor) { return lists.find(node, neighbor) < 0; });
      }
      parts[begin / kGrain].push_back(shared);
    }
  });
  Sets all;
  for (const Sets& part : parts) all.extend(part);
  return all;
}

}  // namespace pyminer::graph

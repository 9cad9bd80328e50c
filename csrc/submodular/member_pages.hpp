// Collects (node, set) pairs from several threads, and lists the sets of each node.
//
// Pairs are kept in pages, so growth copies nothing. A page is sorted by the high bits of its nodes
// while it is still in the cache. Each range of nodes is then finished by itself, in the cache too.
#pragma once

#include <array>

#include "common/parallel.hpp"
#include "common/sparse.hpp"

namespace pyminer::submodular {

class MemberPages {
 public:
  MemberPages(int64_t n_nodes, Monitor& monitor);

  // Node i is in the set first + steps[i]. For each worker, `first` does not decrease.
  void add(span<const int32_t> nodes, span<const uint8_t> steps, int32_t first, int worker);
  // The sets of a node come in no fixed order.
  Sets by_node();

 private:
  static constexpr int kRanges = 256;
  struct Member {
    int32_t node, set;
  };
  struct Page {
    Vector<uint32_t> members;  // the set less first_set, above the low bits of the node
    int32_t first_set;
    std::array<uint32_t, kRanges + 2> starts;
  };
  struct Worker {
    Vector<Member> unsorted;
    int32_t first_set = 0;
    std::vector<Page> pages;
  };

  void close_page(Worker& worker);

  const int64_t n_nodes_;
  const int shift_;
  Monitor& monitor_;
  PerWorker<Worker> workers_;
  std::atomic<int64_t> n_members_{0};
};

}  // namespace pyminer::submodular

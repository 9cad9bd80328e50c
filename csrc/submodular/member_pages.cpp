#include "submodular/member_pages.hpp"

#include <bit>
#include <numeric>

namespace pyminer::submodular {
namespace {
constexpr size_t kPageSize = 1 << 16;
}

MemberPages::MemberPages(int64_t n_nodes, Monitor& monitor)
    : n_nodes_(n_nodes),
      shift_(std::bit_width(static_cast<uint64_t>(n_nodes / kRanges))),
      monitor_(monitor),
      workers_(monitor.n_threads()) {}

void MemberPages::add(span<const int32_t> nodes, span<const uint8_t> steps, int32_t first,
                      int worker) {
  Vector<Member>& unsorted = workers_[worker].unsorted;
  if ((int64_t{first} + UINT8_MAX - workers_[worker].first_set) << shift_ > UINT32_MAX) {
    close_page(workers_[worker]);
    workers_[worker].first_set = first;
  }
  for (size_t done = 0; done < nodes.size();) {
    const size_t start = unsorted.size(), size = std::min(nodes.size() - done, kPageSize - start);
    unsorted.resize(start + size);
    for (size_t at = 0; at < size; ++at) {
      unsorted[start + at] = {nodes[done + at], first + steps[done + at]};
    }
    done += size;
    if (unsorted.size() == kPageSize) close_page(workers_[worker]);
  }
}

void MemberPages::close_page(Worker& worker) {
  monitor_.require_memory(8.0 * (n_members_ += std::ssize(worker.unsorted)),
                          "The reverse-reachable sets", "Raise epsilon or memory_limit.");
  Page& page = worker.pages.emplace_back(
      Page{Vector<uint32_t>(worker.unsorted.size()), worker.first_set, {}});
  uint32_t* next = page.starts.data() + 1;
  const int shift = shift_;
  for (const Member member : worker.unsorted) ++next[(member.node >> shift) + 1];
  std::partial_sum(page.starts.begin(), page.starts.end(), page.starts.begin());
  const uint32_t low_bits = (uint32_t{1} << shift) - 1, first_set = page.first_set;
  for (const auto [node, set] : worker.unsorted) {
    page.members[next[node >> shift]++] = (set - first_set) << shift | (node & low_bits);
  }
  worker.unsorted.clear();
}

Sets MemberPages::by_node() {
  std::array<int64_t, kRanges + 1> starts = {};
  for (Worker& worker : workers_) {
    close_page(worker);
    for (const Page& page : worker.pages) {
      for (int range = 0; range <= kRanges; ++range) starts[range] += page.starts[range];
    }
  }
  Sets sets{Vector<int64_t>(n_nodes_ + 1, 0), Vector<int32_t>(starts.back())};
  int64_t* next = sets.offsets.data() + 1;  // counts, then write positions, and at last the ends
  parallel_for(monitor_, n_nodes_, int64_t{1} << shift_, [&](int64_t begin, int64_t end, int) {
    const int shift = shift_;
    const int64_t range = begin >> shift;
    const uint32_t low_bits = (uint32_t{1} << shift) - 1;
    const auto for_each_member = [&](auto visit) {
      for (const Worker& worker : workers_) {
        for (const Page& page : worker.pages) {
          const uint32_t first_set = page.first_set, start = page.starts[range];
          for (const uint32_t bits :
               span(page.members).subspan(start, page.starts[range + 1] - start)) {
            visit(begin + (bits & low_bits), first_set + (bits >> shift));
          }
        }
      }
    };
    for_each_member([&](int64_t node, int32_t) { ++next[node]; });
    for (int64_t node = begin, start = starts[range]; node < end; ++node) {
      start += std::exchange(next[node], start);
    }
    for_each_member([&](int64_t node, int32_t set) { sets.values[next[node]++] = set; });
  });
  return sets;
}

}  // namespace pyminer::submodular

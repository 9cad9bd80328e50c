#include "submodular/visits.hpp"

#include <numeric>

#include "common/parallel.hpp"
#include "common/sort.hpp"
#include "common/sort_key.hpp"
#include "common/sparse.hpp"

namespace pyminer::submodular {

Vector<int32_t> first_visits(span<const int32_t> cascades, span<const int32_t> nodes,
                             span<const double> times, int64_t n_cascades, int64_t n_nodes,
                             Monitor& monitor) {
  struct Event {
    double time;
    int32_t node, number;
  };
  const int64_t n = cascades.size();
  require(n <= INT32_MAX, "there can be at most 2**31 - 1 events");
  require(std::ssize(nodes) == n && std::ssize(times) == n, "each event needs a node and a time");
  check_indices(cascades, n_cascades);
  check_indices(nodes, n_nodes);
  monitor.require_memory(96.0 * n, "The events", "Use fewer cascades, or raise memory_limit.");
  Vector<int64_t> ends(n_cascades + 1, 0);
  for (const int32_t cascade : cascades) ++ends[cascade + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Vector<Event> events(n);
  for (int32_t at = 0; at < n; ++at) {
    if (at % 65536 == 0) monitor.checkpoint();
    events[ends[cascades[at]]++] = {times[at], nodes[at], at};
  }

  Vector<int32_t> order, last_cascade(n_nodes, -1);
  order.reserve(n);
  for (int64_t cascade = 0, start = 0; cascade < n_cascades; start = ends[cascade++]) {
    monitor.checkpoint();
    const span<Event> own = span(events).subspan(start, ends[cascade] - start);
    radix_sort(own, [](const Event& event) { return sort_key(event.time); });
    for (const Event& event : own) {
      if (std::exchange(last_cascade[event.node], cascade) != cascade)
        order.push_back(event.number);
    }
  }
  return order;
}

}  // namespace pyminer::submodular

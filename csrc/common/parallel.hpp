// The one parallel loop.
#pragma once

#include "common/monitor.hpp"

namespace pyminer {

inline int64_t count_chunks(int64_t n, int64_t grain) { return (n + grain - 1) / grain; }

// Calls body(begin, end, worker) on [0, n) cut into chunks of `grain`. The cuts do not depend on
// the thread count, so results combined in the order of begin / grain do not either. `worker` is
// below monitor.n_threads(), and indexes scratch space. A single chunk starts no thread.
template <class Body>
void parallel_for(Monitor& monitor, int64_t n, int64_t grain, Body&& body) {
  monitor.run_chunks(count_chunks(n, grain), [&](int64_t chunk, int worker) {
    body(chunk * grain, std::min(n, (chunk + 1) * grain), worker);
  });
}

// One T for each worker.
template <class T>
using PerWorker = std::vector<Padded<T>>;

}  // namespace pyminer

// A parallel loop for work that comes back to the same rows again and again.
#pragma once

#include "common/parallel.hpp"

namespace pyminer::cluster {

// As parallel_for, but each thread starts on its own share of the chunks, and only then helps the
// others. From call to call, a chunk's data so stays in the cache of one core.
template <class Body>
void steady_for(Monitor& monitor, int64_t n, int64_t grain, Body&& body) {
  const int64_t n_chunks = count_chunks(n, grain), n_shares = monitor.n_threads();
  if (n_chunks < 2) return parallel_for(monitor, n, grain, body);
  PerWorker<std::atomic<int64_t>> n_taken(n_shares);
  parallel_for(monitor, std::min(n_shares, n_chunks), 1, [&](int64_t, int64_t, int worker) {
    for (int64_t step = 0; step < n_shares; ++step) {
      const int64_t share = (worker + step) % n_shares;
      const int64_t first = share * n_chunks / n_shares, last = (share + 1) * n_chunks / n_shares;
      for (int64_t chunk; (chunk = first + n_taken[share]++) < last;) {
        monitor.checkpoint();
        body(chunk * grain, std::min(n, (chunk + 1) * grain), worker);
      }
    }
  });
}

}  // namespace pyminer::cluster

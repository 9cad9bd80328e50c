// What one native call may use (threads and memory), how far it is, and whether it must stop.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/vector.hpp"

namespace pyminer {

// Reaches Python as a MemoryError with this message.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

class Monitor {
 public:
  // Runs on the thread that made the monitor, at most every 50 ms. It throws to stop the work.
  using Poll = std::function<void(int64_t done, int64_t total)>;

  Monitor(int n_threads, int64_t memory_limit, Poll poll);
  ~Monitor();  // joins the threads, so none outlives the call and forking stays safe

  int n_threads() const { return n_threads_; }
  int64_t memory_limit() const { return memory_limit_; }

  // Throws OutOfMemory("<what> would need <bytes>, but memory_limit is <limit>. <ways_out>").
  void require_memory(double bytes, std::string_view what, std::string_view ways_out) const;

  // Progress, in any unit. A total of 0 means unknown.
  void expect(int64_t total);
  void advance(int64_t units) { done_.fetch_add(units, std::memory_order_relaxed); }

  // Throws after Ctrl-C or a failure in another thread. Call it from any thread, every few
  // milliseconds or more often: it costs about 30 ns. parallel_for calls it between chunks.
  void checkpoint();

  // The engine of parallel_for: runs task(chunk, worker) for each chunk, and rethrows the first
  // failure. A call from inside a task runs serially.
  void run_chunks(int64_t n_chunks, const std::function<void(int64_t, int)>& task);

 private:
  class Team;
  const int n_threads_;
  const int64_t memory_limit_;
  std::atomic<int64_t> done_{0}, total_{0};
  std::unique_ptr<Team> team_;
};

}  // namespace pyminer

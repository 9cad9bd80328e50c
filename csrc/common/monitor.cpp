#include "common/monitor.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#if defined(__linux__)
#include <pthread.h>
#include <sched.h>
#endif

#include "common/simd.hpp"

namespace pyminer {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Waking a sleeping thread costs about this long, so spinning first keeps short loops cheap.
constexpr auto kSpinTime = std::chrono::microseconds(100);

// Unwinds a thread whose work was stopped. The cause is rethrown in its place.
struct Cancelled {};

template <class Condition>
bool spin_until(Condition ready) {
  const auto deadline = Clock::now() + kSpinTime;
  while (!ready()) {
    if (Clock::now() > deadline) return false;
    simd::pause();
  }
  return true;
}

// Linux often queues a new thread behind its busy creator for milliseconds. Barring that core for a
// moment moves it to another.
void move_off_this_core([[maybe_unused]] std::thread& thread) {
#if defined(__linux__)
  cpu_set_t allowed;
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof others, &others) == 0) {
    pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
  }
#endif
}

// A thread's first exception allocates a record, and aborts the process if that fails. So a new
// thread makes it at once. If memory has run out already, the thread must leave the work to others.
bool prepare_to_throw() {
  void* volatile room = std::malloc(1 << 14);
  if (room == nullptr) return false;
  std::free(room);
  [[maybe_unused]] const volatile int n_in_flight = std::uncaught_exceptions();
  return true;
}

std::string format_bytes(double bytes) {
  const char* units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
  int unit = 0;
  for (; bytes >= 999.5 && unit < 5; ++unit) bytes /= 1000;
  char text[48];
  std::snprintf(text, sizeof text, "%.3g %s", bytes, units[unit]);
  return text;
}

}  // namespace

// The calling thread is worker 0. The others start on first use and serve each loop of the call.
class Monitor::Team {
 public:
  Team(Monitor& monitor, Poll poll) : monitor_(monitor), poll_(std::move(poll)) {}

  ~Team() {
    task_ = nullptr;
    start_round();
    for (auto& thread : threads_) thread.join();
  }

  void checkpoint() {
    if (stopped_.load(std::memory_order_relaxed)) throw Cancelled{};
    if (std::this_thread::get_id() == caller_) poll_if_due();
  }

  void run(int64_t n_chunks, const std::function<void(int64_t, int)>& task) {
    if (n_chunks <= 1 || monitor_.n_threads_ == 1 || task_ != nullptr) {
      for (int64_t chunk = 0; chunk < n_chunks; ++chunk) {
        checkpoint();
        task(chunk, 0);
      }
      return;
    }
    hire(std::min<int64_t>(monitor_.n_threads_, n_chunks) - 1);
    task_ = &task;
    n_chunks_ = n_chunks;
    next_chunk_ = 0;
    n_busy_ = static_cast<int>(threads_.size());
    start_round();
    work(0);
    wait_for_workers();
    task_ = nullptr;
    stopped_ = false;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void poll_if_due() {
    if (Clock::now() < next_poll_) return;
    poll_(monitor_.done_, monitor_.total_);
    next_poll_ = Clock::now() + kPollInterval;
  }

  void hire(size_t n_threads) {
    try {
      while (threads_.size() < n_threads) {
        threads_.emplace_back(&Team::serve, this, int(threads_.size()) + 1, round_.load());
        move_off_this_core(threads_.back());
      }
    } catch (const std::system_error&) {
      // The system gives no more threads. Those that run do all the chunks.
    }
  }

  void start_round() {
    const std::lock_guard lock(mutex_);
    ++round_;
    round_started_.notify_all();
  }

  void serve(int worker, uint64_t served) {
    const bool may_work = prepare_to_throw();
    for (;; ++served) {
      const auto started = [&] { return round_ != served; };
      if (!spin_until(started)) {
        std::unique_lock lock(mutex_);
        round_started_.wait(lock, started);
      }
      if (task_ == nullptr) return;
      if (may_work) work(worker);
      if (--n_busy_ == 0) {
        const std::lock_guard lock(mutex_);
        round_finished_.notify_one();
      }
    }
  }

  void work(int worker) {
    record_failure([&] {
      for (int64_t chunk; (chunk = next_chunk_++) < n_chunks_;) {
        checkpoint();
        (*task_)(chunk, worker);
      }
    });
  }

  void wait_for_workers() {
    const auto finished = [&] { return n_busy_ == 0; };
    if (spin_until(finished)) return;
    std::unique_lock lock(mutex_);
    while (!round_finished_.wait_for(lock, kPollInterval, finished)) {
      lock.unlock();
      record_failure([&] { checkpoint(); });
      lock.lock();
    }
  }

  template <class Step>
  void record_failure(Step step) {
    try {
      step();
    } catch (const Cancelled&) {
    } catch (...) {
      if (!stopped_.exchange(true)) failure_ = std::current_exception();
    }
  }

  Monitor& monitor_;
  const Poll poll_;
  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_poll_ = Clock::now() + kPollInterval;

  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable round_started_, round_finished_;
  const std::function<void(int64_t, int)>* task_ = nullptr;
  int64_t n_chunks_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> stopped_{false};
  alignas(64) std::atomic<uint64_t> round_{0};
  alignas(64) std::atomic<int64_t> next_chunk_{0};
  std::atomic<int> n_busy_{0};
};

Monitor::Monitor(int n_threads, int64_t memory_limit, Poll poll)
    : n_threads_(n_threads),
      memory_limit_(memory_limit),
      team_(std::make_unique<Team>(*this, std::move(poll))) {}

Monitor::~Monitor() = default;

void Monitor::require_memory(double bytes, std::string_view what, std::string_view ways_out) const {
  if (bytes <= static_cast<double>(memory_limit_)) return;
  const std::string needed = format_bytes(bytes), limit = format_bytes(memory_limit_);
  throw OutOfMemory(std::string(what) + " would need " + (needed == limit ? "over " : "") + needed +
                    ", but memory_limit is " + limit + ". " + std::string(ways_out));
}

void Monitor::expect(int64_t total) {
  done_ = 0;
  total_ = total;
}

void Monitor::checkpoint() { team_->checkpoint(); }

void Monitor::run_chunks(int64_t n_chunks, const std::function<void(int64_t, int)>& task) {
  team_->run(n_chunks, task);
}

}  // namespace pyminer

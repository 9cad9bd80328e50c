// Reads long lists of small ints or of ASCII strings on all threads.
//
// Fetching the scattered objects is what takes the time. The caller keeps the GIL and no Python
// code runs meanwhile, so the other threads can read the objects as long as they change nothing.
#pragma once

#include <cstring>
#include <numeric>

#include "common/parallel.hpp"
#include "python/objects.hpp"

namespace pyminer {

class ListReader {
 public:
  // Each function returns false if it meets an object that is not of the kind that it reads.
  ListReader(PyObject* const* rows, int64_t n_rows, int64_t* offsets, int n_threads)
      : rows_(rows),
        n_rows_(n_rows),
        offsets_(offsets),
        monitor_(n_threads, INT64_MAX, [](auto...) {}) {}

  // Fills the offsets of rows that are lists or tuples.
  bool measure() {
    offsets_[0] = 0;
    parallel_for(monitor_, n_rows_, 8192, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) {
        if (row + kAhead < end) __builtin_prefetch(rows_[row + kAhead]);
        if (!PyList_CheckExact(rows_[row]) && !PyTuple_CheckExact(rows_[row])) return fail();
        offsets_[row + 1] = Py_SIZE(rows_[row]);
      }
    });
    if (failed_) return false;
    std::partial_sum(offsets_, offsets_ + n_rows_ + 1, offsets_);
    return true;
  }

  template <class Integer>
  bool read_integers(Integer* values) {
    return for_each_value([=](int64_t at, PyObject* object, int64_t&) {
      int64_t value = 0;
      const bool is_read = read_small_int(object, value);
      values[at] = static_cast<Integer>(value);
      return is_read;
    });
  }

  // Fills ends[1:] with where each string ends within its chunk, for copy_strings to finish.
  bool measure_strings(int64_t* ends) {
    const bool is_read = for_each_value([=](int64_t at, PyObject* object, int64_t& chunk_size) {
      std::string_view text;
      const bool is_ascii = read_ascii(object, text);
      ends[at + 1] = chunk_size += text.size();
      return is_ascii;
    });
    ends[0] = 0;
    text_starts_.assign(1, 0);
    for (int64_t begin = 0; is_read && begin < n_values(); begin += kGrain) {
      text_starts_.push_back(text_starts_.back() + ends[std::min(begin + kGrain, n_values())]);
    }
    return is_read;
  }

  int64_t n_text_bytes() const { return text_starts_.back(); }

  void copy_strings(int64_t* ends, char* bytes) {
    for_each_value([=, starts = text_starts_.data()](int64_t at, PyObject* object, int64_t&) {
      std::string_view text;
      read_ascii(object, text);
      ends[at + 1] += starts[at / kGrain];
      std::memcpy(bytes + ends[at + 1] - text.size(), text.data(), text.size());
      return true;
    });
  }

 private:
  static constexpr int64_t kGrain = 1 << 15, kBlock = 1024, kAhead = 24;

  int64_t n_values() const { return offsets_[n_rows_]; }
  void fail() { failed_ = true; }

  // Lines up a block of pointers first, so that one flat loop can fetch the objects far ahead.
  template <class Read>
  bool for_each_value(Read read) {
    failed_ = false;
    parallel_for(monitor_, n_values(), kGrain, [&](int64_t begin, int64_t end, int) {
      PyObject* block[kBlock + kAhead] = {};
      int64_t row = std::upper_bound(offsets_, offsets_ + n_rows_, begin) - offsets_ - 1;
      int64_t carried = 0;
      for (; begin < end && !failed_; begin += kBlock) {
        const int64_t n = std::min(kBlock, end - begin);
        for (int64_t at = 0;; ++row) {
          if (row + 16 < n_rows_) {
            __builtin_prefetch(rows_[row + 16]);
            __builtin_prefetch(PySequence_Fast_ITEMS(rows_[row + 8]));
            __builtin_prefetch(PySequence_Fast_ITEMS(rows_[row + 8]) + 8);
          }
          const int64_t length = std::min(offsets_[row + 1] - begin, n) - at;
          PyObject** items = PySequence_Fast_ITEMS(rows_[row]);
          std::copy_n(items + (begin + at - offsets_[row]), length, block + at);
          if ((at += length) == n) break;
        }
        bool is_read = true;
        for (int64_t at = 0; at < n; ++at) {
          __builtin_prefetch(block[at + kAhead]);
          is_read &= read(begin + at, block[at], carried);
        }
        if (!is_read) fail();
      }
    });
    return !failed_;
  }

  PyObject* const* const rows_;
  const int64_t n_rows_;
  int64_t* const offsets_;
  Monitor monitor_;
  std::atomic<bool> failed_{false};
  Vector<int64_t> text_starts_;
};

}  // namespace pyminer

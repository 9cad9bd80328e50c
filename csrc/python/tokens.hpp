// Hashes the tokens in Python lists where they lie, on all threads.
//
// The caller holds the GIL throughout and runs no Python code, so nothing can change the objects
// while the other threads read them.
#pragma once

#include "common/parallel.hpp"
#include "python/objects.hpp"
#include "similarity/token_hash.hpp"

namespace pyminer {

static_assert(sizeof(PyASCIIObject) >= similarity::kTokenWindow);  // it comes before the text

inline void prefetch_object(PyObject* object) {
  __builtin_prefetch(object);
  __builtin_prefetch(reinterpret_cast<char*>(object) + 64);
}

// Writes the tokens of a list or tuple from `at` on, and returns the place of the first that is
// neither a small int nor an ASCII str.
inline Py_ssize_t hash_plain_tokens(PyObject* row, Py_ssize_t at, int64_t* out) {
  PyObject** items = PySequence_Fast_ITEMS(row);
  const Py_ssize_t n = PySequence_Fast_GET_SIZE(row);
  for (std::string_view text; at < n; ++at) {
    if (at + 12 < n) prefetch_object(items[at + 12]);
    if (read_ascii(items[at], text)) {
      out[at] = similarity::hash_token_in_place(text);
    } else if (!read_small_int(items[at], out[at])) {
      break;
    }
  }
  return at;
}

// Does that for lists and tuples, of which row r goes to out + offsets[r] and stops at stops[r].
inline void hash_plain_rows(PyObject** rows, int64_t n_rows, const int64_t* offsets, int64_t* out,
                            int64_t* stops, int n_threads) {
  Monitor monitor(n_threads, 0, [](int64_t, int64_t) {});
  const int64_t grain = n_rows * (1 << 13) / (offsets[n_rows] - offsets[0] + 1) + 1;
  parallel_for(monitor, n_rows, grain, [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      if (row + 2 < end) __builtin_prefetch(PySequence_Fast_ITEMS(rows[row + 2]));
      if (row + 1 < end) {
        PyObject** next = PySequence_Fast_ITEMS(rows[row + 1]);
        for (int64_t at = 0; at < std::min<int64_t>(offsets[row + 2] - offsets[row + 1], 12);
             ++at) {
          prefetch_object(next[at]);
        }
      }
      stops[row] = hash_plain_tokens(rows[row], 0, out + offsets[row]);
    }
  });
}

}  // namespace pyminer

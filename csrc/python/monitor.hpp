// Ties a kernel's Monitor to the Python call in progress. pybind11 and Cython code share it.
#pragma once

#include <Python.h>

#include <thread>

#include "common/monitor.hpp"

namespace pyminer {

// A Python exception is set on the calling thread.
struct PythonError {};

// Runs a step that takes the GIL. While Python exits, it ends a daemon thread that asks for the GIL
// by unwinding its stack, which would abort the process. Such a thread sleeps here instead.
template <class Step>
void taking_gil(Step step) {
  struct Sleeper {
    bool is_unwinding = true;
    ~Sleeper() {
      while (is_unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  step();
  sleeper.is_unwinding = false;
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    taking_gil([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* const state_ = PyEval_SaveThread();
};

// Construct it with the GIL held. It takes its limits from pyminer._monitor, and reports there.
class PythonMonitor : public Monitor {
 public:
  PythonMonitor() : PythonMonitor(read_limits()) {}

 private:
  struct Limits {
    int n_threads;
    long long memory_limit;
  };

  explicit PythonMonitor(Limits limits) : Monitor(limits.n_threads, limits.memory_limit, poll) {
    limit_spare_bytes(std::min(limits.memory_limit / 128, 128LL << 20));
  }

  static PyObject* python_side() {
    static PyObject* module = nullptr;
    if (module == nullptr) module = PyImport_ImportModule("pyminer._monitor");
    if (module == nullptr) throw PythonError{};
    return module;
  }

  static Limits read_limits() {
    Limits limits{};
    PyObject* pair = PyObject_CallMethod(python_side(), "limits", nullptr);
    const bool read = pair && PyArg_ParseTuple(pair, "iL", &limits.n_threads, &limits.memory_limit);
    Py_XDECREF(pair);
    if (!read) throw PythonError{};
    return limits;
  }

  static void poll(long long done, long long total) {
    PyObject* reported = nullptr;
    taking_gil([&] {
      const PyGILState_STATE gil = PyGILState_Ensure();
      if (PyErr_CheckSignals() == 0) {
        reported = PyObject_CallMethod(python_side(), "report", "LL", done, total);
      }
      Py_XDECREF(reported);
      PyGILState_Release(gil);
    });
    if (reported == nullptr) throw PythonError{};
  }
};

}  // namespace pyminer

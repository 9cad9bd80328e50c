# cython: boundscheck=False, wraparound=False, initializedcheck=False, auto_pickle=False
# cython: binding=False, cdivision=True
"""The native side of the bandit policies: their event methods, and their loops over logs."""

cimport cython
from cpython.buffer cimport (
    PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
)
from cpython.object cimport PyObject
from cython.operator cimport dereference
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.map cimport map
from libcpp.memory cimport make_unique, unique_ptr
from libcpp.string cimport string

cimport bandit_kernels as kernels
from bandit_kernels cimport (
    Choice, Context, Contexts, GaussianProcess, LinUcb, Log, Part, Policy, Simulation
)
from common cimport PythonMonitor, Vector, read_small_int

from collections.abc import Iterator

import numpy as np

from pyminer._config import require_memory


cdef extern from "Python.h":
    PyObject** items_of "PySequence_Fast_ITEMS"(PyObject*)
    Py_ssize_t size_of "PySequence_Fast_GET_SIZE"(PyObject*)
    bint is_float "PyFloat_CheckExact"(PyObject*)
    double float_value "PyFloat_AS_DOUBLE"(PyObject*)
    GaussianProcess* as_process "dynamic_cast<pyminer::bandits::GaussianProcess*>"(Policy*)


include "events/gate.pxi"
include "bandits/numbers.pxi"
include "bandits/learner.pxi"


cdef class PolicyCore:
    """Holds the learner. The subclass's `_refresh` makes one, or brings it up to date."""

    cdef readonly Gate _gate
    cdef public Learner _held
    cdef public bint _is_fresh, _needs_seed
    cdef int64_t n_forks

    def __cinit__(self):
        self._gate, self.n_forks = Gate(), n_forks

    cdef inline Learner current(self):
        if not self._is_fresh or self.n_forks != n_forks or self._held is None:
            self._refresh(self.n_forks != n_forks)
            self.n_forks = n_forks
            if self._held is None:
                raise RuntimeError("the policy was not set up")
        return self._held

    @property
    def _learner(self):
        """Use it only within the gate."""
        return self.current()

    def select(self, context=None, available=None, bint return_probability=False):
        """select($self, /, context=None, available=None, return_probability=False)
--

Choose an arm, among those `available` if they are listed.

With `return_probability`, return the arm and the chance that it had, for the log."""
        self._gate.enter()
        try:
            return self.current().select(context, available, return_probability)
        finally:
            self._gate.leave()

    def update(self, arm, reward, context=None):
        """update($self, /, arm, reward, context=None)
--

Learn an arm's reward, in the context in which it was chosen. Rewards may come in any order."""
        self._gate.enter()
        try:
            self.current().update(arm, reward, context)
        finally:
            self._gate.leave()

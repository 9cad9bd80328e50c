# cython: boundscheck=False, wraparound=False, auto_pickle=False
"""Lets the greedy kernel evaluate a Python function of a list of candidates."""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t


cdef extern from "submodular/callback.hpp" namespace "pyminer::submodular":
    cdef struct Callback:
        int (*evaluate)(void*, const int32_t*, int64_t, double*) except -1
        void* context
        int64_t n_candidates


@cython.final
cdef class SetFunction:
    """A function with its candidates. The kernel must hold the GIL while it calls."""

    cdef object function
    cdef tuple candidates
    cdef Callback callback

    def __cinit__(self, function, candidates):
        self.function, self.candidates = function, tuple(candidates)
        self.callback.evaluate = evaluate
        self.callback.context = <void*>self
        self.callback.n_candidates = len(self.candidates)

    def capsule(self):
        """Return a pointer to the Callback, which lasts as long as this object."""
        return PyCapsule_New(&self.callback, NULL, NULL)


cdef int evaluate(void* context, const int32_t* members, int64_t size, double* value) except -1:
    cdef SetFunction owner = <SetFunction>context
    cdef list chosen = PyList_New(size)  # a new one each time: the function may keep or change it
    cdef int64_t at
    for at in range(size):
        candidate = owner.candidates[members[at]]
        Py_INCREF(candidate)
        PyList_SET_ITEM(chosen, at, candidate)
    result = owner.function(chosen)
    try:
        value[0] = result
    except TypeError:
        raise TypeError(f"objective must return a number, but gave {result!r:.60}") from None
    if not isfinite(value[0]):
        raise ValueError(f"objective must be finite, but gave {result} for {chosen!r:.200}")
    return 0

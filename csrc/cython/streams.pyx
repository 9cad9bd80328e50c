# cython: boundscheck=False, wraparound=False, initializedcheck=False, auto_pickle=False
# cython: binding=False
"""The native side of the sketches: batches of items, summaries of them, and the event methods.

A sketch holds one Summary. A summary that a sketch holds changes only in single steps under the
GIL, so that events need no lock. Long work fills a private summary, and then takes one such step.
"""

cimport cython
from cpython.object cimport PyObject
from cython.operator cimport dereference
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset
from libcpp cimport bool
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

cimport sketch_kernels as kernels
from common cimport read_small_int
from sketch_kernels cimport Grid, Hitter, Items, ObjectHash, Tag, kMissing

import threading
from functools import partial

import numpy as np

from pyminer._checks import check_int
from pyminer._config import require_memory

include "streams/batch.pxi"
include "streams/summary.pxi"
include "streams/ordered.pxi"


def mix_seed(uint64_t seed):
    """Seeds as close as 0 and 1 must give unrelated hashes."""
    return kernels.hash_integer(seed)


cdef class Core:
    """Holds the summary. The subclass's `_blank` makes one when it is first needed."""

    cdef Summary summary

    cdef int start(self) except -1:
        cdef Summary blank = self._blank()
        if self.summary is None:  # or another thread was first, and may have added to its own
            self.summary = blank
        return 0

    cdef inline PyObject* current(self) except NULL:
        """Borrowed, so that an event takes just one reference."""
        if self.summary is None:
            self.start()
        return <PyObject*>self.summary

    @property
    def _held(self):
        return <Summary>self.current()

    def _swap(self, Summary summary):
        self.summary = summary

    def _peek(self):
        return self.summary


cdef inline int64_t read_count(count) except -1:
    cdef int64_t number = 0
    if read_small_int(<PyObject*>count, number) and number >= 0:
        return number
    return check_int("count", count, 0)


cdef class BloomCore(Core):
    def add(self, item, /):
        """add($self, item, /)
--

Add one item. Return True if it is certainly new, and False if it may have been added before."""
        cdef Cells cells = <Cells>self.current()
        cdef uint64_t hash = cells.hash.of_any(item)
        return cells.admit(hash, 1) and kernels.bloom_add(cells.grid, hash)

    def __contains__(self, item):
        cdef Cells cells = <Cells>self.current()
        cdef uint64_t hash = cells.hash.of_any(item)
        return hash != kMissing and kernels.bloom_contains(cells.grid, hash)


cdef class HyperLogLogCore(Core):
    def add(self, item, /):
        """add($self, item, /)
--

Add one item."""
        cdef Cells cells = <Cells>self.current()
        cdef uint64_t hash = cells.hash.of_any(item)
        if cells.admit(hash, 1):
            kernels.hyperloglog_add(cells.grid, hash)


cdef class FlajoletMartinCore(Core):
    def add(self, item, /):
        """add($self, item, /)
--

Add one item."""
        cdef Cells cells = <Cells>self.current()
        cdef uint64_t hash = cells.hash.of_any(item)
        if cells.admit(hash, 1):
            kernels.flajolet_martin_add(cells.grid, hash)


cdef class CountMinCore(Core):
    def add(self, item, /, count=1):
        """add($self, item, /, count=1)
--

Add one item, `count` times."""
        cdef Cells cells = <Cells>self.current()
        cdef int64_t n = read_count(count)
        cdef uint64_t hash = cells.hash.of_any(item)
        if cells.admit(hash, n):
            kernels.count_min_add(cells.grid, hash, n)

    def count(self, item, /):
        """count($self, item, /)
--

Estimate how often one item was added. The estimate is never too low."""
        cdef Cells cells = <Cells>self.current()
        cdef uint64_t hash = cells.hash.of_any(item)
        return 0 if hash == kMissing else kernels.count_min_query(cells.grid, hash)


cdef class AMSCore(Core):
    def add(self, item, /, count=1):
        """add($self, item, /, count=1)
--

Add one item. For the second moment, add it `count` times."""
        cdef Summary summary = <Summary>self.current()
        cdef int64_t n = read_count(count)
        cdef uint64_t hash = summary.hash.of_any(item)
        if type(summary) is Positions:
            (<Positions>summary).add(hash, n)
        elif summary.admit(hash, n):
            kernels.signed_add((<Cells>summary).grid, hash, n)


cdef class HeavyHittersCore(Core):
    def add(self, item, /, count=1):
        """add($self, item, /, count=1)
--

Add one item, `count` times."""
        cdef Hitters hitters = <Hitters>self.current()
        cdef int64_t n = read_count(count)
        hitters.add(item, hitters.hash.of_any(item), n)

# cython: boundscheck=False, wraparound=False, initializedcheck=False, auto_pickle=False
"""Python objects to flat arrays and back: the loops that touch one object per element."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_CheckExact
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_CheckExact, PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.string_view cimport string_view

from common cimport prefetch, read_ascii, read_small_int

import gc
from collections.abc import Mapping

import numpy as np

from pyminer._monitor import count_threads


cdef extern from "Python.h":
    PyObject** items_of "PySequence_Fast_ITEMS"(PyObject*)
    Py_ssize_t size_of "PySequence_Fast_GET_SIZE"(PyObject*)
    void PyObject_GC_UnTrack(void*)
    bint PyObject_IS_GC(PyObject*)


cdef extern from "python/lists.hpp" namespace "pyminer":
    cdef cppclass ListReader:
        ListReader(PyObject** rows, int64_t n_rows, int64_t* offsets, int n_threads) except +
        bint measure() except +
        bint read_integers[T](T* values) except +
        bint measure_strings(int64_t* ends) except +
        int64_t n_text_bytes()
        void copy_strings(int64_t* ends, char* text) except +


cdef enum Kind:
    NOTHING, INTEGERS, STRINGS, OBJECTS


@cython.final
cdef class _Growing:
    """A NumPy array that is filled from the front, and doubles when it is full."""

    cdef object array
    cdef char* start
    cdef Py_ssize_t size, capacity, width

    def __cinit__(self, dtype, Py_ssize_t capacity):
        self.array = np.empty(0, dtype)
        self.width = self.array.itemsize
        self.grow(capacity)

    cdef int grow(self, Py_ssize_t extra) except -1:
        self.capacity = 2 * self.capacity + extra + 1
        larger = np.empty(self.capacity, self.array.dtype)
        cdef uint8_t[::1] room = larger.view(np.uint8)
        if self.size:
            memcpy(&room[0], self.start, self.size * self.width)
        self.array, self.start = larger, <char*>&room[0]
        return 0

    cdef inline int reserve(self, Py_ssize_t extra) except -1:
        return self.grow(extra) if self.size + extra > self.capacity else 0

    cdef inline int push(self, int64_t value) except -1:
        self.reserve(1)
        (<int64_t*>self.start)[self.size] = value
        self.size += 1
        return 0

    cdef filled(self):
        return self.array[:self.size]


@cython.final
cdef class _Column:
    """Collects integers or strings without their objects, until it meets any other value."""

    cdef Kind kind
    cdef _Growing numbers  # the integers, or where each string ends
    cdef _Growing text
    cdef list objects
    cdef list missing

    def __cinit__(self, Py_ssize_t expected):
        self.numbers = _Growing(np.int64, expected + 1)
        self.numbers.push(0)
        self.missing = []

    cdef inline Py_ssize_t size(self) noexcept:
        return len(self.objects) if self.kind == OBJECTS else self.numbers.size - 1

    cdef int extend(self, PyObject* sequence) except -1:
        """Add a list or tuple. Its size is read anew after any step that can run Python code."""
        cdef Py_ssize_t at = 0
        while at < size_of(sequence):
            if self.kind == INTEGERS:
                at = self.add_small_integers(items_of(sequence), at, size_of(sequence))
            elif self.kind == STRINGS:
                at = self.add_ascii(items_of(sequence), at, size_of(sequence))
            if at < size_of(sequence):
                self.add(<object>items_of(sequence)[at])
                at += 1
        return 0

    cdef inline int add_one(self, PyObject** item) except -1:
        if self.kind == INTEGERS and self.add_small_integers(item, 0, 1):
            return 0
        if self.kind == STRINGS and self.add_ascii(item, 0, 1):
            return 0
        return self.add(<object>item[0])

    cdef inline Py_ssize_t add_small_integers(
        self, PyObject** items, Py_ssize_t at, Py_ssize_t n
    ) except -1:
        cdef Py_ssize_t stop = min(n, at + self.numbers.capacity - self.numbers.size)
        cdef int64_t* out = <int64_t*>self.numbers.start + self.numbers.size
        while at < stop and read_small_int(items[at], out[0]):
            at += 1
            out += 1
        self.numbers.size = out - <int64_t*>self.numbers.start
        return at

    cdef inline Py_ssize_t add_ascii(self, PyObject** items, Py_ssize_t at, Py_ssize_t n) except -1:
        cdef Py_ssize_t stop = min(n, at + self.numbers.capacity - self.numbers.size)
        cdef int64_t* out = <int64_t*>self.numbers.start + self.numbers.size
        cdef Py_ssize_t used = self.text.size, room = self.text.capacity
        cdef char* bytes = self.text.start
        cdef string_view word
        while at < stop and read_ascii(items[at], word) and used + <Py_ssize_t>word.size() <= room:
            if at + 8 < n:
                prefetch(items[at + 8])
            memcpy(bytes + used, word.data(), word.size())
            used += word.size()
            out[0] = used
            at += 1
            out += 1
        self.numbers.size = out - <int64_t*>self.numbers.start
        self.text.size = used
        return at

    cdef int add(self, value) except -1:
        cdef bytes encoded
        if self.numbers.size & 0xFFFF == 0:
            PyErr_CheckSignals()
        if type(value) is not int and type(value) is not str:
            value = plain(value)
        if self.kind == OBJECTS:
            self.objects.append(value)
        elif value is None:
            self.missing.append(self.size())
            self.numbers.push(self.text.size if self.kind == STRINGS else 0)
        elif self.kind != STRINGS and type(value) is int and -2**63 <= value < 2**63:
            self.kind = INTEGERS
            self.numbers.push(value)
        elif self.kind != INTEGERS and isinstance(value, str):
            if self.kind == NOTHING:
                self.kind, self.text = STRINGS, _Growing(np.uint8, 8 * self.numbers.capacity)
            encoded = str.encode(value)
            self.text.reserve(len(encoded))
            memcpy(self.text.start + self.text.size, <char*>encoded, len(encoded))
            self.text.size += len(encoded)
            self.numbers.push(self.text.size)
        else:
            self.keep_objects()
            self.objects.append(value)
        return 0

    cdef int keep_objects(self) except -1:
        self.objects = self.numbers.filled()[1:].tolist()
        if self.kind == STRINGS:
            text = self.text.filled().tobytes()
            ends = self.objects
            self.objects = [text[start:end].decode() for start, end in zip([0, *ends], ends)]
        for at in self.missing:
            self.objects[at] = None
        self.kind = OBJECTS
        return 0

    cdef result(self):
        if self.kind == OBJECTS:
            return self.objects, []
        if self.kind == STRINGS:
            return (self.numbers.filled(), self.text.filled()), self.missing
        return self.numbers.filled()[1:], self.missing


cdef object numpy_scalar = np.generic
cdef object numpy_time = (np.datetime64, np.timedelta64)


cpdef plain(value):
    """Return the built-in value of a NumPy scalar, and None for NaN, NaT and pandas' NA."""
    if isinstance(value, numpy_scalar):
        if isinstance(value, numpy_time):  # item() would turn nanoseconds into an int
            value = value.astype(f"{value.dtype.kind}8[us]")
        value = value.item()
    if isinstance(value, float):
        return None if value != value else value
    return None if type(value).__name__ in ("NAType", "NaTType") else value


cdef _collect_uniform(list rows, integer_type):
    """Return the offsets and values of lists that hold only small ints or only ASCII, or None."""
    offsets = np.empty(len(rows) + 1, np.int64)
    cdef int64_t[::1] row_ends = offsets
    cdef int n_threads = count_threads()
    cdef uint8_t[::1] room
    cdef int64_t[::1] text_ends
    # A collection could run finalizers, and so change the lists between two passes over them.
    with _no_collections():
        if row_ends.shape[0] != len(rows) + 1:
            return None
        reader = new ListReader(items_of(<PyObject*>rows), len(rows), &row_ends[0], n_threads)
        try:
            if not reader.measure() or row_ends[len(rows)] == 0:
                return None
            values = np.empty(row_ends[len(rows)], integer_type)
            room = values.view(np.uint8)
            if (
                reader.read_integers[int32_t](<int32_t*>&room[0])
                if integer_type is np.int32
                else reader.read_integers[int64_t](<int64_t*>&room[0])
            ):
                return offsets, (values, [])
            text_ends = ends = np.empty(len(values) + 1, np.int64)
            if not reader.measure_strings(&text_ends[0]):
                return None
            room = text = np.empty(reader.n_text_bytes() + 1, np.uint8)
            reader.copy_strings(&text_ends[0], <char*>&room[0])
            return offsets, ((ends, text[:len(text) - 1]), [])
        finally:
            del reader


@cython.final
cdef class _no_collections:
    cdef bint was_collecting

    def __enter__(self):
        self.was_collecting = gc.isenabled()
        gc.disable()

    def __exit__(self, *exception):
        if self.was_collecting:
            gc.enable()


def collect(values):
    """Return (values, positions of the missing ones) for an iterable.

    The values are integers, (offsets, UTF-8 bytes), or a list that marks missing ones itself.
    """
    if not PyList_CheckExact(values) and not PyTuple_CheckExact(values):
        values = list(values)
    if len(values) > 256 and (uniform := _collect_uniform([values], np.int64)):
        return uniform[1]
    cdef _Column column = _Column(len(values))
    column.extend(<PyObject*>values)
    return column.result()


def collect_rows(rows):
    """Return the offsets of an iterable of iterables, and what `collect` gives for their values."""
    if not PyList_CheckExact(rows):
        rows = list(rows)
    if len(rows) > 16 and (uniform := _collect_uniform(rows, np.int32)):
        return uniform
    cdef PyObject* outer = <PyObject*>rows
    cdef _Column column = _Column(8 * len(rows))
    cdef _Growing offsets = _Growing(np.int64, len(rows) + 1)
    offsets.push(0)
    cdef Py_ssize_t at = 0
    while at < size_of(outer):
        if at & 0xFFF == 0:
            PyErr_CheckSignals()
        row = <object>items_of(outer)[at]
        if not PyList_CheckExact(row) and not PyTuple_CheckExact(row):
            row = _as_list(row, at)
        column.extend(<PyObject*>row)
        offsets.push(column.size())
        at += 1
    return offsets.filled(), column.result()


def collect_columns(records, Py_ssize_t width):
    """Return what `collect` gives for each column of an iterable of equally long tuples."""
    if not PyList_CheckExact(records):
        records = list(records)
    cdef PyObject* outer = <PyObject*>records
    cdef Py_ssize_t at = 0, place
    cdef list columns = None
    while at < size_of(outer):
        if at & 0xFFF == 0:
            PyErr_CheckSignals()
        row = <object>items_of(outer)[at]
        if not PyTuple_CheckExact(row):
            row = tuple(row if PyList_CheckExact(row) else _as_list(row, at))
        if columns is None:
            width = len(row)
            columns = [_Column(len(records)) for _ in range(width)]
        if size_of(<PyObject*>row) != width:
            raise ValueError(f"row {at} has {len(row)} values, but the first row has {width}")
        for place in range(width):
            (<_Column>columns[place]).add_one(items_of(<PyObject*>row) + place)
        at += 1
    if columns is None:
        columns = [_Column(0) for _ in range(width)]
    return [(<_Column>column).result() for column in columns]


cdef list _as_list(row, Py_ssize_t at):
    if isinstance(row, (set, frozenset)):
        return list(row)
    if isinstance(row, np.ndarray) and row.ndim == 1:
        return list(row) if row.dtype.kind in "mM" else row.tolist()
    if plain(row) is None:
        return []
    if isinstance(row, (str, bytes, Mapping)) or not hasattr(row, "__iter__"):
        raise TypeError(f"row {at} must be a list, but is the {type(row).__name__} {row!r:.60}")
    return list(row)


def make_tuples(const int64_t[::1] offsets, const int32_t[::1] codes, list labels):
    """Return an object array with a tuple of labels for each row of codes."""
    cdef Py_ssize_t n_rows = offsets.shape[0] - 1, row, at, start, end
    result = np.empty(n_rows, object)
    cdef object[::1] cells = result
    cdef PyObject** label_at = items_of(<PyObject*>labels)
    cdef size_t n_labels = len(labels)
    # Tuples of plain values cannot form cycles, so the collector need never visit them.
    cdef bint atomic = True
    for at in range(len(labels)):
        atomic = atomic and not PyObject_IS_GC(label_at[at])
    with _no_collections():
        for row in range(n_rows):
            if row & 0xFFFF == 0:
                PyErr_CheckSignals()
            start, end = offsets[row], offsets[row + 1]
            if not 0 <= start <= end <= codes.shape[0]:
                raise ValueError("row offsets point outside their values")
            members = PyTuple_New(end - start)
            for at in range(start, end):
                if <size_t>codes[at] >= n_labels:
                    raise ValueError("a label number is out of range")
                Py_INCREF(<object>label_at[codes[at]])
                PyTuple_SET_ITEM(members, at - start, <object>label_at[codes[at]])
            if atomic and end > start:
                PyObject_GC_UnTrack(<void*>members)
            cells[row] = members
    return result

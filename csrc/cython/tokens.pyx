# cython: boundscheck=False, wraparound=False, initializedcheck=False, auto_pickle=False
"""Sets of Python tokens as 64-bit numbers, and single queries of a similarity index.

An integer is its own number, and all else is hashed by its value.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_CheckExact
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_CheckExact
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libcpp.memory cimport unique_ptr
from libcpp.span cimport span
from libcpp.string_view cimport string_view

from common cimport Vector, prefetch

from collections.abc import Mapping
from operator import itemgetter

import numpy as np

from pyminer._native.objects import plain


cdef extern from "Python.h":
    PyObject** items_of "PySequence_Fast_ITEMS"(PyObject*)
    Py_ssize_t size_of "PySequence_Fast_GET_SIZE"(PyObject*)
    uint64_t low_bits_of "PyLong_AsUnsignedLongLongMask"(object)


cdef extern from "python/tokens.hpp" namespace "pyminer":
    uint64_t hash_bytes(string_view text, uint64_t seed)
    uint64_t hash_text "pyminer::similarity::hash_token"(string_view text)
    uint64_t hash_integer(uint64_t value, uint64_t seed)
    Py_ssize_t hash_plain_tokens(PyObject* row, Py_ssize_t at, int64_t* out)
    void hash_plain_rows(PyObject**, int64_t, const int64_t*, int64_t*, int64_t*, int) except +


cdef extern from "similarity/index.hpp" namespace "pyminer::similarity":
    cdef cppclass Index:
        pass
    cdef cppclass Item:
        const void* values
        int64_t length
        int value_size
    cdef cppclass Match:
        double distance
        int32_t row
    cdef cppclass Matches "std::span<const pyminer::similarity::Match>":
        Match& operator[](size_t)
        size_t size()
    cdef cppclass Search:
        Search(const Index&, span[uint8_t]) except +
        Matches nearest(Item query, int64_t k) except +


cdef enum Seed:
    BYTES = 1
    NUMBER, TUPLE


cdef int64_t TOKENS_AT_ONCE = 1 << 22


cdef inline uint64_t hash_of(bytes data, uint64_t seed):
    return hash_bytes(string_view(<char*>data, len(data)), seed)


cdef int hash_token(token, int64_t* out) except -1:
    """Return whether the token counts: a missing value does not."""
    cdef int64_t part
    cdef bytes text
    if type(token) is not str and type(token) is not int:
        token = plain(token)
        if isinstance(token, float) and token.is_integer():
            token = int(token)
    if isinstance(token, str):
        text = str.encode(token, "utf-8", "surrogatepass")
        out[0] = hash_text(string_view(<char*>text, len(text)))
    elif isinstance(token, int) and -2**63 <= token < 2**64:
        out[0] = low_bits_of(token)
    elif isinstance(token, (int, float)):
        out[0] = hash_of((hex(token) if isinstance(token, int) else token.hex()).encode(), NUMBER)
    elif isinstance(token, bytes):
        out[0] = hash_of(bytes(token), BYTES)
    elif isinstance(token, tuple):
        out[0] = TUPLE
        for member in token:
            part = -1
            if isinstance(member, tuple):
                member = repr(member)  # no recursion, so no depth can overflow the stack
            hash_token(member, &part)
            out[0] = hash_integer(part, hash_integer(out[0], 0))
    elif token is None:
        return False
    else:
        raise TypeError(
            f"a token must be text, bytes, a number or a tuple of them, got {token!r:.60}"
        )
    return True


cdef Py_ssize_t hash_rest(row, Py_ssize_t at, Py_ssize_t room, int64_t* out) except -1:
    """Finish a row from `at` on, and return how many tokens it has."""
    cdef Py_ssize_t n = at
    # Python code may run here, so the row's size is read anew at each step.
    while at < min(room, size_of(<PyObject*>row)):
        n += hash_token(<object>items_of(<PyObject*>row)[at], out + n)
        at += 1
    return n


cdef as_sequence(row, Py_ssize_t at):
    if isinstance(row, np.ndarray) and row.ndim == 1:
        return row.tolist()
    if isinstance(row, (str, bytes, Mapping)) or not hasattr(row, "__iter__"):
        if plain(row) is None:
            return ()
        hint = ". Shingler makes sets of texts" if isinstance(row, str) else ""
        raise TypeError(
            f"row {at} must be a set of tokens, but is the {type(row).__name__} {row!r:.60}{hint}"
        )
    return row.as_py() or () if hasattr(row, "as_py") else list(row)


def hash_rows(sets, int n_threads):
    """Return the offsets and the tokens of an iterable of iterables."""
    cdef list rows = list(sets)
    cdef Py_ssize_t n = len(rows), at, first = 0, last
    offset_array, length_array = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    cdef int64_t[::1] offsets = offset_array, lengths = length_array
    for at in range(n):
        prefetch(items_of(<PyObject*>rows)[min(at + 16, n - 1)])
        row = rows[at]
        if not PyList_CheckExact(row) and not PyTuple_CheckExact(row):
            PyErr_CheckSignals()
            rows[at] = row = as_sequence(row, at)
        offsets[at + 1] = offsets[at] + len(row)
    token_array = np.empty(offsets[n] + 1, np.int64)
    cdef int64_t[::1] tokens = token_array
    cdef bint has_gaps = False
    while first < n:
        PyErr_CheckSignals()
        last = first
        while last < n and offsets[last] - offsets[first] < TOKENS_AT_ONCE:
            if len(rows[last]) != offsets[last + 1] - offsets[last]:
                raise ValueError(f"row {last} changed while it was read")
            last += 1
        hash_plain_rows(
            items_of(<PyObject*>rows) + first, last - first, &offsets[first], &tokens[0],
            &lengths[first], n_threads,
        )
        for at in range(first, last):
            if lengths[at] < offsets[at + 1] - offsets[at]:
                lengths[at] = hash_rest(
                    rows[at], lengths[at], offsets[at + 1] - offsets[at], &tokens[offsets[at]]
                )
                has_gaps |= lengths[at] < offsets[at + 1] - offsets[at]
        first = last
    if not has_gaps:
        return offset_array, token_array[:offsets[n]]
    ends = np.repeat((offset_array + length_array)[:n], np.diff(offset_array))
    kept = token_array[:offsets[n]][np.arange(offsets[n]) < ends]
    return np.append(0, length_array[:n].cumsum()), kept


@cython.final
cdef class Part:
    """A standing search of one native index. The GIL guards its scratch space."""

    cdef unique_ptr[Search] search
    cdef object index
    cdef list ids
    cdef bint is_whole  # whether distances are integers
    cdef const uint8_t[::1] is_open

    def __cinit__(self, index, const uint8_t[::1] is_open, list ids, bint is_whole):
        self.index, self.is_open, self.ids, self.is_whole = index, is_open, ids, is_whole
        cdef uintptr_t address = index.address()
        cdef span[uint8_t] marks
        if is_open.shape[0]:
            marks = span[uint8_t](<uint8_t*>&is_open[0], is_open.shape[0])
        self.search.reset(new Search((<Index*>address)[0], marks))

    @cython.boundscheck(True)
    cdef int add_matches(self, Item query, int64_t k, list found) except -1:
        cdef Matches matches = self.search.get().nearest(query, k)
        # Copied first, since making objects can run code that searches again.
        cdef Vector[Match] copy
        cdef size_t at
        cdef object distance
        for at in range(matches.size()):
            copy.push_back(matches[at])
        for at in range(copy.size()):
            distance = copy[at].distance
            found.append((self.ids[copy[at].row], int(distance) if self.is_whole else distance))
        return 0


cdef list find(list parts, Item query, k):
    cdef list found = []
    cdef int64_t most = INT64_MAX if k is None else k
    if most < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    for part in parts:
        (<Part?>part).add_matches(query, most, found)
    if len(parts) > 1:
        found.sort(key=itemgetter(1))
        del found[most:]
    return found


def find_set(list parts, tokens, k):
    """Return (id, distance) for the matches of an iterable of tokens, nearest first."""
    if not PyList_CheckExact(tokens) and not PyTuple_CheckExact(tokens):
        tokens = as_sequence(tokens, 0)
    cdef Vector[int64_t] hashes
    hashes.resize(len(tokens))
    cdef Py_ssize_t n = hash_plain_tokens(<PyObject*>tokens, 0, hashes.data())
    cdef Item query
    query.length = hash_rest(tokens, n, hashes.size(), hashes.data())
    query.values, query.value_size = hashes.data(), 8
    return find(parts, query, k)


def find_values(list parts, values, k):
    """The same for an item that is an array already."""
    cdef const uint8_t[::1] memory = values.view(np.uint8)
    cdef Item query
    query.length, query.value_size = values.size, values.itemsize
    query.values = &memory[0] if memory.shape[0] else NULL
    return find(parts, query, k)

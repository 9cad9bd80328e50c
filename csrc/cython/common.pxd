# The C++ declarations that Cython modules share.

from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libcpp.string_view cimport string_view


cdef extern from "common/vector.hpp" namespace "pyminer" nogil:
    cdef cppclass Vector[T]:
        T& operator[](size_t)
        T* data()
        size_t size()
        size_t capacity()
        void push_back(T) except +
        void reserve(size_t) except +
        void resize(size_t) except +
        void swap(Vector[T]&)


cdef extern from "common/monitor.hpp" namespace "pyminer" nogil:
    cdef cppclass Monitor:
        void checkpoint() except +


cdef extern from "python/monitor.hpp" namespace "pyminer":
    cdef cppclass PythonMonitor(Monitor):
        PythonMonitor() except +


cdef extern from "python/objects.hpp" namespace "pyminer":
    bint read_small_int(PyObject* value, int64_t& number)
    bint read_ascii(PyObject* value, string_view& text)


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void*)

# The kernels of csrc/streams.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libcpp cimport bool
from libcpp.vector cimport vector


cdef extern from "common/hash.hpp" namespace "pyminer" nogil:
    uint64_t hash_integer(uint64_t)


cdef extern from "streams/items.hpp" namespace "pyminer::streams" nogil:
    const uint64_t kMissing
    ctypedef enum Tag:
        pass

    cdef cppclass Items:
        const int64_t size
        const bool* missing
        const int64_t* counts

    Items* new_numbers(const void*, int64_t, char, uint64_t) except +
    Items* new_times(const int64_t*, int64_t, int64_t, Tag, uint64_t) except +
    Items* new_strings(const int64_t*, int64_t, const uint8_t*, int64_t, Tag, uint64_t) except +
    Items* new_padded(const uint32_t*, int64_t, int64_t, uint64_t) except +
    Items* new_hashed(const uint64_t*, int64_t) except +
    Items* new_tuples(const uint64_t*, int64_t, int64_t, uint64_t) except +
    void hash_all(const Items&, int, uint64_t*) except +


cdef extern from "python/items.hpp" namespace "pyminer::streams":
    cdef cppclass ObjectItems(Items):
        ObjectItems(object, int64_t, int64_t, uint64_t) except +

    cdef cppclass ObjectHash:
        ObjectHash()
        ObjectHash(uint64_t)
        uint64_t of_any(object) except +


cdef extern from "streams/grid.hpp" namespace "pyminer::streams" nogil:
    cdef struct Grid:
        void* cells
        int64_t n_rows, n_columns, n_probes

    cdef struct Added:
        int64_t n_items, n_missing

    cdef cppclass Method:
        int64_t cell_bytes, answer_bytes
        void* add_to_rows
        bool allows(const Grid&)
        void merge(const Grid&, const Grid&)

    Added add_items(const Method&, const vector[Grid]&, const Items&) except +
    Added add_items_by_rows(const Method&, const Grid&, const Items&, int) except +
    void query_items(const Method&, const Grid&, const Items&, int, void*) except +


cdef extern from "streams/bloom.hpp" namespace "pyminer::streams" nogil:
    const Method kBloom
    cdef struct BloomLoad:
        double probe_error, share_set

    bool bloom_add(const Grid&, uint64_t)
    bool bloom_contains(const Grid&, uint64_t)
    BloomLoad bloom_load(const Grid&)


cdef extern from "streams/likelihood.hpp" namespace "pyminer::streams" nogil:
    cdef struct Distinct:
        double estimate, deviation
        int64_t at_least


cdef extern from "streams/hyperloglog.hpp" namespace "pyminer::streams" nogil:
    const Method kHyperLogLog
    void hyperloglog_add(const Grid&, uint64_t)
    Distinct hyperloglog_estimate(const Grid&) except +


cdef extern from "streams/flajolet_martin.hpp" namespace "pyminer::streams" nogil:
    const Method kFlajoletMartin
    void flajolet_martin_add(const Grid&, uint64_t)
    Distinct flajolet_martin_estimate(const Grid&) except +


cdef extern from "streams/counters.hpp" namespace "pyminer::streams" nogil:
    const Method kCountMin, kSigned
    void count_min_add(const Grid&, uint64_t, int64_t)
    int64_t count_min_query(const Grid&, uint64_t)
    void signed_add(const Grid&, uint64_t, int64_t)


cdef extern from "streams/heavy_hitters.hpp" namespace "pyminer::streams" nogil:
    cdef struct Hitter:
        uint64_t hash
        int64_t count, error, origin

    cdef cppclass HeavyHitters:
        HeavyHitters(int64_t, int64_t, const Hitter*, int64_t) except +
        HeavyHitters(const HeavyHitters&) except +
        bool add(uint64_t, int64_t, int64_t) except +
        void add_all(const uint64_t*, const int64_t*, int64_t, int64_t) except +
        void merge(HeavyHitters&, int64_t) except +
        Hitter* hitters()
        int64_t size()
        int64_t nbytes()
        const int64_t capacity
        int64_t floor


cdef extern from "streams/positions.hpp" namespace "pyminer::streams" nogil:
    cdef cppclass SampledPositions:
        SampledPositions(
            int64_t, uint64_t, int64_t, const uint64_t*, const int64_t*, int64_t
        ) except +
        SampledPositions(const SampledPositions&) except +
        void add(uint64_t) except +
        void add_all(const uint64_t*, int64_t) except +
        void read(uint64_t*, int64_t*) except +
        int64_t size()
        int64_t nbytes()

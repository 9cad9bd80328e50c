# What a sketch has learned, and the kind of it that does not depend on the order of the items.

cdef class Summary:
    """`recipe` makes an empty summary like this one, and `load` fills it from `contents`."""

    cdef readonly uint64_t seed
    cdef readonly int64_t n_items, n_missing
    cdef readonly tuple shape
    cdef readonly object recipe
    cdef ObjectHash hash

    cdef int describe(self, uint64_t seed, tuple shape, maker, n_bytes) except -1:
        require_memory(n_bytes, "This sketch", "")
        self.seed, self.hash, self.shape = seed, ObjectHash(seed), shape
        self.recipe = partial(maker, seed, shape)
        return 0

    cdef inline int require_room(self, uint64_t n_more) except -1:
        """No counter exceeds n_items, so this is the one check that they need."""
        if n_more > <uint64_t>(INT64_MAX - self.n_items):
            raise ValueError("the counts would add up to more than 64 bits can hold")
        return 0

    cdef inline int admit(self, uint64_t hash, int64_t count) except -1:
        """Count one event, and return whether there is anything to add."""
        if hash == kMissing:
            self.n_missing += 1
            return False
        self.require_room(count)
        self.n_items += count
        return count != 0

    cdef int require_like(self, Summary other) except -1:
        if type(other) is not type(self) or (other.seed, other.shape) != (self.seed, self.shape):
            raise ValueError("the summaries differ in their seed or shape")
        return 0

    cdef int absorb(self, Batch batch, int n_threads) except -1:
        raise NotImplementedError

    cdef int wait(self) except -1:
        return 0

    def apply(self, list settled, int n_threads):
        """Add batches in one step. They are settled, or for Cells, arrays of numbers."""
        total = sum([(<Batch?>batch).total for batch in settled])
        self.wait()
        self.require_room(min(total, 2**63))
        for batch in settled:
            self.absorb(batch, n_threads)

    def contents(self):
        return {"n_items": self.n_items, "n_missing": self.n_missing}

    def load(self, contents):
        self.n_items = check_int("n_items", contents["n_items"], 0)
        self.n_missing = check_int("n_missing", contents["n_missing"], 0, 2**62)

    def __reduce__(self):
        return self.recipe, (), self.contents()

    def __setstate__(self, contents):
        self.load(contents)


cdef const kernels.Method* find_method(str name) except NULL:
    if name == "bloom":
        return &kernels.kBloom
    if name == "hyperloglog":
        return &kernels.kHyperLogLog
    if name == "flajolet_martin":
        return &kernels.kFlajoletMartin
    if name == "count_min":
        return &kernels.kCountMin
    if name == "signed":
        return &kernels.kSigned
    raise ValueError(f"unknown method {name!r}")


cdef aligned_zeros(Py_ssize_t n_bytes):
    """From 1 MB on, whole huge pages, which NumPy asks the system for: random access needs them."""
    cdef Py_ssize_t unit = 1 << 21 if n_bytes >= 1 << 20 else 64
    # The system clears a large block as it is used. A small one is reused, and cleared here.
    cdef bint is_large = n_bytes >= 1 << 25
    room = (np.zeros if is_large else np.empty)((n_bytes + 2 * unit - 1) // unit * unit, np.uint8)
    cdef uint8_t[::1] raw = room
    cdef Py_ssize_t start = -<size_t>&raw[0] & (unit - 1)
    if not is_large:
        memset(&raw[start], 0, n_bytes)
    return room[start : start + n_bytes]


@cython.final
cdef class Cells(Summary):
    """A grid of the shape (rows, columns, probes). See csrc/streams/grid.hpp."""

    cdef const kernels.Method* method
    cdef Grid grid
    cdef readonly object cells

    def __cinit__(self, str method, uint64_t seed, tuple shape):
        self.method = find_method(method)
        if len(shape) != 3 or min(shape) < 1 or max(shape) >= 2**63:
            raise ValueError(f"the shape {shape} is out of range")
        self.grid.n_rows, self.grid.n_columns, self.grid.n_probes = shape
        if not self.method.allows(self.grid):
            raise ValueError(f"the shape {shape} does not suit {method}")
        n_bytes = shape[0] * shape[1] * self.method.cell_bytes
        self.describe(seed, shape, partial(Cells, method), n_bytes)
        room = aligned_zeros(n_bytes)
        cdef uint8_t[::1] raw = room
        self.grid.cells = &raw[0]
        self.cells = room.view(np.int64 if self.method.cell_bytes == 8 else np.uint8)

    @property
    def nbytes(self):
        return self.cells.nbytes

    def contents(self):
        return Summary.contents(self) | {"cells": self.cells}

    def load(self, contents):
        if np.shape(contents["cells"]) != self.cells.shape:
            raise ValueError("cells has the wrong size")
        Summary.load(self, contents)
        self.cells[:] = contents["cells"]

    @property
    def splits_rows(self):
        """Whether threads share out the rows. Copies for each would no longer fit in the cache."""
        return self.method.add_to_rows != NULL and self.nbytes > 1 << 23

    cdef int add(
        self, Items* items, vector[Grid]& grids, int n_parts, kernels.Added* added
    ) except -1 nogil:
        if n_parts > 1:
            added[0] = kernels.add_items_by_rows(self.method[0], self.grid, items[0], n_parts)
        else:
            added[0] = kernels.add_items(self.method[0], grids, items[0])
        return 0

    cdef int absorb(self, Batch batch, int n_threads) except -1:
        cdef vector[Grid] grids = vector[Grid](1, self.grid)
        cdef kernels.Added added
        self.add(batch.items.get(), grids, n_threads if self.splits_rows else 1, &added)
        self.count(added)
        return 0

    def fill(self, Batch batch not None, int n_threads, list spares):
        """Add to a private summary. Further threads add to the spares, to be merged in later."""
        cdef vector[Grid] grids = vector[Grid](1, self.grid)
        cdef int n_parts = n_threads if self.splits_rows else 1
        cdef kernels.Added added
        self.require_room(batch.total)
        for spare in spares:
            self.require_like(spare)
            grids.push_back((<Cells>spare).grid)
        if batch.reads_objects:
            self.add(batch.items.get(), grids, n_parts, &added)
        else:
            with nogil:
                self.add(batch.items.get(), grids, n_parts, &added)
        self.count(added)

    cdef void count(self, kernels.Added added) noexcept:
        self.n_items += added.n_items
        self.n_missing += added.n_missing

    def merge(self, Cells other not None):
        self.require_like(other)
        self.require_room(other.n_items)
        self.method.merge(self.grid, other.grid)
        self.count(kernels.Added(other.n_items, other.n_missing))

    def query(self, Batch batch not None, answers, int n_threads):
        """Write an answer for each row. Cells only grow, so other threads may add meanwhile."""
        cdef uint8_t[::1] out = answers.view(np.uint8)
        if not self.method.answer_bytes or len(out) != len(batch) * self.method.answer_bytes:
            raise ValueError("there is no room for the answers")
        cdef Items* items = batch.items.get()
        if batch.reads_objects:
            kernels.query_items(self.method[0], self.grid, items[0], n_threads, &out[0])
        else:
            with nogil:
                kernels.query_items(self.method[0], self.grid, items[0], n_threads, &out[0])

    def bloom_load(self):
        """Return the error rate of one probe, and the share of bits that are set."""
        if self.method != &kernels.kBloom:
            raise TypeError("this is no Bloom filter")
        with nogil:
            load = kernels.bloom_load(self.grid)
        return load.probe_error, load.share_set

    def count_distinct(self):
        """Return the estimate, its standard deviation, and a certain lower bound."""
        if self.method == &kernels.kHyperLogLog:
            found = kernels.hyperloglog_estimate(self.grid)
        elif self.method == &kernels.kFlajoletMartin:
            found = kernels.flajolet_martin_estimate(self.grid)
        else:
            raise TypeError("this sketch does not count distinct items")
        return found.estimate, found.deviation, found.at_least

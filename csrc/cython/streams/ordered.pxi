# The summaries that depend on the order of the items.

cdef str NO_COUNTS = "only moment=2 takes counts, since other moments sample single positions"


cdef class Ordered(Summary):
    """Long work fills a copy, and copies that back. It holds `lock`, and sets `is_busy`."""

    cdef readonly object lock
    cdef public bint is_busy

    def __cinit__(self):
        self.lock = threading.RLock()

    cdef int wait(self) except -1:
        # No long work can start from here until the GIL is next released.
        if self.is_busy:
            with self.lock:
                pass
        return 0

    cdef int copy_counts(self, Ordered other) except -1:
        self.require_like(other)
        self.n_items, self.n_missing = other.n_items, other.n_missing
        return 0

    def fill(self, Batch batch not None, int n_threads):
        """Add to a private summary."""
        self.require_room(batch.total)
        self.add_hashes(batch, batch.hashes(n_threads))

    cdef int absorb(self, Batch batch, int n_threads) except -1:
        return self.add_hashes(batch, batch.buffers[0])

    cdef int add_hashes(self, Batch batch, const uint64_t[::1] hashes) except -1:
        raise NotImplementedError

    cdef void count(self, Batch batch, const uint64_t[::1] hashes) noexcept:
        cdef const int64_t* counts = batch.items.get().counts
        cdef int64_t row, n_missing = 0, n_skipped = 0
        for row in range(hashes.shape[0]):
            if hashes[row] == kMissing:
                n_missing += 1
                n_skipped += counts[row] if counts else 1
        self.n_items += batch.total - n_skipped
        self.n_missing += n_missing


@cython.final
cdef class Positions(Ordered):
    """Sampled positions, of the shape (samples, moment). See csrc/streams/positions.hpp."""

    cdef unique_ptr[kernels.SampledPositions] samples

    def __cinit__(self, uint64_t seed, tuple shape):
        n_samples, moment = shape
        check_int("moment", moment, 1, 16)
        self.describe(seed, shape, Positions, 112 * n_samples)
        self.samples.reset(new kernels.SampledPositions(n_samples, seed, 0, NULL, NULL, 0))

    @property
    def nbytes(self):
        return self.samples.get().nbytes()

    def contents(self):
        room = np.empty(self.shape[0], np.uint64), np.empty(self.shape[0], np.int64)
        cdef uint64_t[::1] hashes = room[0]
        cdef int64_t[::1] counts = room[1]
        self.samples.get().read(&hashes[0], &counts[0])
        n = self.samples.get().size()
        return Summary.contents(self) | {"hashes": room[0][:n], "counts": room[1][:n]}

    def load(self, contents):
        cdef const uint64_t[::1] hashes = contents["hashes"]
        cdef const int64_t[::1] counts = contents["counts"]
        if len(hashes) != len(counts):
            raise ValueError("counts has the wrong size")
        Summary.load(self, contents)
        self.samples.reset(
            new kernels.SampledPositions(
                self.shape[0], self.seed, self.n_items, &hashes[0], &counts[0], len(hashes)
            )
        )

    def copy_from(self, Positions other not None):
        self.copy_counts(other)
        self.samples.reset(new kernels.SampledPositions(dereference(other.samples)))

    cdef int add(self, uint64_t hash, int64_t count) except -1:
        if count != 1:
            raise ValueError(NO_COUNTS)
        self.wait()
        if self.admit(hash, 1):
            self.samples.get().add(hash)
        return 0

    cdef int add_hashes(self, Batch batch, const uint64_t[::1] hashes) except -1:
        if batch.counts is not None:
            raise ValueError(NO_COUNTS)
        self.samples.get().add_all(&hashes[0], len(hashes))
        self.count(batch, hashes)
        return 0


@cython.final
cdef class Hitters(Ordered):
    """Counters, of the shape (capacity,). See csrc/streams/heavy_hitters.hpp."""

    cdef unique_ptr[kernels.HeavyHitters] counters
    cdef list items  # a counter's origin is its place here; evicted items stay for a while
    cdef public str backend  # the kind of frame that results take

    def __cinit__(self, uint64_t seed, tuple shape):
        [capacity] = shape
        self.describe(seed, shape, Hitters, 160 * capacity)  # with room for the items
        self.counters.reset(new kernels.HeavyHitters(capacity, 0, NULL, 0))
        self.items, self.backend = [], "pandas"

    @property
    def nbytes(self):
        return self.counters.get().nbytes()

    @property
    def floor(self):
        return self.counters.get().floor

    def contents(self):
        room = np.empty((self.shape[0], 3), np.int64)
        cdef int64_t[:, ::1] rows = room
        cdef Hitter* hitters = self.counters.get().hitters()
        cdef Py_ssize_t at, n = self.counters.get().size()
        for at in range(n):
            rows[at, 0], rows[at, 1] = hitters[at].hash, hitters[at].count
            rows[at, 2] = hitters[at].error
        own = {"items": self.counted_items(), "floor": self.floor, "counters": room[:n]}
        return Summary.contents(self) | own | {"backend": self.backend}

    def load(self, contents):
        cdef const int64_t[:, ::1] rows = np.ascontiguousarray(contents["counters"])
        saved = contents["items"]  # a list, or Labels
        cdef list items = list(getattr(saved, "objects", saved))
        cdef vector[Hitter] hitters
        Summary.load(self, contents)
        floor = check_int("floor", contents["floor"], 0, self.n_items)
        if rows.shape[0] != len(items) or rows.shape[1] != 3:
            raise ValueError("counters has the wrong size")
        for at in range(rows.shape[0]):
            if rows[at, 1] > self.n_items:
                raise ValueError("a counter is out of range")
            hitters.push_back(Hitter(rows[at, 0], rows[at, 1], rows[at, 2], 0))
        self.counters.reset(
            new kernels.HeavyHitters(self.shape[0], floor, hitters.data(), hitters.size())
        )
        self.items, self.backend = items, contents["backend"]

    def copy_from(self, Hitters other not None):
        cdef list items = other.items.copy()
        self.copy_counts(other)
        self.counters.reset(new kernels.HeavyHitters(dereference(other.counters)))
        self.items, self.backend = items, other.backend

    def merge(self, Hitters other not None):
        cdef Hitters copy = self.recipe()  # since `other` may be this very summary
        copy.copy_from(other)
        cdef list items = copy.counted_items()
        self.wait()
        self.require_room(copy.n_items)
        self.counters.get().merge(dereference(copy.counters), len(self.items))
        self.n_items += copy.n_items
        self.n_missing += copy.n_missing
        self.items += items
        self.forget_evicted()

    cdef int add(self, item, uint64_t hash, int64_t count) except -1:
        self.wait()
        if self.admit(hash, count) and self.counters.get().add(hash, count, len(self.items)):
            self.items.append(item)
            self.forget_evicted()
        return 0

    cdef int add_hashes(self, Batch batch, const uint64_t[::1] hashes) except -1:
        cdef list rows = []
        cdef int64_t at, first = len(self.items)
        self.counters.get().add_all(&hashes[0], batch.items.get().counts, len(hashes), first)
        self.count(batch, hashes)
        # Only the items that still have a counter now become Python objects.
        cdef Hitter* hitters = self.counters.get().hitters()
        cdef int64_t start = self.counters.get().size()
        while start > 0 and hitters[start - 1].origin >= first:
            start -= 1
        for at in range(start, self.counters.get().size()):
            rows.append(hitters[at].origin - first)
            hitters[at].origin = first + at - start
        self.items += batch.pick(rows)
        return self.forget_evicted()

    cdef list counted_items(self):
        cdef list items = []
        cdef Py_ssize_t at
        with cython.boundscheck(True):
            for at in range(self.counters.get().size()):
                items.append(self.items[self.counters.get().hitters()[at].origin])
        return items

    cdef inline int forget_evicted(self) except -1:
        cdef Py_ssize_t at
        if len(self.items) > 2 * self.counters.get().capacity:
            items = self.counted_items()
            for at in range(len(items)):
                self.counters.get().hitters()[at].origin = at
            self.items = items
        return 0

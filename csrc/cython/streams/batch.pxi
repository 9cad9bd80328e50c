# A batch of items, as the kernels read it.

cdef dict FORMATS = {
    np.dtype(np.int32): b"i",
    np.dtype(np.int64): b"q",
    np.dtype(np.uint64): b"Q",
    np.dtype(np.float64): b"d",
}


cpdef list objects_of(column):
    """NumPy's own tolist would turn nanoseconds into an int."""
    is_time = isinstance(column, np.ndarray) and column.dtype.kind in "mM"
    return list(column) if is_time else column.tolist()


@cython.final
cdef class Batch:
    """Items of one layout, to be hashed with one seed. Arrays are contiguous and aligned."""

    cdef unique_ptr[Items] items
    cdef list buffers  # what `items` points into
    cdef object values  # the items themselves: a list or tuple from `start` on, or a column
    cdef Py_ssize_t start
    cdef bint reads_objects
    cdef object counts
    cdef readonly int64_t total  # of the counts, missing rows included

    @staticmethod
    cdef Batch make(Items* items, values, list buffers):
        cdef Batch batch = Batch.__new__(Batch)
        batch.items.reset(items)
        batch.values, batch.buffers, batch.total = values, buffers, items.size
        return batch

    @staticmethod
    def of_objects(sequence, Py_ssize_t start, Py_ssize_t size, uint64_t seed):
        if type(sequence) not in (list, tuple) or start < 0 or size < 0:
            raise TypeError("expected a part of a list or a tuple")
        batch = Batch.make(new kernels.ObjectItems(sequence, start, size, seed), sequence, [])
        batch.start, batch.reads_objects = start, True
        return batch

    @staticmethod
    def of_numbers(values, numbers, uint64_t seed):
        cdef const uint8_t[::1] raw = numbers.view(np.uint8)
        cdef char format = FORMATS[numbers.dtype][0]
        return Batch.make(kernels.new_numbers(&raw[0], len(numbers), format, seed), values, [raw])

    @staticmethod
    def of_times(values, const int64_t[::1] ticks, int64_t nanoseconds, int tag, uint64_t seed):
        items = kernels.new_times(&ticks[0], len(ticks), nanoseconds, <Tag>tag, seed)
        return Batch.make(items, values, [ticks])

    @staticmethod
    def of_strings(
        values, const int64_t[::1] offsets, const uint8_t[::1] text, int tag, uint64_t seed
    ):
        cdef int64_t size = <int64_t>len(offsets) - 1
        items = kernels.new_strings(&offsets[0], size, &text[0], len(text), <Tag>tag, seed)
        return Batch.make(items, values, [offsets, text])

    @staticmethod
    def of_padded(values, const uint32_t[:, ::1] characters, uint64_t seed):
        cdef int64_t size = characters.shape[0], width = characters.shape[1]
        items = kernels.new_padded(&characters[0, 0], size, width, seed)
        return Batch.make(items, values, [characters])

    @staticmethod
    def of_hashes(values, const uint64_t[::1] hashes):
        return Batch.make(kernels.new_hashed(&hashes[0], len(hashes)), values, [hashes])

    @staticmethod
    def of_tuples(values, const uint64_t[:, ::1] parts, uint64_t seed):
        """`parts` has a row of hashes for each place in the tuples."""
        items = kernels.new_tuples(&parts[0, 0], parts.shape[1], parts.shape[0], seed)
        return Batch.make(items, values, [parts])

    def __len__(self):
        return self.items.get().size

    def skip(self, missing):
        """Mark the rows where a bool array is true as missing."""
        cdef const uint8_t[::1] flags = missing.view(np.uint8)
        self.require_rows(len(flags))
        self.buffers.append(flags)
        self.items.get().missing = <const bool*>&flags[0]

    def repeat(self, const int64_t[::1] counts, int64_t total):
        """Count each row this many times. No count is negative, and `total` is their sum."""
        self.require_rows(len(counts))
        self.counts, self.total = counts, total
        self.items.get().counts = &counts[0]

    cdef int require_rows(self, Py_ssize_t n_rows) except -1:
        if n_rows != len(self):
            raise ValueError(f"expected {len(self)} values, got {n_rows}")
        return 0

    def hashes(self, int n_threads):
        """Return the hash of each row, and 0 for a missing one."""
        result = np.empty(len(self), np.uint64)
        cdef uint64_t[::1] out = result
        if self.reads_objects:
            kernels.hash_all(dereference(self.items), n_threads, &out[0])
        else:
            with nogil:
                kernels.hash_all(dereference(self.items), n_threads, &out[0])
        return result

    def settled(self, int n_threads, bint keeps_items):
        """Return the same rows in a form whose use cannot fail, and runs no Python code."""
        values = self.pick(range(len(self))) if keeps_items else None
        cdef Batch batch = Batch.of_hashes(values, self.hashes(n_threads))
        if self.counts is not None:
            batch.repeat(np.array(self.counts), self.total)
        return batch

    cdef list pick(self, rows):
        """Return the items of these rows as Python objects."""
        if isinstance(self.values, (list, tuple)):
            with cython.boundscheck(True):
                return [self.values[self.start + row] for row in rows]
        return objects_of(self.values.take(np.array(rows, np.int64)))

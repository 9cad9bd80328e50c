# Rewards and features from Python objects, as checked float64.

cdef object ndarray = np.ndarray


cdef inline bint copy_plain(PyObject* sequence, double* out) noexcept:
    """Copy a list or tuple, if it holds only floats and small ints."""
    cdef PyObject** items = items_of(sequence)
    cdef int64_t whole = 0
    cdef Py_ssize_t at
    for at in range(size_of(sequence)):
        if is_float(items[at]):
            out[at] = float_value(items[at])
        elif read_small_int(items[at], whole):
            out[at] = whole
        elif items[at] == <PyObject*>True or items[at] == <PyObject*>False:
            out[at] = items[at] == <PyObject*>True
        else:
            return False
    return True


cdef double* data_of(array) except? NULL:
    """The memory of a contiguous float64 array, which the caller keeps alive."""
    cdef const double[::1] flat = array.reshape(-1)
    return <double*>&flat[0]


cdef to_floats(values, name):
    if type(values) is list or type(values) is tuple:
        array = np.empty(len(values))
        if len(array) == len(values) and copy_plain(<PyObject*>values, data_of(array)):
            return array
    elif isinstance(values, Iterator):
        return to_floats(list(values), name)
    elif isinstance(values, np.ma.MaskedArray):
        values = values.astype(np.float64).filled(np.nan)
    try:
        array = np.asarray(values)
        if array.dtype == object and array.ndim:  # such as a column of lists
            array = np.asarray(array.tolist())
        if array.dtype == object and not any([isinstance(cell, str) for cell in array.flat]):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be numbers, in rows of one length: {error}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be numbers, got {values!r:.60}")
    if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned:
        return array
    require_memory(8 * array.size, f"A copy of {name}", "Pass fewer rows at a time.")
    return array.astype(np.float64, "C")


def as_floats(values, name):
    """Return a contiguous float64 array, or name the first number that is of no use."""
    array = to_floats(values, name)
    cdef const double* numbers = data_of(array)
    cdef int64_t at, n = array.size
    cdef unique_ptr[PythonMonitor] monitor
    if n < 1000:
        at = kernels.find_unusable(numbers, n)
    else:
        monitor = make_unique[PythonMonitor]()
        with nogil:
            at = kernels.find_unusable(numbers, n, dereference(monitor))
    if at >= 0:
        place = f" at {[int(i) for i in np.unravel_index(at, array.shape)]}" if array.ndim else ""
        raise ValueError(f"{name} must be finite and within ±1e50, got {array.flat[at]}{place}")
    return array


cdef inline double read_reward(reward, Policy* policy) except? -1:
    cdef int64_t whole = 0
    cdef double value
    if read_small_int(<PyObject*>reward, whole):
        value = whole
    else:
        try:
            value = reward
        except (TypeError, OverflowError):
            raise TypeError(f"reward must be a number, got {reward!r:.60}") from None
    if not policy.accepts(value):
        rule = "finite and within ±1e50" if policy.accepts(-1) else "in [0, 1]"
        raise ValueError(f"reward must be {rule}, got {value}")
    return value


@cython.final
cdef class Features:
    """The context of one event: `n_rows` rows, or for 0 one that the arms share."""

    cdef Vector[double] values
    cdef int64_t n_rows, width

    cdef int read(self, context) except -1:
        if self.read_plain(context) and kernels.find_unusable(
            self.values.data(), self.values.size()
        ) < 0:
            return 0
        if context is None:
            raise ValueError("this policy needs a context")
        array = as_floats(context, "context")
        if not self.read_plain(np.atleast_1d(array)):
            raise ValueError(
                "context must be a row of features, or one for each arm, "
                f"got the shape {array.shape}"
            )
        return 0

    cdef inline int read_plain(self, context) except -1:
        cdef Py_buffer view
        if type(context) is list or type(context) is tuple:
            self.n_rows, self.width = 0, size_of(<PyObject*>context)
            self.values.resize(self.width)
            return self.width > 0 and copy_plain(<PyObject*>context, self.values.data())
        if type(context) is not ndarray:
            return False
        PyObject_GetBuffer(context, &view, PyBUF_RECORDS_RO)
        try:
            if not (
                0 < view.ndim <= 2 and view.len > 0 and view.format[0] == b"d"
                and PyBuffer_IsContiguous(&view, b"C")
            ):
                return False
            self.n_rows = view.shape[0] if view.ndim == 2 else 0
            self.width = view.shape[view.ndim - 1]
            self.values.resize(view.len // 8)
            memcpy(self.values.data(), view.buf, view.len)
            return True
        finally:
            PyBuffer_Release(&view)

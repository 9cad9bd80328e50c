# A lock for event methods. The GIL guards its fields, so passing it costs next to nothing.

from time import sleep


cdef extern from "<pthread.h>" nogil:
    int pthread_atfork(void (*)() noexcept, void (*)() noexcept, void (*)() noexcept)


cdef extern from "Python.h":
    void* PyThreadState_Get()


cdef int64_t n_forks = 0  # between the first process and this one


cdef void count_fork() noexcept nogil:
    global n_forks
    n_forks += 1


pthread_atfork(NULL, NULL, count_fork)  # also hears of forks that a server makes in C


@cython.final
cdef class Gate:
    """Events call `enter` and `leave`. Longer work uses `with`, and yields to those waiting."""

    cdef void* holder
    cdef int64_t n_forks, n_waiting

    cdef inline int enter(self) except -1:
        if self.holder != NULL:
            self.wait()
        self.holder, self.n_forks = PyThreadState_Get(), n_forks
        return 0

    cdef inline void leave(self) noexcept:
        self.holder = NULL

    cdef int wait(self) except -1:
        if self.n_forks != n_forks:  # the other threads did not come along
            self.n_waiting = 0
            return 0
        if self.holder == PyThreadState_Get():
            raise RuntimeError("this model was called from within one of its own calls")
        self.n_waiting += 1
        try:
            while self.holder != NULL:
                sleep(1e-4)
        finally:
            self.n_waiting -= 1
        return 0

    def __enter__(self):
        if self.n_waiting > 0:
            sleep(2e-4)
        self.enter()

    def __exit__(self, kind, error, traceback):
        self.leave()

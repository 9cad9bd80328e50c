# The kernels of csrc/bandits.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp cimport bool
from libcpp.map cimport map
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string

from common cimport Monitor, Vector

ctypedef Vector[double]* Part


cdef extern from "bandits/policy.hpp" namespace "pyminer::bandits" nogil:
    const double kLargest

    cdef cppclass Context:
        const double* values
        int64_t stride
        const double* of(int64_t)

    cdef cppclass Contexts:
        Context first
        int64_t step

    cdef cppclass Log:
        int64_t size
        const int32_t* arms
        const double* rewards
        Contexts contexts

    cdef cppclass Choice:
        int32_t arm
        double probability

    cdef cppclass Policy:
        uint64_t seed, n_draws
        int64_t memory_limit, width
        unique_ptr[Policy] clone() except +
        map[string, Part] parts() except +
        void restore() except +
        int64_t n_arms()
        double n_rewards()
        bool is_contextual()
        void set_width(int64_t) except +
        void set_exploration(double)
        bool accepts(double)
        Choice choose(Context, const int32_t*, int64_t, bool) except +
        void ask(int32_t)
        void score_all(Context, double*) except +
        void update(int32_t, double, const double*) except +
        bool is_quick(int64_t)
        void update_all(const Log&) except +
        void learn(const Log&, Monitor&) except +
        void add_arm(const double*) except +
        void remove_arm(int32_t) except +

    unique_ptr[Policy] make_policy(const string&) except +
    int64_t find_unusable(const double*, int64_t)
    int64_t find_unusable(const double*, int64_t, Monitor&) except +


cdef extern from "bandits/linucb.hpp" namespace "pyminer::bandits" nogil:
    cdef cppclass LinUcb(Policy):
        void coefficients(double*)


cdef extern from "bandits/process.hpp" namespace "pyminer::bandits" nogil:
    cdef cppclass GaussianProcess(Policy):
        int64_t n_dimensions()
        int64_t n_columns()
        void posterior(const double*, double*, double*) except +


cdef extern from "bandits/evaluation.hpp" namespace "pyminer::bandits" nogil:
    cdef cppclass Simulation:
        int64_t n_rounds
        Contexts contexts, means
        const double* draws
        bool is_bernoulli

    int64_t replay(Policy&, const Log&, int64_t*, Monitor&) except +
    void simulate(Policy&, const Simulation&, int32_t*, double*, double*, Monitor&) except +

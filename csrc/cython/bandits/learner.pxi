# A native policy with the labels of its arms.

@cython.final
cdef class Learner:
    """Not for two threads at once: a Core's gate sees to that. Arrays come from `as_floats`."""

    cdef unique_ptr[Policy] owner
    cdef Policy* policy
    cdef readonly str kind
    cdef readonly list labels
    cdef dict numbers
    cdef Features features
    cdef Vector[int32_t] listed

    def __cinit__(self, str kind not None, labels, parts=None, int64_t width=0):
        """Without `parts` it is only a shell, for `copy`."""
        self.kind, self.features = kind, Features()
        self.set_labels(list(labels))
        self.owner = kernels.make_policy(kind.encode())
        self.policy = self.owner.get()
        if parts is None:
            return
        cdef map[string, Part] places = self.policy.parts()
        cdef Part part
        for name, values in parts.items():
            if not places.count(name.encode()):
                raise ValueError(f"the policy has no part {name!r}")
            part = places[name.encode()]
            array = to_floats(values, name)
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
            part.resize(array.size)
            if array.size:
                memcpy(part.data(), data_of(array), array.nbytes)
        self.policy.width = width
        self.policy.restore()
        if self.policy.n_arms() != len(self.labels) or (width and not self.policy.is_contextual()):
            raise ValueError("the policy's state does not match its arms")

    cdef int set_labels(self, list labels) except -1:
        try:
            numbers = {label: number for number, label in enumerate(labels)}
        except TypeError as error:
            raise TypeError(f"arms must be hashable labels: {error}") from None
        if len(numbers) < len(labels):
            twice = next(label for at, label in enumerate(labels) if numbers[label] != at)
            raise ValueError(f"arms lists {twice!r} twice")
        self.labels, self.numbers = labels, numbers
        return 0

    def copy(self):
        cdef Learner twin = Learner(self.kind, ())
        twin.labels, twin.numbers = self.labels.copy(), self.numbers.copy()
        twin.owner = self.policy.clone()
        twin.policy = twin.owner.get()
        return twin

    def parts(self, *names):
        """Copies of these parts, or of all."""
        cdef map[string, Part] places = self.policy.parts()
        copies = {}
        for place in places:
            name = (<bytes>place.first).decode()
            if name in names or not names:
                array = copies[name] = np.empty(place.second.size())
                if array.size:
                    memcpy(data_of(array), place.second.data(), array.nbytes)
        return copies

    @property
    def width(self):
        return self.policy.width

    @property
    def n_rewards(self):
        return <int64_t>min(self.policy.n_rewards(), 2.0**62)

    @property
    def randomness(self):
        return self.policy.seed, self.policy.n_draws

    @randomness.setter
    def randomness(self, pair):
        self.policy.seed, self.policy.n_draws = pair

    def tune(self, double exploration, int64_t memory_limit):
        self.policy.set_exploration(exploration)
        self.policy.memory_limit = memory_limit

    cdef inline int32_t number_of(self, label) except -1:
        cdef int64_t number = 0
        if read_small_int(<PyObject*>label, number) and 0 <= number < len(self.labels):
            if self.labels[number] is label:
                return number
        try:
            return self.numbers[label]
        except (KeyError, TypeError):
            raise ValueError(f"unknown arm {label!r:.60}: {self.describe_arms()}") from None

    cdef describe_arms(self):
        some = ", ".join([f"{label!r:.40}" for label in self.labels[:8]])
        return f"the arms are {some or 'none'}{', ...' if len(self.labels) > 8 else ''}"

    def numbers_of(self, labels):
        return np.array([self.number_of(label) for label in labels], np.int32)

    cdef inline int check_shape(self, int64_t n_rows, int64_t width) except -1:
        """`n_rows` is 0 for a context that the arms share."""
        if width != self.policy.width and (self.policy.width or width == 0):
            expected = self.policy.width or "some"
            raise ValueError(f"a context must have {expected} features, but has {width}")
        if n_rows and self.kind != "linucb":
            raise ValueError("this policy takes one context for all arms, not a row for each")
        if n_rows and n_rows != len(self.labels):
            raise ValueError(
                f"a context with a row for each arm must have {len(self.labels)} rows, "
                f"but has {n_rows}"
            )
        return 0

    cdef in_order(self, context):
        """A frame that is indexed by the arms may list them in any order."""
        if hasattr(context, "iloc") and context.ndim == 2 and len(context) == len(self.labels):
            if set(context.index) == self.numbers.keys():
                return context.loc[self.labels]
        return context

    cdef inline Context read_context(self, context) except *:
        """The first context fixes the width, so all else must be checked before."""
        cdef Context found
        if self.policy.is_contextual():
            if type(context) is not ndarray and type(context) is not list:
                context = self.in_order(context)
            self.features.read(context)
            self.check_shape(self.features.n_rows, self.features.width)
            if self.policy.width == 0:
                self.policy.set_width(self.features.width)
            found.values = self.features.values.data()
            found.stride = self.features.width if self.features.n_rows else 0
        return found

    cdef inline select(self, context, available, bint with_probability):
        self.listed.resize(0)
        if available is not None:
            if isinstance(available, (str, bytes, int)):
                raise TypeError(f"available must list arms, got the single value {available!r:.60}")
            if type(available) is not list and hasattr(available, "tolist"):
                available = available.tolist()
            for label in available:
                if type(label) is bool and type(self.labels[self.number_of(label)]) is not bool:
                    raise TypeError("available must list arms, not be a mask of True and False")
                self.listed.push_back(self.number_of(label))
        if self.listed.size() == 0 and (available is not None or not self.labels):
            raise ValueError("no arm is available")
        cdef Choice choice = self.policy.choose(
            self.read_context(context), self.listed.data(), self.listed.size(), with_probability
        )
        self.policy.ask(choice.arm)
        label = self.labels[choice.arm]
        return (label, choice.probability) if with_probability else label

    cdef inline int update(self, arm, reward, context) except -1:
        cdef int32_t number = self.number_of(arm)
        cdef double value = read_reward(reward, self.policy)
        self.policy.update(number, value, self.read_context(context).of(number))
        return 0

    cdef Learner for_looking(self):
        """A look at the scores must not fix the width."""
        return self.copy() if self.policy.is_contextual() and self.policy.width == 0 else self

    def scores(self, context):
        cdef Learner source = self.for_looking()
        scores = np.empty(len(self.labels))
        source.policy.score_all(source.read_context(context), data_of(scores))
        return scores

    def add_arm(self, label, point=None):
        if label in self.numbers:
            raise ValueError(f"there already is an arm {label!r:.60}")
        cdef GaussianProcess* process = as_process(self.policy)
        if process != NULL and point.shape != (process.n_dimensions(),):
            raise ValueError(
                f"a candidate must have {process.n_dimensions()} features, "
                f"got the shape {point.shape}"
            )
        self.policy.add_arm(<double*>NULL if point is None else data_of(point))
        self.labels.append(label)
        self.numbers[label] = len(self.labels) - 1

    def remove_arm(self, label):
        cdef int32_t number = self.number_of(label)
        self.policy.remove_arm(number)
        self.set_labels(self.labels[:number] + self.labels[number + 1:])

    cdef GaussianProcess* process(self) except NULL:
        if as_process(self.policy) == NULL:
            raise TypeError("this policy is no Gaussian process")
        return as_process(self.policy)

    @property
    def n_candidates(self):
        """Removed ones included."""
        return self.process().n_columns()

    def posterior(self, context):
        cdef Learner source = self.for_looking()
        means, deviations = np.empty(len(self.labels)), np.empty(len(self.labels))
        source.process().posterior(
            source.read_context(context).values, data_of(means), data_of(deviations)
        )
        return means, deviations

    def coefficients(self):
        if self.kind != "linucb":
            raise TypeError("this policy is not linear")
        weights = np.empty((len(self.labels), self.policy.width))
        (<LinUcb*>self.policy).coefficients(data_of(weights))
        return weights

    cdef Contexts view_contexts(self, contexts, int64_t n_rounds) except *:
        cdef Contexts view
        if not self.policy.is_contextual() or n_rounds == 0:
            return view
        if contexts is None:
            raise ValueError("this policy needs contexts")
        if contexts.ndim not in (2, 3) or len(contexts) != n_rounds or contexts.size == 0:
            raise ValueError(f"expected {n_rounds} contexts, got the shape {contexts.shape}")
        cdef int64_t width = contexts.shape[contexts.ndim - 1]
        self.check_shape(contexts.shape[1] if contexts.ndim == 3 else 0, width)
        if self.policy.width == 0:
            self.policy.set_width(width)
        view.first.values, view.step = data_of(contexts), contexts.size // n_rounds
        view.first.stride = width if contexts.ndim == 3 else 0
        return view

    cdef Log view_log(self, const int32_t[::1] arms, const double[::1] rewards, contexts) except *:
        cdef Log log
        cdef int64_t row, n_arms = len(self.labels)
        if len(arms) != len(rewards):
            raise ValueError(f"there are {len(arms)} arms, but {len(rewards)} rewards")
        log.size, log.arms, log.rewards = len(arms), &arms[0], &rewards[0]
        for row in range(log.size):
            if not 0 <= arms[row] < n_arms:
                raise ValueError(f"the arm in row {row} is unknown")
            if not self.policy.accepts(rewards[row]):
                raise ValueError(f"rewards must be in [0, 1], got {rewards[row]} at [{row}]")
        log.contexts = self.view_contexts(contexts, log.size)
        return log

    def learned(self, arms, rewards, contexts):
        """Return a learner that has taken in the log: this one only if nothing can fail midway."""
        cdef bint is_ready = self.policy.width or not self.policy.is_contextual()
        if is_ready and self.policy.is_quick(len(arms)):
            self.policy.update_all(self.view_log(arms, rewards, contexts))
            return self
        cdef Learner twin = self.copy()
        cdef Log log = twin.view_log(arms, rewards, contexts)
        cdef unique_ptr[PythonMonitor] monitor = make_unique[PythonMonitor]()
        with nogil:
            twin.policy.learn(log, dereference(monitor))
        return twin

    def replay(self, arms, rewards, contexts):
        """Return the rows that matched."""
        cdef Log log = self.view_log(arms, rewards, contexts)
        matched = np.empty(log.size, np.int64)
        cdef int64_t[::1] rows = matched
        cdef int64_t n_matched
        cdef unique_ptr[PythonMonitor] monitor = make_unique[PythonMonitor]()
        with nogil:
            n_matched = kernels.replay(self.policy[0], log, &rows[0], dereference(monitor))
        return matched[:n_matched].copy()

    def simulate(self, means, contexts, const double[::1] draws, bint is_bernoulli):
        """Return the arm's number, the reward and the regret of each round."""
        cdef Simulation world
        cdef int64_t n = len(draws), n_arms = len(self.labels)
        if means.shape not in ((n_arms,), (n, n_arms)) or n_arms == 0:
            raise ValueError(f"expected means for {n_arms} arms, got the shape {means.shape}")
        world.n_rounds, world.draws, world.is_bernoulli = n, &draws[0], is_bernoulli
        world.means.first.values = data_of(means)
        world.means.step = n_arms if means.ndim == 2 else 0
        world.contexts = self.view_contexts(contexts, n)
        results = np.empty(n, np.int32), np.empty(n), np.empty(n)
        cdef int32_t[::1] arms = results[0]
        cdef double[::1] rewards = results[1], regrets = results[2]
        cdef unique_ptr[PythonMonitor] monitor = make_unique[PythonMonitor]()
        with nogil:
            kernels.simulate(
                dereference(self.policy), world, &arms[0], &rewards[0], &regrets[0],
                dereference(monitor),
            )
        return results

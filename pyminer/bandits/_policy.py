"""The base classes of the bandit policies."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Set
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from pyminer._checks import check_int, check_seed, is_integer
from pyminer._config import memory_limit, require_memory
from pyminer._events import EventModel
from pyminer._labels import as_column, object_array
from pyminer._native.bandits import Learner, PolicyCore
from pyminer._native.objects import plain
from pyminer._state import Field, Value, check_state
from pyminer._summary import PREVIEW_ROWS, count
from pyminer._tables import make_table
from pyminer._types import Floats, Integers
from pyminer.bandits._log import read_log
from pyminer.data.files.options import FileKeywords
from pyminer.data.tables import ColumnKey

SCHEDULED = float("nan")  # an exploration parameter that follows the policy's schedule
_BYTES_PER_ARM = 200


class Policy(PolicyCore, EventModel):
    """A model whose state is one native Learner, which is used only within `_gate`.

    The constructor only stores parameters. The core calls `_refresh` before the first event, after a
    parameter has changed, and in a forked child.
    """

    _state: ClassVar[Mapping[str, Field]] = {
        "labels": Value(list),
        "parts": Value(dict),
        "width": Value(int),
        "randomness": Value(tuple),
    }
    _kind: ClassVar[str]
    _is_contextual: ClassVar[bool] = False
    # The parameters that can change while the policy learns. The others shape the learner.
    _tunable = frozenset({"alpha", "beta", "epsilon", "n_jobs", "random_state"})
    random_state: Any

    @abstractmethod
    def _start(self) -> tuple[list[Any], dict[str, Any]]:
        """Check the parameters that shape the learner. Return its labels, and its own parts."""

    def _exploration(self) -> float:
        return 0.0

    def fit(
        self,
        arms: Any,
        rewards: Any = None,
        contexts: Any = None,
        *,
        arm: ColumnKey | None = None,
        **options: Unpack[FileKeywords],
    ) -> Self:
        """Start afresh, with the constructor's arms, and learn from a log of choices.

        Parameters
        ----------
        arms, rewards, contexts
            Columns with an entry for each choice. Or `arms` is a frame or a file, and the others
            name its columns: by default "reward" and "context", which holds lists. `contexts` can
            also list one column for each feature.
        arm
            The table's column of arms, by default "arm".
        **options
            For files: format, sep, header, skip, encoding and label_type.
        """
        learner = self._blank()
        with self._monitor():
            log = read_log(arms, self._wanted(rewards, contexts), arm, options, learner.labels)
            learner = learner.learned(*log.for_learner(learner))
        with self._gate:
            self._held, self._needs_seed = learner, False
        return self

    def partial_fit(
        self,
        arms: Any,
        rewards: Any = None,
        contexts: Any = None,
        *,
        arm: ColumnKey | None = None,
        **options: Unpack[FileKeywords],
    ) -> Self:
        """Learn from more of a log, given as for `fit`: from all rows, or none if one is refused."""
        with self._gate:
            known_arms = self._learner.labels
        with self._monitor():
            log = read_log(arms, self._wanted(rewards, contexts), arm, options, known_arms)
            with self._gate:
                self._held = self._learner.learned(*log.for_learner(self._learner))
        return self

    def scores(self, context: Any = None) -> Floats:
        """Return the score of each arm, in the order of `arms_`."""
        with self._gate:
            return self._learner.scores(context)

    def remove_arm(self, label: Any) -> None:
        """Withdraw an arm for good. To pause it, leave it out of `available`."""
        with self._gate:
            self._learner.remove_arm(label)

    @property
    def arms_(self) -> list[Any]:
        """The labels of the arms, added ones last."""
        with self._gate:
            return self._learner.labels.copy()

    @property
    def counts_(self) -> Integers:
        """How many rewards each arm has had."""
        with self._gate:
            return self._learner.parts("counts")["counts"].astype(np.int64)

    @property
    def means_(self) -> Floats:
        """Each arm's mean reward, or NaN before its first."""
        with self._gate, np.errstate(invalid="ignore"):
            parts = self._learner.parts("counts", "sums")
            return parts["sums"] / parts["counts"]

    def __setattr__(self, name: str, value: Any) -> None:
        """Exploration and the seed change at once. The rest waits for `fit`, once there are rewards."""
        if name.startswith("_") or name not in self.__dict__:
            return super().__setattr__(name, value)
        with self._gate:
            is_same = value is self.__dict__[name]
            if name == "random_state":
                self._needs_seed |= value is None or not is_same
            elif name not in self._tunable and not is_same and self._held:
                self._held = self._held if self._held.n_rewards else None
            self._is_fresh = False
            return super().__setattr__(name, value)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _has_learned(self) -> bool:
        return bool(self._held and self._held.n_rewards)

    def _facts(self) -> str:
        assert self._held
        return f"{count(self._held.n_rewards, 'reward')} on {count(len(self._held.labels), 'arm')}"

    def _preview(self) -> Any:
        with self._gate:  # not through `_learner`, which refuses bad parameters
            assert self._held
            parts = self._held.parts("counts", "sums")
            top = np.argsort(-parts["counts"], kind="stable")[:PREVIEW_ROWS]
            top = top[parts["counts"][top] > 0]
            arms = object_array([self._held.labels[arm] for arm in top])
        counts = parts["counts"][top].astype(np.int64)
        return make_table(
            {"arm": arms, "count": counts, "mean": parts["sums"][top] / counts}, "pandas"
        )

    def _wanted(self, rewards: Any, contexts: Any) -> dict[str, Any]:
        return {"rewards": rewards} | ({"contexts": contexts} if self._is_contextual else {})

    def _blank(self) -> Learner:
        labels, parts = self._start()
        tally = dict.fromkeys(("counts", "sums", "asked"), np.zeros(len(labels)))
        learner = Learner(self._kind, labels, tally | parts)
        learner.randomness = check_seed(self.random_state), 0
        learner.tune(self._exploration(), memory_limit())
        return learner

    def _refresh(self, is_forked: bool) -> None:
        if self._held is None:
            self._held = self._blank()
        else:
            self._held.tune(self._exploration(), memory_limit())
            if self._needs_seed or (is_forked and self.random_state is None):
                self._held.randomness = check_seed(self.random_state), 0
        self._is_fresh, self._needs_seed = True, False

    def _get_state(self) -> dict[str, Any]:
        with self._gate:
            if self._held is None:
                return {}
            learner = self._learner
            return {
                "labels": learner.labels.copy(),
                "parts": learner.parts(),
                "width": learner.width,
                "randomness": learner.randomness,
            }

    def _set_state(self, state: Mapping[str, Any]) -> None:
        if state:
            check_state(self._state, state)
            width = check_int("width", state["width"], 0, 2**31 - 2)
            learner = Learner(self._kind, state["labels"], state["parts"], width)
            learner.randomness = state["randomness"]
            self._held, self._is_fresh = learner, False


class LabelledPolicy(Policy):
    """A policy whose arms are nothing but labels."""

    arms: Any

    def add_arm(self, label: Any) -> None:
        """Offer one more arm, which starts without rewards."""
        [label] = _labels([label])
        with self._gate:
            self._learner.add_arm(label)

    def _start(self) -> tuple[list[Any], dict[str, Any]]:
        if is_integer(self.arms):
            n_arms = check_int("arms", self.arms, 1, 2**31 - 2)
            require_memory(n_arms * _BYTES_PER_ARM, "So many arms", "Raise memory_limit.")
            return list(range(n_arms)), {}
        is_table = hasattr(self.arms, "columns")
        if is_table or not isinstance(self.arms, Iterable) or isinstance(self.arms, str | bytes):
            raise TypeError(f"arms must be a count or a list of labels, got {self.arms!r:.60}")
        if isinstance(self.arms, Set):
            return sorted(_labels(self.arms), key=repr), {}
        if iter(self.arms) is self.arms:
            raise TypeError("arms must be a list, since an iterator can be read only once")
        return _labels(self.arms), {}


def _labels(arms: Any) -> list[Any]:
    is_arrow = hasattr(arms, "to_pylist")
    labels = [plain(label) for label in (as_column(arms).tolist() if is_arrow else arms)]
    if any(label is None for label in labels):
        raise ValueError("arms must not hold None or NaN")
    return labels

"""How a family describes its models to the contract suite in this folder.

Each family has tests/<family>/contract_cases.py, with a list CASES.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    # A model that is not fitted yet. The suite clones it.
    model: Any
    # Fresh arguments for fit, large enough that the kernels use several threads.
    data: Callable[[], tuple]
    # All that a user can see of a fitted model, as arrays, tables and plain values.
    observe: Callable[[Any], Any]
    # Arguments for a partial_fit after that, if `data` will not do.
    more_data: Callable[[], tuple] | None = None
    # Arguments for fit that hold no data, and whether they are refused with a ValueError.
    empty: tuple
    refuses_empty: bool = False
    # Arguments that fit must refuse, each with a pattern for the message.
    bad_data: Sequence[tuple[tuple, str]] = ()
    # A wrong value for some parameters. Each is also tried with an object of no meaning.
    bad_parameters: Mapping[str, Any] = field(default_factory=dict)
    # Makes a call that would take many seconds, for Ctrl-C: (parameters to set, arguments for fit).
    slow: Callable[[], tuple[dict, tuple]] | None = None
    # From a fitted model to another slow call, such as a query, as a function without arguments.
    slow_query: Callable[[Any], Callable[[], Any]] | None = None
    # For a distributed algorithm: from `as_frame`, which puts an Arrow table on Spark or Dask with
    # empty partitions among it, to small arguments for fit.
    on_cluster: Callable[[Callable[[Any], Any]], tuple] | None = None
    # Arguments for a quick fit that `observe` works with, if the first rows of `data` will not do.
    small_data: Callable[[], tuple] | None = None
    # How far floats may differ between instruction sets, as a share of the largest in their array.
    tolerance: float = 1e-9
    # For models of arrays: scikit-learn's checks that are expected to fail, with the reason.
    expected_failed_checks: Mapping[str, str] = field(default_factory=dict)
    # False for a model that holds another estimator, which `save` refuses.
    saves: bool = True
    # Tells several cases of one class apart.
    variant: str = ""

    @property
    def name(self):
        return "-".join(filter(None, [type(self.model).__name__, self.variant]))

"""What replay and simulate share: which policy object they run, and whether natively."""

import copy
from types import MethodDescriptorType
from typing import Any

from pyminer._checks import check_seed
from pyminer.bandits._policy import Policy


def for_trial(policy: Any) -> Any:
    """Return a copy of one of our policies, and any other as it is."""
    if isinstance(policy, type) or not (hasattr(policy, "select") and hasattr(policy, "update")):
        raise TypeError(f"policy must be an object with select and update, got {policy!r:.60}")
    if not isinstance(policy, Policy):
        return policy
    twin = copy.deepcopy(policy)
    if twin.random_state is None:  # or each trial would draw the same
        twin._learner.randomness = check_seed(None), 0
    return twin


def is_native(policy: Any) -> bool:
    """False also for a subclass with its own select or update."""
    return isinstance(policy, Policy) and all(
        type(getattr(type(policy), name)) is MethodDescriptorType and name not in vars(policy)
        for name in ("select", "update")
    )

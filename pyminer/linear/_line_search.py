"""The best step along a direction. One pass tries many steps, as passes may be dear."""

import numpy as np

from pyminer._types import Floats
from pyminer.linear._passes import Slopes, Steps, Task

_FIRST_STEPS = np.array([0, *4.0 ** np.arange(-7, -1), 0.125, 0.25, 0.4, 0.6, 0.8, 1, 1.4, 2, 8])
_FRACTIONS = np.linspace(0, 1, 15)[1:-1]


def best_step(task: Task, start: Floats, smoothing: float, direction: Floats) -> Steps[float]:
    """Return a step at which the slope is nearly zero, or 0 if the direction leads uphill."""
    along, length = start[:-1] @ direction[:-1], direction[:-1] @ direction[:-1]
    steps, tried = _FIRST_STEPS, np.empty((3, 0))
    for _ in range(12):
        [sums] = yield Slopes(task, start, smoothing, direction, steps)
        slopes, bends = sums.reshape(2, -1)
        tried = np.hstack([tried, [steps, slopes + along + steps * length, bends + length]])
        tried = tried[:, tried[0].argsort()]
        if not tried[1, 0] < 0:
            return 0.0
        if not tried[1, -1] > 0:
            return float(tried[0, -1])
        above = (tried[1] > 0).argmax()
        (low, high), (falling, rising), (low_bend, high_bend) = tried[:, above - 1 : above + 1]
        secant = low - falling * (high - low) / (rising - falling)
        # If the slope is nearly straight between the two, the secant has found its zero.
        if high_bend < 2 * low_bend and low_bend < 2 * high_bend:
            bend = (rising - falling) / (high - low)
            if bend < 2 * high_bend:
                return float(secant)
        # Ending just past a corner brings the row that causes it into the next Hessian.
        if rising < -0.1 * tried[1, 0] and high - low < 0.3 * high:
            return float(high)
        newton = high - rising / high_bend if high_bend > 0 else secant
        guesses = np.clip([secant, newton, newton + 1e-3 * (high - newton)], low, high)
        inner = low + (high - low) * _FRACTIONS if low > 0 else high * _FRACTIONS**6
        steps = np.concatenate([guesses, inner])
    return float(low)

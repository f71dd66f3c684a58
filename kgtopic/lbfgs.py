"""L-BFGS in the precision of its start. SciPy's takes five times the memory, and far longer."""

from collections import deque
from collections.abc import Callable

import numpy as np

MAX_STEPS = 60
# Models are regularised and then calibrated, so a closer fit than this changes no label.
SETTLED = 1e-4
_STEPS_REMEMBERED = 4
_MAX_HALVINGS = 30


def lbfgs(
    evaluate: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray
) -> np.ndarray:
    """Minimise a convex function, for which `evaluate` gives the value and the gradient."""
    point, (value, gradient) = start, evaluate(start)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque()
    for _ in range(MAX_STEPS):
        step = _newton_step(gradient, history)
        if len(history) == _STEPS_REMEMBERED:
            history.popleft()
        for _ in range(_MAX_HALVINGS):
            new_value, new_gradient = evaluate(point + step)
            if new_value <= value + 1e-4 * float(np.vdot(gradient, step)):
                break
            step /= 2
        else:
            break
        change = np.subtract(new_gradient, gradient, out=gradient)
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        point, gain, value, gradient = point + step, value - new_value, new_value, new_gradient
        if gain <= SETTLED * max(abs(value), 1):
            break
    return point


def _newton_step(
    gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray, float]]
) -> np.ndarray:
    """Nocedal's two loops, over earlier steps and the changes of gradient that they made."""
    step = -gradient
    if not history:
        return step / max(float(np.linalg.norm(step)), 1e-12)
    shares = []
    for moved, change, curvature in reversed(history):
        shares.append(float(np.vdot(moved, step)) / curvature)
        step -= shares[-1] * change
    _, change, curvature = history[-1]
    step *= curvature / float(np.vdot(change, change))
    for (moved, change, curvature), share in zip(history, reversed(shares), strict=True):
        step += (share - float(np.vdot(change, step)) / curvature) * moved
    return step

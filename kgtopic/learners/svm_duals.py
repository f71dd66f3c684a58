"""Solving the duals of SVMs on given kernels."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

# Up to this many posts, calling and importing scikit-learn costs more than the solving.
MAX_SMALL = 128
_MAX_STEPS = 60
_TOLERANCE = 1e-6


def solved_duals(
    kernels: Iterable[np.ndarray], costs: Sequence[float], is_positive: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """For each kernel of the same posts, a signed coefficient for each post, and the intercept."""
    if len(is_positive) <= MAX_SMALL:
        yield from _solved_together(np.stack(list(kernels)), np.array(costs), is_positive)
        return
    from sklearn import config_context
    from sklearn.svm import SVC

    for kernel, cost in zip(kernels, costs, strict=True):
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc = SVC(C=cost, kernel="precomputed", shrinking=False).fit(kernel, is_positive)
        coefficients = np.zeros(len(is_positive))
        coefficients[svc.support_] = svc.dual_coef_[0]
        yield coefficients, float(svc.intercept_[0])


def _solved_together(
    kernels: np.ndarray, costs: np.ndarray, is_positive: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """A primal-dual interior-point method, whose Newton steps are one call for all kernels.

    It minimises `a Q a / 2 - sum(a)`, with `0 <= a <= cost` and `a . signs = 0`.
    """
    count, size, signs = len(kernels), len(is_positive), np.where(is_positive, 1.0, -1.0)
    system, diagonal = np.zeros((count, size + 1, size + 1)), np.arange(size)
    system[:, :size, :size] = kernels * np.outer(signs, signs)
    system[:, size, :size] = system[:, :size, size] = signs
    # The unknowns are `a` and the intercept. `room` is the distance from `a` to each bound.
    unknowns, wanted = np.zeros((count, size + 1)), np.append(np.ones(size), 0)
    room = np.tile(costs[:, None] / 2, (2, 1, size))
    unknowns[:, :size], multipliers = room[0], np.ones_like(room)
    sides = np.array([1, -1])[:, None, None]
    centring = np.full((count, 1), 0.1)
    for _ in range(_MAX_STEPS):
        gap = (room * multipliers).mean(axis=(0, 2))[:, None]
        if gap.max() < _TOLERANCE:
            break
        pull, stiffness = np.maximum(centring * gap, _TOLERANCE / 10) / room, multipliers / room
        residual = wanted - (system @ unknowns[:, :, None])[:, :, 0]
        residual[:, :size] += pull[0] - pull[1]
        newton = system.copy()
        newton[:, diagonal, diagonal] += stiffness.sum(axis=0)
        step = np.linalg.solve(newton, residual[:, :, None])[:, :, 0]
        room_step = sides * step[:, :size]
        multiplier_step = pull - multipliers - stiffness * room_step
        overshoot = np.maximum(-room_step / room, -multiplier_step / multipliers).max(axis=(0, 2))
        # The longest step that stays inside the bounds.
        length = 1 / np.maximum(overshoot / 0.99, 1)[:, None]
        unknowns += length * step
        room += length * room_step
        multipliers += length * multiplier_step
        centring = np.maximum((1 - length) ** 2, 0.02)
    return zip(unknowns[:, :size] * signs, unknowns[:, size].tolist(), strict=True)

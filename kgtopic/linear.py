"""Logistic regression for all topics at once, and the folds and calibration around it.

One solve serves every topic in single precision, which scikit-learn does not do for multi-label
posts, and it spares `train` and `predict` the second that scikit-learn takes to import.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kgtopic.lbfgs import lbfgs
from kgtopic.metrics import macro_f1
from kgtopic.targets import Targets

FOLDS = 3
NEARLY_ALL = 0.9
# A topic of few posts has weak logits, and is given too seldom. At 1, it counts as if it had its
# smoothed size; 1.5 gave the best macro-F1 on later news and tweets.
SMALL_TOPIC_LIFT = 1.5
_THRESHOLDS = np.arange(0.5, 0.04, -0.05)


def probabilities(logits: np.ndarray, is_exclusive: bool) -> np.ndarray:
    """Softmax over exclusive topics, or else the sigmoid of each."""
    if is_exclusive:
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def log_odds(scores: np.ndarray, is_exclusive: bool = False) -> np.ndarray:
    """Undo `probabilities`."""
    clipped = np.clip(scores, 1e-12, 1 - 1e-12)
    return np.log(clipped) if is_exclusive else np.log(clipped) - np.log1p(-clipped)


def log_loss(
    logits: np.ndarray, truth: np.ndarray, weights: np.ndarray, is_exclusive: bool
) -> tuple[float, np.ndarray]:
    """The weighted loss, and its gradient by logit."""
    scores = probabilities(logits, is_exclusive)
    if is_exclusive:
        losses = -truth * np.log(np.maximum(scores, 1e-30))
    else:
        losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - truth * logits
    return float((losses * weights).sum(dtype=float)), (scores - truth) * weights


def balancing_weights(targets: Targets) -> np.ndarray:
    """Weights under which every topic counts alike."""
    truth, sizes = targets.matrix, np.maximum(targets.matrix.sum(axis=0), 1)
    if targets.is_exclusive:
        return truth @ (len(truth) / len(sizes) / sizes)[:, None]
    return np.where(truth, np.sqrt(len(truth) / sizes), 1)


def minimised(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, **options: Any
) -> np.ndarray:
    """Run L-BFGS on a function that returns a loss and its gradient."""
    from scipy.optimize import minimize

    return minimize(loss, start, jac=True, method="L-BFGS-B", **options).x


def fit_linear(
    features: Any, truth: np.ndarray, weights: np.ndarray, is_exclusive: bool, cost: float
) -> np.ndarray:
    """A (features + 1) x topics matrix of coefficients, the intercepts last."""
    features, truth, weights = (
        array.astype(np.float32, copy=False) for array in (features, truth, weights)
    )

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = coefficients[:-1]
        value, errors = log_loss(
            linear_logits(features, coefficients), truth, weights, is_exclusive
        )
        gradient = coefficients / np.float32(cost)
        gradient[:-1] += features.T @ errors
        gradient[-1] = errors.sum(axis=0)
        return value + float(np.vdot(slopes, slopes)) / (2 * cost), gradient

    start = np.zeros((features.shape[1] + 1, truth.shape[1]), np.float32)
    if not is_exclusive:
        start[-1] = log_odds(((truth * weights).sum(axis=0) + 1) / (weights.sum(axis=0) + 2))
    return lbfgs(evaluate, start)


def linear_logits(features: Any, coefficients: np.ndarray) -> np.ndarray:
    """The logits of what `fit_linear` gave."""
    return features @ coefficients[:-1] + coefficients[-1]


def folds_in_time(targets: Targets) -> np.ndarray:
    """A fold for each of posts in order of time: each topic's early, middle and late ones."""
    topics = targets.rarest_topics()
    order = np.argsort(topics, kind="stable")
    first, stop = (
        np.searchsorted(topics[order], topics[order], side) for side in ("left", "right")
    )
    folds = np.empty(len(topics), np.int64)
    folds[order] = (np.arange(len(topics)) - first) * FOLDS // (stop - first)
    return folds


def fuse(
    held_out: Sequence[np.ndarray], targets: Targets, prior: float
) -> tuple[np.ndarray, np.ndarray]:
    """A weight, never negative, for each view's held-out logits, and a bias for each topic.

    `prior`, from 0 to 1, is how far exclusive topics get their training shares back.
    """
    logits, truth = np.array(held_out, np.float32), targets.matrix.astype(np.float32)
    views, (posts, topics) = len(logits), truth.shape
    sizes = np.maximum(truth.sum(axis=0), 0.5)
    smoothed = sizes + posts / topics / 5
    weights = (
        truth @ (1 / smoothed)[:, None] if targets.is_exclusive else np.ones((posts, 1), np.float32)
    )
    weights /= weights.sum()
    # Few posts say little, so the weights lean towards equal ones.
    start, pull = np.append(np.full(views, 1 / views), np.zeros(topics)), 1e-3 + 2 / posts
    pulls = np.append(
        np.full(views, pull), np.full(topics, pull if targets.is_exclusive else 0.1 / posts)
    )

    def loss(both: np.ndarray) -> tuple[float, np.ndarray]:
        fused = np.tensordot(both[:views].astype(np.float32), logits, 1) + both[views:]
        value, errors = log_loss(fused, truth, weights, targets.is_exclusive)
        gradient = np.append(np.tensordot(logits, errors.astype(np.float32), 2), errors.sum(axis=0))
        return value + pulls @ (both - start) ** 2, gradient + 2 * pulls * (both - start)

    both = minimised(loss, start, bounds=[(0, None)] * views + [(None, None)] * topics)
    if not targets.is_exclusive:
        return both[:views], both[views:]
    fused = np.tensordot(both[:views].astype(np.float32), logits, 1)
    lift = SMALL_TOPIC_LIFT * _learnability(fused, truth) * np.log(smoothed / sizes)
    return both[:views], both[views:] + prior * np.log(smoothed) + lift


def _learnability(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each topic, 1 if its held-out posts rank in the top 5%, down to 0 below the top 25%.

    A few posts with nothing in common must not take every post that fits nowhere.
    """
    ranks = probabilities(logits, is_exclusive=True).argsort(axis=0).argsort(axis=0)
    sizes = truth.sum(axis=0)
    beaten = (ranks * truth).sum(axis=0) - sizes * (sizes - 1) / 2
    area_under_curve = beaten / np.maximum(sizes * (len(truth) - sizes), 1)
    return np.clip((area_under_curve - 0.75) / 0.2, 0, 1)


def best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """The one threshold for all topics that gives held-out posts the best macro-F1."""
    return round(
        float(max(_THRESHOLDS, key=lambda threshold: macro_f1(scores >= threshold, truth))), 2
    )


def chosen(scores: np.ndarray, is_exclusive: bool, threshold: float) -> np.ndarray:
    """Whether each post gets each topic."""
    if is_exclusive:
        return np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    return scores >= threshold


def sureness(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each post, the model's own chance of being right. `truth` is of posts like these.

    Where nearly every post has a topic, that is the best score: low ones show doubt, not absence.
    """
    if truth.any(axis=1).mean() > NEARLY_ALL:
        return scores.max(axis=1)
    return np.maximum(scores, 1 - scores).prod(axis=1)

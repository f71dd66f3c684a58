"""The one metrics module: precision, recall, F1, average precision, and a paired bootstrap."""

from collections.abc import Iterator

import numpy as np

from kgtopic.arrays import opens_run

RESAMPLES = 1000
_CELLS_AT_ONCE = 4_000_000


def resamples(post_count: int, seed: int, count: int = RESAMPLES) -> Iterator[np.ndarray]:
    """Rows of how often each post is drawn. The very first row draws each once: the sample itself.

    One seed gives the same rows to every model, which pairs their scores.
    """
    random = np.random.default_rng(seed)
    yield np.ones((1, post_count), np.float32)
    step = max(_CELLS_AT_ONCE // post_count, 1)
    for start in range(0, count, step):
        rows = min(step, count - start)
        drawn = (
            random.integers(post_count, size=(rows, post_count))
            + np.arange(rows)[:, None] * post_count
        )
        yield (
            np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float32)
        )


def precision_recall_f1(predicted: np.ndarray, truth: np.ndarray, seed: int) -> np.ndarray:
    """An array of (resamples, 3, ...) from (posts, ...) booleans.

    An empty denominator gives 0, but F1 is NaN where no post has the topic or is given it.
    """
    truth = np.broadcast_to(truth, predicted.shape)
    marks = (
        np.stack([predicted & truth, predicted, truth], axis=1)
        .reshape(len(truth), -1)
        .astype(np.float32)
    )
    counts = np.vstack([drawn @ marks for drawn in resamples(len(truth), seed)]).astype(float)
    right, chosen, wanted = counts.reshape(-1, 3, *predicted.shape[1:]).swapaxes(0, 1)
    f1 = np.where(chosen + wanted, _f1(right, chosen, wanted), np.nan)
    return np.stack([right / np.maximum(chosen, 1), right / np.maximum(wanted, 1), f1], axis=1)


def macro_average(scores: np.ndarray) -> np.ndarray:
    """The mean of each row of (resamples x topics), over the topics that the resample has."""
    return np.nansum(scores, axis=1) / np.maximum(np.isfinite(scores).sum(axis=1), 1)


def macro_f1(predicted: np.ndarray, truth: np.ndarray) -> float:
    """The mean F1 of all topics, for choosing a setting on held-out training posts."""
    return float(
        _f1(*(marks.sum(axis=0) for marks in (predicted & truth, predicted, truth))).mean()
    )


def _f1(right: np.ndarray, chosen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return 2 * right / np.maximum(chosen + wanted, 1)


def average_precision(
    scores: np.ndarray, truth: np.ndarray, drawn: np.ndarray | None = None
) -> np.ndarray:
    """Average precision, with ties as scikit-learn treats them, for each row of `drawn`."""
    drawn = np.ones((1, len(truth))) if drawn is None else drawn
    order = np.argsort(-scores, kind="stable")
    starts = np.flatnonzero(opens_run(scores[order]))
    ranked = drawn[:, order]
    found = np.add.reduceat(ranked * truth[order], starts, axis=1).astype(float)
    seen = np.add.reduceat(ranked, starts, axis=1).cumsum(axis=1, dtype=float)
    precision = found.cumsum(axis=1) / np.maximum(seen, 1)
    return (precision * found).sum(axis=1) / np.maximum(found.sum(axis=1), 1)


def precision_at(
    k: int, scores: np.ndarray, truth: np.ndarray, drawn: np.ndarray | None = None
) -> np.ndarray:
    """The share of positives among the top `k`, or among all if there are fewer.

    Posts that tie across the cut count by their share of positives, so their order is no matter.
    """
    drawn = np.ones((1, len(truth))) if drawn is None else drawn
    order = np.argsort(-scores, kind="stable")
    starts = np.flatnonzero(opens_run(scores[order]))
    # Further down, no resample's top `k` reaches.
    reach = int(np.searchsorted(drawn.mean(axis=0)[order].cumsum(), 2 * k + 100)) + 1
    stop = int(np.append(starts, len(order))[np.searchsorted(starts, min(reach, len(order)))])
    order, starts = order[:stop], starts[starts < stop]
    sizes = np.add.reduceat(drawn[:, order], starts, axis=1).astype(float)
    found = np.add.reduceat(drawn[:, order] * truth[order], starts, axis=1)
    inside = np.clip(k - (sizes.cumsum(axis=1) - sizes), 0, sizes)
    return (inside * found / np.maximum(sizes, 1)).sum(axis=1) / inside.sum(axis=1)


def interval(samples: np.ndarray) -> tuple[float, float]:
    """The 95% interval of a score, from the score followed by its resamples."""
    low, high = np.nanpercentile(samples[1:], [2.5, 97.5])
    return float(low), float(high)


def p_value(samples: np.ndarray, baseline: np.ndarray) -> float:
    """The two-sided p-value of a paired difference, from scores followed by their resamples."""
    differences = (samples - baseline)[1:]
    tail = min((differences <= 0).sum(), (differences >= 0).sum())
    return float(min(2 * (tail + 1) / (len(differences) + 1), 1))

"""Weighing CTM's towers against each other, on the posts of authors that neither has seen."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgtopic import linear

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Calibration:
    """A slope for each tower that helps, and one shift: most topics are too rare for their own."""

    slopes: dict[str, float]
    shift: float
    threshold: float

    @classmethod
    def fit(cls, logits: Mapping[str, np.ndarray], truth: np.ndarray) -> Calibration:
        """Fit to each tower's (posts x topics) logits. With no posts, the logits are just added."""
        unfitted = cls(dict.fromkeys(logits, 1.0), 0.0, 0.5)
        if not len(truth):
            return unfitted
        cells = np.column_stack([of_tower.ravel() for of_tower in logits.values()])
        wanted = truth.reshape(-1, 1)
        fitted = linear.fit_linear(cells, wanted, np.ones(wanted.shape), False, 10)
        *found, shift = fitted.ravel().tolist()
        slopes = dict(zip(logits, found, strict=True))
        if slopes.get("author", 1) <= 0:
            logger.info("Left out the author view, which did not help on held-out authors.")
            return cls.fit({"content": logits["content"]}, truth)
        if slopes["content"] <= 0:
            return unfitted
        scores = linear.probabilities(linear.linear_logits(cells, fitted), is_exclusive=False)
        return cls(slopes, shift, linear.best_threshold(scores.reshape(truth.shape), truth))

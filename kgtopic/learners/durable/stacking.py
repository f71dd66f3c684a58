"""Fitting a linear model to each view, with logits for posts that it has not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from kgtopic import linear
from kgtopic.features.inputs import Inputs
from kgtopic.parallel import in_threads
from kgtopic.targets import Targets

# The views are weighted on at most this many posts, and this many scores.
MAX_HELD_OUT_POSTS, MAX_HELD_OUT_SCORES = 10_000, 2_000_000
MAX_PARALLEL_CELLS = 10_000_000


@dataclass(frozen=True)
class Fit:
    """A linear model of all posts, and logits for some of them from models without those."""

    coefficients: np.ndarray
    held_out: np.ndarray


class Folds:
    """Training posts in blocks of time. Each topic's name is one more post, in every fold.

    `inputs` are the posts followed by the names, and `sample` the posts whose logits are held out.
    """

    def __init__(self, posts: Inputs, names: list[str], targets: Targets, seed: int) -> None:
        self.names = posts.with_posts(pl.DataFrame({"text": names}))
        self.inputs = posts.followed_by(self.names)
        self.targets = replace(
            targets, matrix=np.vstack([targets.matrix, np.eye(len(names), dtype=bool)])
        )
        size = min(MAX_HELD_OUT_POSTS, MAX_HELD_OUT_SCORES // len(names))
        self.sample = np.sort(np.random.default_rng(seed).permutation(len(posts))[:size])
        self._folds = np.append(linear.folds_in_time(targets), np.full(len(names), -1))

    def fit(self, rows: Any, cost: float) -> Fit:
        """Fit to the rows of `inputs`."""
        rows, truth = rows.astype(np.float32, copy=False), self.targets.matrix
        weights = linear.balancing_weights(self.targets).astype(np.float32)
        # A name with no feature would teach only that empty posts are of its topic.
        weights[(self._folds < 0) & (rows @ np.ones(rows.shape[1], np.float32) == 0)] = 0

        def fit_without(fold: int) -> np.ndarray:
            inside, outside = np.flatnonzero(self._folds != fold), self._folds[self.sample] == fold
            fitted = linear.fit_linear(
                rows[inside], truth[inside], weights[inside], self.targets.is_exclusive, cost
            )
            held_out[outside] = linear.linear_logits(rows[self.sample[outside]], fitted)
            return fitted if fold == linear.FOLDS else np.zeros(0)

        held_out = np.zeros((len(self.sample), truth.shape[1]), np.float32)
        # Large fits take turns, which halves the memory.
        each = in_threads if sum(rows.shape) * truth.shape[1] < MAX_PARALLEL_CELLS else map
        *_, whole = each(fit_without, range(linear.FOLDS + 1))
        return Fit(whole, held_out)

    def weigh(self, held_out: list[np.ndarray], prior: float) -> tuple[np.ndarray, np.ndarray]:
        """A weight for each of some held-out logits, and a bias for each topic."""
        return linear.fuse(held_out, self.targets[self.sample], prior)

"""Today's usual choices: logistic regression on TF-IDF, on a sentence encoder, or on both."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from kgtopic import linear
from kgtopic.features.inputs import WORDS, Inputs
from kgtopic.learners.targets import Recipe, Targets
from kgtopic.learners.vectors import TfIdf
from kgtopic.metrics import macro_f1
from kgtopic.parallel import in_threads

BASELINES = ("tfidf", "encoder", "tfidf+encoder")
COSTS = (1.0, 3.0, 10.0)


@dataclass(frozen=True)
class Baseline:
    """One class-balanced model of the joined features, with its cost chosen by cross-validation."""

    words: TfIdf | None
    reads_vectors: bool
    coefficients: np.ndarray
    is_exclusive: bool
    threshold: float = 0.5

    @property
    def views(self) -> list[str]:
        """The views that it counts features in."""
        return [WORDS] if self.words else []

    def rows(self, inputs: Inputs) -> Any:
        """The joined features."""
        vectors = inputs.vectors.astype(float) if self.reads_vectors else None
        if self.words is None:
            return vectors
        words = self.words(inputs)
        return (
            words if vectors is None else sparse.hstack([words, sparse.csr_array(vectors)], "csr")
        )

    def scores(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        return linear.probabilities(
            linear.linear_logits(self.rows(inputs), self.coefficients), self.is_exclusive
        )


def fit_baseline(inputs: Inputs, targets: Targets, recipe: Recipe) -> Baseline:
    """Fit on posts in order of time."""
    words = TfIdf.of(WORDS, inputs, topics=len(targets.topics)) if "tfidf" in recipe.model else None
    unfitted = Baseline(words, "encoder" in recipe.model, np.zeros(0), targets.is_exclusive)
    features, truth = unfitted.rows(inputs).astype(np.float32), targets.matrix
    weights, folds = (
        linear.balancing_weights(targets),
        linear.folds_in_time(targets),
    )

    def fit(cost: float, without: int) -> np.ndarray:
        inside = folds != without
        return linear.fit_linear(
            features[inside], truth[inside], weights[inside], targets.is_exclusive, cost
        )

    settings = list(product(COSTS, range(linear.FOLDS)))
    held_out = {cost: np.zeros(truth.shape) for cost in COSTS}
    for (cost, fold), coefficients in zip(
        settings, in_threads(lambda s: fit(*s), settings), strict=True
    ):
        logits = linear.linear_logits(features[folds == fold], coefficients)
        held_out[cost][folds == fold] = linear.probabilities(logits, targets.is_exclusive)
    thresholds = {cost: linear.best_threshold(scores, truth) for cost, scores in held_out.items()}
    choose = partial(linear.chosen, is_exclusive=targets.is_exclusive)
    best = max(COSTS, key=lambda c: macro_f1(choose(held_out[c], threshold=thresholds[c]), truth))
    return replace(unfitted, coefficients=fit(best, linear.FOLDS), threshold=thresholds[best])

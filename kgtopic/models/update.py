"""Folding a few new labels into a model, without its old posts.

An update is a small linear model that is added to the old logits. It is held near zero, so what
the new labels do not contradict stays as it was.
"""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from kgtopic import linear
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.features.word_vectors import WordVectors
from kgtopic.lbfgs import lbfgs
from kgtopic.learners.durable.rows import StaticRows
from kgtopic.records import record
from kgtopic.targets import Targets

COST = 10.0
# The cost of changing how far the old logits count, and the weight of each topic's bias.
TRUST_COST, BIAS_FEATURE = 0.1, 0.3
# A new topic starts as this likely for every post.
NEW_TOPIC_SCORE = 0.1


@record("Update")
class Update:
    """New logits are `trust` times the old, plus a linear model. It may have more topics."""

    words: TfIdf
    vectors: StaticRows | None
    coefficients: np.ndarray
    trust: float = 1.0

    @classmethod
    def of(
        cls, inputs: Inputs, scores: np.ndarray, targets: Targets, vectors: WordVectors | None
    ) -> Self:
        """Fit to newly labelled posts, and the scores that the model gave them."""
        topics = len(targets.topics)
        static = StaticRows(vectors, np.zeros(0)) if vectors else None
        unfitted = cls(TfIdf.of(SPLIT_WORDS, inputs, topics=topics), static, np.zeros((0, topics)))
        rows, old = unfitted._rows(inputs), unfitted._old_logits(scores, targets.is_exclusive)
        weights = (
            1 / np.maximum(targets.matrix.sum(axis=1, keepdims=True), 1)
            if targets.is_exclusive
            else np.ones(1)
        )
        truth = targets.matrix * weights

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            change, slopes = flat[0], flat[1:].reshape(-1, topics)
            value, errors = linear.log_loss(
                (1 + change) * old + rows @ slopes, truth, np.ones(1), targets.is_exclusive
            )
            penalty = change**2 / (2 * TRUST_COST) + np.vdot(slopes, slopes) / (2 * COST)
            return value + penalty, np.append(
                np.vdot(errors, old) + change / TRUST_COST, rows.T @ errors + slopes / COST
            )

        flat = lbfgs(loss, np.zeros(1 + rows.shape[1] * topics))
        return replace(
            unfitted, coefficients=flat[1:].reshape(-1, topics), trust=1 + float(flat[0])
        )

    def __call__(self, inputs: Inputs, scores: np.ndarray, is_exclusive: bool) -> np.ndarray:
        """The new scores."""
        logits = (
            self.trust * self._old_logits(scores, is_exclusive)
            + self._rows(inputs) @ self.coefficients
        )
        return linear.probabilities(logits, is_exclusive)

    def _rows(self, inputs: Inputs) -> csr_array:
        dense = [
            np.full((len(inputs), 1), BIAS_FEATURE),
            *([self.vectors(inputs)] if self.vectors else []),
        ]
        return sparse.hstack([self.words(inputs), csr_array(np.hstack(dense))], format="csr")

    def _old_logits(self, scores: np.ndarray, is_exclusive: bool) -> np.ndarray:
        padding = [(0, 0), (0, self.coefficients.shape[1] - scores.shape[1])]
        # A model that is sure and wrong must not be past mending.
        clipped = np.pad(scores, padding, constant_values=NEW_TOPIC_SCORE).clip(1e-3, 1 - 1e-3)
        return linear.log_odds(clipped, is_exclusive)

"""Today's usual choices: logistic regression on TF-IDF, on a sentence encoder, or on both."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from kgtopic import linear
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import WORDS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.learners.learner import Classifier, Learner, Need, TrainingSet, Validation
from kgtopic.metrics import macro_f1
from kgtopic.parallel import in_threads
from kgtopic.records import record

COSTS = (1.0, 3.0, 10.0)


@record("Baseline")
class Baseline(Classifier):
    """One class-balanced model of the joined features, with its cost chosen by cross-validation."""

    words: TfIdf | None
    reads_vectors: bool
    coefficients: np.ndarray
    is_exclusive: bool
    threshold: float = 0.5
    validation: Validation | None = None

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


class BaselineLearner(Learner):
    """On the TF-IDF of words."""

    reads_words = True

    def fit(self, training: TrainingSet) -> Baseline:
        inputs, targets = training.inputs, training.targets
        words = TfIdf.of(WORDS, inputs, topics=len(targets.topics)) if self.reads_words else None
        unfitted = Baseline(words, self.encoder is Need.REQUIRED, np.zeros(0), targets.is_exclusive)
        features, truth = unfitted.rows(inputs).astype(np.float32), targets.matrix
        weights, folds = (linear.balancing_weights(targets), linear.folds_in_time(targets))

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
        thresholds = {
            cost: linear.best_threshold(scores, truth) for cost, scores in held_out.items()
        }
        choose = partial(linear.chosen, is_exclusive=targets.is_exclusive)
        best = max(
            COSTS, key=lambda c: macro_f1(choose(held_out[c], threshold=thresholds[c]), truth)
        )
        return replace(
            unfitted,
            coefficients=fit(best, linear.FOLDS),
            threshold=thresholds[best],
            validation=Validation(held_out[best].astype(np.float16), truth),
        )


class JointLearner(BaselineLearner):
    """On words and the encoder's vectors."""

    encoder = Need.REQUIRED


class EncoderLearner(JointLearner):
    """On the encoder's vectors."""

    reads_words = False

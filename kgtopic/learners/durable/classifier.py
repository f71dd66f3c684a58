"""A fitted `durable`. Cheap views score every post, and the transformer only the unsure ones."""

import numpy as np

from kgtopic import linear
from kgtopic.features.inputs import Inputs, View
from kgtopic.features.views import VIEWS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.features.word_vectors import WordVectors
from kgtopic.learners.durable.rows import CharacterNgrams, NystroemFeatures, StaticRows
from kgtopic.learners.learner import Classifier, Validation
from kgtopic.records import record

# Brings a cosine to the range of the other views' logits.
NAME_SCALE = 5.0


@record("ViewModel")
class ViewModel:
    """The linear model of one view."""

    rows: TfIdf | CharacterNgrams | StaticRows | NystroemFeatures
    coefficients: np.ndarray

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of logits."""
        return linear.linear_logits(self.rows(inputs), self.coefficients)


@record("NameModel")
class NameModel:
    """How near a post is to each topic's name, which helps topics that have few posts."""

    names: np.ndarray

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of logits."""
        return NAME_SCALE * inputs.vectors.astype(float) @ self.names.T


@record("SecondOpinion")
class SecondOpinion:
    """For posts within `margin` of another label: the views weighted anew, with the transformer."""

    margin: float
    models: list[ViewModel | NameModel]
    weights: np.ndarray
    biases: np.ndarray

    def __call__(self, inputs: Inputs, first: list[np.ndarray]) -> np.ndarray:
        """A (posts x topics) matrix of logits."""
        logits = [*first, *(model(inputs) for model in self.models)]
        return np.tensordot(self.weights, logits, 1) + self.biases


@record("Durable")
class Durable(Classifier):
    """The views' models, and the weights and biases of their sum."""

    models: dict[str, ViewModel | NameModel]
    weights: np.ndarray
    biases: np.ndarray
    is_exclusive: bool
    threshold: float
    second_opinion: SecondOpinion | None = None
    validation: Validation | None = None

    @property
    def word_vectors(self) -> WordVectors | None:
        rows = getattr(self.models.get("vectors"), "rows", None)
        return rows.vectors if isinstance(rows, StaticRows) else None

    @property
    def views(self) -> list[View]:
        return [VIEWS[name] for name in self.models if name in VIEWS]

    def scores(self, inputs: Inputs) -> np.ndarray:
        first = [model(inputs) for model in self.models.values()]
        logits = np.zeros((len(inputs), len(self.biases))) + self.biases
        for weight, of_view in zip(self.weights, first, strict=True):
            logits += weight * of_view
        if self.second_opinion and inputs.encoder:
            distances = margins(logits, self.is_exclusive, self.threshold)
            unsure = np.flatnonzero(distances < self.second_opinion.margin)
            if len(unsure):
                logits[unsure] = self.second_opinion(
                    inputs.take(unsure), [of_view[unsure] for of_view in first]
                )
        return linear.probabilities(logits, self.is_exclusive)


def margins(logits: np.ndarray, is_exclusive: bool, threshold: float) -> np.ndarray:
    """How far each post's logits are from giving it other labels."""
    if is_exclusive:
        second, best = np.partition(logits, -2, axis=1)[:, -2:].T
        return best - second
    return np.abs(logits - linear.log_odds(np.array(threshold))).min(axis=1)

"""`durable`: a linear model for each view, weighted by how each holds up under simulated drift.

One model of all features joined learns this year's names and ignores the rest. Here each view
learns alone. Their held-out logits are then fused, half of them for posts with the names and
give-away words taken out, so the views that lean on those lose weight.
"""

import re
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from kgtopic import linear, progress
from kgtopic.features.inputs import Inputs, View
from kgtopic.features.views import VIEWS
from kgtopic.features.views.descriptions import DESCRIPTIONS
from kgtopic.features.views.graph import LIKELY_CLASSES
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.learners.learner import Classifier, Learner, Need, TrainingSet
from kgtopic.learners.nystroem import NystroemFeatures
from kgtopic.learners.simulated_drift import drifted, telling_words
from kgtopic.parallel import in_threads
from kgtopic.records import record
from kgtopic.snapshot.interface import Facet
from kgtopic.targets import Targets

TEXT_COST, GRAPH_COST = 3.0, 1.0
MAX_FUSED_POSTS, MAX_FUSED_SCORES = 10_000, 2_000_000
# Brings a cosine to the range of the other views' logits.
_NAME_SCALE = 5.0


@record("ViewModel")
class ViewModel:
    """The linear model of one view."""

    rows: TfIdf | NystroemFeatures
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
        return _NAME_SCALE * inputs.vectors.astype(float) @ self.names.T


@record("Durable")
class Durable(Classifier):
    """The views' models, and their fusion."""

    models: dict[str, ViewModel | NameModel]
    weights: np.ndarray
    biases: np.ndarray
    is_exclusive: bool
    threshold: float

    @property
    def views(self) -> list[View]:
        return [VIEWS[name] for name in self.models if name in VIEWS]

    def scores(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        logits = np.tensordot(self.weights, [model(inputs) for model in self.models.values()], 1)
        return linear.probabilities(logits + self.biases, self.is_exclusive)


class DurableLearner(Learner):
    """Uses a snapshot and an encoder if it has them."""

    graph = encoder = Need.OPTIONAL

    def fit(self, training: TrainingSet) -> Durable:
        return _fit(training)


def _fit(training: TrainingSet) -> Durable:
    inputs, targets = training.inputs, training.targets
    views: dict[str, TfIdf | NystroemFeatures] = {
        SPLIT_WORDS.name: TfIdf.of(SPLIT_WORDS, inputs, topics=len(targets.topics))
    }
    if inputs.encoder:
        views["encoder"] = NystroemFeatures.of(inputs, training.seed)
    if inputs.snapshot:
        if inputs.snapshot.has(Facet.CLASS):
            views[LIKELY_CLASSES.name] = TfIdf.of(
                LIKELY_CLASSES, inputs, min_posts=2, topics=len(targets.topics)
            )
        views[DESCRIPTIONS.name] = TfIdf.of(
            DESCRIPTIONS, inputs, min_posts=2, topics=len(targets.topics)
        )
    # Each topic's name is one more post of that topic.
    spelled = [re.sub(r"[_&]+|(?<=[a-z])(?=[A-Z])", " ", topic) for topic in targets.topics]
    names = inputs.with_posts(pl.DataFrame({"text": spelled}))
    most_fused = min(MAX_FUSED_POSTS, MAX_FUSED_SCORES // len(targets.topics))
    fused = np.sort(np.random.default_rng(training.seed).permutation(len(inputs))[:most_fused])
    present = inputs if len(fused) == len(inputs) else inputs.with_posts(inputs.posts[fused])
    future = drifted(present, telling_words(inputs, targets))

    models: dict[str, ViewModel | NameModel] = {}
    held_out = []
    with progress.task("Training", len(views)) as advance:
        for view, rows in views.items():
            # Next year's names will have classes and descriptions too, so those are not hidden.
            is_graph = view in VIEWS and VIEWS[view].needs_graph
            own = rows(inputs)
            parts = own, rows(names), own[fused] if is_graph else rows(future)
            models[view], logits = _fit_view(
                rows, *parts, targets, fused, GRAPH_COST if is_graph else TEXT_COST
            )
            held_out.append(logits)
            advance(1)
    if inputs.encoder:
        models["names"] = NameModel(names.vectors)
        held_out.append(np.vstack([models["names"](inputs)[fused], models["names"](future)]))

    twice = targets[np.tile(fused, 2)]
    weights, biases = linear.fuse(held_out, twice)
    scores = linear.probabilities(np.tensordot(weights, held_out, 1) + biases, targets.is_exclusive)
    # The drifted copies lack their best words, and would call for far too low a threshold.
    threshold = linear.best_threshold(scores[: len(fused)], targets.matrix[fused])
    return Durable(models, weights, biases, targets.is_exclusive, threshold)


def _fit_view(
    rows: TfIdf | NystroemFeatures,
    own: Any,
    names: Any,
    future: Any,
    targets: Targets,
    fused: np.ndarray,
    cost: float,
) -> tuple[ViewModel, np.ndarray]:
    """A view's model, and held-out logits for the `fused` posts, as they are and drifted."""
    if isinstance(rows, NystroemFeatures):
        whitening = rows.whitening()
        own, names, future = (
            (part @ whitening).astype(np.float32) for part in (own, names, future)
        )
    features = (
        np.vstack([own, names])
        if isinstance(rows, NystroemFeatures)
        else sparse.vstack([own, names], "csr")
    )
    truth = np.vstack([targets.matrix, np.eye(len(targets.topics), dtype=bool)])
    weights = linear.balancing_weights(Targets(targets.topics, truth, targets.is_exclusive))
    # A name with no feature would teach only that empty posts are of its topic.
    weights[len(targets.matrix) :][abs(names).sum(axis=1) == 0] = 0
    folds = np.append(linear.folds_in_time(targets), np.full(len(targets.topics), -1))

    def fit_without(fold: int) -> np.ndarray:
        inside = folds != fold
        return linear.fit_linear(
            features[inside], truth[inside], weights[inside], targets.is_exclusive, cost
        )

    *by_fold, final = in_threads(fit_without, range(linear.FOLDS + 1))
    logits = np.zeros((2, len(fused), len(targets.topics)), np.float32)
    for fold, coefficients in enumerate(by_fold):
        left_out = folds[fused] == fold
        for version, part in enumerate((own[fused[left_out]], future[left_out])):
            logits[version, left_out] = linear.linear_logits(part, coefficients)
    if isinstance(rows, NystroemFeatures):
        final = np.vstack([whitening @ final[:-1], final[-1]])
    return ViewModel(rows, final), logits.reshape(-1, len(targets.topics))

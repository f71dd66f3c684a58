"""One of the paper's SVMs as a classifier of any topics: one SVM for each, calibrated together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from kgtopic import linear, progress
from kgtopic.errors import KgtopicError, listed
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import WORDS, Inputs, views_of
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.vocabulary import Vocabulary
from kgtopic.learners.kernel_svm import (
    PAPER_MODELS,
    TUNING_FOLDS,
    Kernels,
    Svm,
    held_out_margins,
)
from kgtopic.learners.targets import Recipe, Targets
from kgtopic.parallel import in_threads

BEST_OF_PAPER = "paper-best"
MOST_OF_A_SIDE = 1000
# There is an SVM for every topic, so each is tuned on a sample.
TUNING_POSTS = 900
_POSTS_AT_ONCE = 1000


def _in_columns(matrix: csr_array) -> Counts:
    """Counts whose keys are their columns."""
    return Counts(matrix, np.arange(matrix.shape[1]), lambda keys: list(map(str, keys)))


@dataclass(frozen=True)
class TopicSvm:
    """A topic's SVM, its training posts' counts, and Platt's line from margin to log-odds."""

    model: str
    counts: dict[str, csr_array]
    weights: dict[str, np.ndarray]
    svm: Svm
    slope: float
    offset: float
    _kernels: list[Kernels] = field(default_factory=list, init=False, repr=False, compare=False)

    def logits(self, counts: dict[str, csr_array]) -> np.ndarray:
        """The log-odds of each post."""
        if not self._kernels:
            training = {view: _in_columns(matrix) for view, matrix in self.counts.items()}
            self._kernels.append(Kernels(PAPER_MODELS[self.model], training, self.weights))
        margins = []
        for start in range(0, next(iter(counts.values())).shape[0], _POSTS_AT_ONCE):
            part = {
                view: _in_columns(matrix[start : start + _POSTS_AT_ONCE])
                for view, matrix in counts.items()
            }
            margins.append(self.svm.margins(self._kernels[0].products(part).values()))
        return self.slope * np.concatenate(margins) + self.offset


@dataclass(frozen=True)
class PaperModel:
    """An SVM for each topic."""

    vocabularies: list[Vocabulary]
    svms: list[TopicSvm]
    is_exclusive: bool
    threshold: float = 0.5

    @property
    def views(self) -> list[str]:
        """The views that it counts features in."""
        return [vocabulary.view for vocabulary in self.vocabularies]

    def scores(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        counts = {vocabulary.view: vocabulary.counts(inputs) for vocabulary in self.vocabularies}
        logits = np.array(list(in_threads(lambda svm: svm.logits(counts), self.svms))).T
        scores = linear.probabilities(logits, is_exclusive=False)
        return scores / scores.sum(axis=1, keepdims=True) if self.is_exclusive else scores


def possible_paper_models(inputs: Inputs, targets: Targets, recipe: Recipe) -> list[str]:
    """The models whose views the snapshot has, and whose topics have the roots that they need."""
    # Of two classes, the second is what the first is not.
    has_roots = len(_rootless(targets, recipe)) <= (
        targets.is_exclusive and len(targets.topics) == 2
    )
    return [
        model
        for model, parts in PAPER_MODELS.items()
        if all(view in views_of(inputs.snapshot) and (has_roots or w != "SFG") for view, w in parts)
    ]


def fit_paper_model(inputs: Inputs, targets: Targets, recipe: Recipe) -> PaperModel:
    """Fit the model named or, for `paper-best`, the one that cross-validates best."""
    models = possible_paper_models(inputs, targets, recipe)
    if recipe.model != BEST_OF_PAPER:
        for view, _ in PAPER_MODELS[recipe.model]:
            if view != WORDS:
                inputs.graph.require(view)
        if recipe.model not in models:
            rootless = listed(_rootless(targets, recipe))
            raise KgtopicError(
                f"{recipe.model} needs each topic's roots, and {rootless} lack them. Give "
                "`categories` or `classes` under [topics.NAME], or use an SFF model."
            )
        models = [recipe.model]
    parts = [part for model in models for part in PAPER_MODELS[model]]
    vocabularies = [
        Vocabulary.of(view, inputs) for view in dict.fromkeys(view for view, _ in parts)
    ]
    counts = {vocabulary.view: vocabulary.counts(inputs) for vocabulary in vocabularies}
    weighted = [v for v in vocabularies if (v.view, "SFG") in parts]
    rooted = [topic for topic in recipe.topics.values() if topic.has_roots]

    def fit_topic(at: int) -> tuple[list[TopicSvm], list[float]]:
        topic = recipe.topics.get(targets.topics[at])
        graph = weighted and TopicGraph(
            inputs.graph, topic if topic and topic.has_roots else rooted[0]
        )
        weights = {v.view: graph.weights(v.view, v.keys(inputs)) for v in weighted if graph}
        return _fit_topic(models, counts, weights, targets.matrix[:, at], recipe.seed)

    fitted = []
    with progress.task("Training SVMs", len(targets.topics)) as advance:
        for result in in_threads(fit_topic, range(len(targets.topics))):
            fitted.append(result)
            advance(1)
    best = int(np.mean([losses for _, losses in fitted], axis=0).argmin())
    views = {view for view, _ in PAPER_MODELS[models[best]]}
    kept = [vocabulary for vocabulary in vocabularies if vocabulary.view in views]
    return PaperModel(kept, [svms[best] for svms, _ in fitted], targets.is_exclusive)


def _rootless(targets: Targets, recipe: Recipe) -> list[str]:
    return [t for t in targets.topics if t not in recipe.topics or not recipe.topics[t].has_roots]


def _fit_topic(
    models: Sequence[str],
    counts: dict[str, csr_array],
    weights: dict[str, np.ndarray],
    is_positive: np.ndarray,
    seed: int,
) -> tuple[list[TopicSvm], list[float]]:
    """Each model's SVM on a sample of either side, and its held-out log loss."""
    random = np.random.default_rng(seed)
    sides = [np.flatnonzero(is_positive == side) for side in (False, True)]
    drawn = [random.permutation(side)[:MOST_OF_A_SIDE] for side in sides]
    if not all(map(len, sides)):
        raise KgtopicError("An SVM needs posts without the topic, and one topic is on every post.")
    # Sampling changes the odds of the topic, and this changes them back.
    shift = np.log(len(sides[1]) / len(drawn[1])) - np.log(len(sides[0]) / len(drawn[0]))
    sample = random.permutation(np.concatenate(drawn))
    truth = is_positive[sample]
    training = {view: matrix[sample] for view, matrix in counts.items()}
    columns = {view: _in_columns(matrix) for view, matrix in training.items()}
    products = Kernels(
        (p for model in models for p in PAPER_MODELS[model]), columns, weights
    ).products(columns)

    svms, losses = [], []
    for model in models:
        own = [products[part] for part in PAPER_MODELS[model]]
        svm = Svm.tuned(own, truth, seed, TUNING_POSTS)
        can_hold_out = min(map(len, drawn)) >= TUNING_FOLDS
        margins = (
            held_out_margins(np.sum(own, axis=0), truth, svm.degree, [svm.cost])[0]
            if can_hold_out
            else svm.margins(own)
        )
        line = linear.fit_linear(
            margins[:, None], truth[:, None], np.ones((len(truth), 1)), False, 10
        )
        losses.append(
            linear.log_loss(
                linear.linear_logits(margins[:, None], line), truth[:, None], np.ones(1), False
            )[0]
        )
        views = {view for view, _ in PAPER_MODELS[model]}
        svms.append(
            TopicSvm(
                model,
                {view: matrix for view, matrix in training.items() if view in views},
                {view: values for view, values in weights.items() if view in views},
                svm,
                slope=float(line[0, 0]),
                offset=float(line[1, 0] + shift),
            )
        )
    return svms, losses

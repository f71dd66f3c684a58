"""One of the paper's SVMs as a classifier of any topics: one SVM for each, calibrated together."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np
from scipy.sparse import csr_array

from kgtopic import linear, progress
from kgtopic.errors import KgtopicError, listed
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.views import VIEWS
from kgtopic.features.vocabulary import DocumentFrequencies, Vocabulary
from kgtopic.learners.kernel_svm import (
    CALIBRATION_FOLDS,
    Kernels,
    Svm,
    best_setting,
    held_out_margins,
    trial_predictions,
)
from kgtopic.learners.learner import Classifier, Learner, Need, TrainingSet
from kgtopic.learners.paper_grid import PAPER_MODELS, needs_roots, views_in
from kgtopic.parallel import in_threads
from kgtopic.records import record

MAX_POSTS_PER_SIDE = 1000
# There is an SVM for every topic, so each is tuned on a sample.
TUNING_POSTS = 900
_POSTS_AT_ONCE = 1000


@record("TopicSvm")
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
            training = {view: Counts.unnamed(matrix) for view, matrix in self.counts.items()}
            self._kernels.append(Kernels(PAPER_MODELS[self.model], training, self.weights))
        margins = []
        for start in range(0, next(iter(counts.values())).shape[0], _POSTS_AT_ONCE):
            part = {
                view: Counts.unnamed(matrix[start : start + _POSTS_AT_ONCE])
                for view, matrix in counts.items()
            }
            margins.append(self.svm.margins(self._kernels[0].products(part).values()))
        return self.slope * np.concatenate(margins) + self.offset


@record("PaperModel")
class PaperModel(Classifier):
    """An SVM for each topic."""

    vocabularies: list[Vocabulary]
    svms: list[TopicSvm]
    is_exclusive: bool
    threshold: float = 0.5

    @property
    def views(self) -> list[View]:
        return [VIEWS[vocabulary.view] for vocabulary in self.vocabularies]

    @property
    def chosen_model(self) -> str:
        return self.svms[0].model

    def scores(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        counts = {vocabulary.view: vocabulary.counts(inputs) for vocabulary in self.vocabularies}
        logits = np.array(list(in_threads(lambda svm: svm.logits(counts), self.svms))).T
        scores = linear.probabilities(logits, is_exclusive=False)
        return scores / scores.sum(axis=1, keepdims=True) if self.is_exclusive else scores


class PaperLearner(Learner):
    """The SVM that its name says."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        if any(view.needs_graph for view in views_in(name)):
            self.graph = Need.REQUIRED

    def fit(self, training: TrainingSet) -> PaperModel:
        for facet in filter(None, (view.facet for view in views_in(self.name))):
            training.inputs.graph.require(facet)
        if self.name not in possible_paper_models(training):
            raise KgtopicError(
                f"{self.name} needs each topic's roots, and {listed(_rootless(training))} lack "
                "them. Give `categories` or `classes` under [topics.NAME], or use an SFF model."
            )
        return _fit_best([self.name], training)


class BestPaperLearner(Learner):
    """The SVM that cross-validates best, of those that the snapshot and the roots allow."""

    graph = Need.OPTIONAL

    def fit(self, training: TrainingSet) -> PaperModel:
        return _fit_best(possible_paper_models(training), training)


def possible_paper_models(training: TrainingSet) -> list[str]:
    """The models whose views the snapshot has, and whose topics have the roots that they need."""
    # Of two classes, the second is what the first is not, and needs no roots of its own.
    is_binary = training.targets.is_exclusive and len(training.targets.topics) == 2
    has_roots = len(_rootless(training)) <= (1 if is_binary else 0)
    return [
        model
        for model in PAPER_MODELS
        if all(view.is_available(training.inputs.snapshot) for view in views_in(model))
        if has_roots or not needs_roots(model)
    ]


def _fit_best(models: list[str], training: TrainingSet) -> PaperModel:
    inputs, targets = training.inputs, training.targets
    vocabularies = {
        view: Vocabulary.of(DocumentFrequencies.of(view, inputs), inputs.snapshot)
        for view in views_in(*models)
    }
    counts = {view.name: vocabulary.counts(inputs) for view, vocabulary in vocabularies.items()}
    rooted = {label: topic for label, topic in training.topics.items() if topic.has_roots}

    def fit_topic(at: int) -> tuple[list[TopicSvm], list[float]]:
        weights = {}
        if with_sfg := views_in(*filter(needs_roots, models)):
            graph = TopicGraph(
                inputs.graph, rooted.get(targets.topics[at], next(iter(rooted.values())))
            )
            weights = {
                view.name: graph.weights(view.facet, vocabularies[view].keys(inputs.snapshot))
                for view in with_sfg
                if view.facet
            }
        return _fit_topic(models, counts, weights, targets.matrix[:, at], training.seed)

    fitted = []
    with progress.task("Training SVMs", len(targets.topics)) as advance:
        for result in in_threads(fit_topic, range(len(targets.topics))):
            fitted.append(result)
            advance(1)
    best = int(np.mean([losses for _, losses in fitted], axis=0).argmin())
    kept = [vocabularies[view] for view in views_in(models[best])]
    return PaperModel(kept, [svms[best] for svms, _ in fitted], targets.is_exclusive)


def _rootless(training: TrainingSet) -> list[str]:
    topics = training.topics
    return [t for t in training.targets.topics if t not in topics or not topics[t].has_roots]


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
    drawn = [random.permutation(side)[:MAX_POSTS_PER_SIDE] for side in sides]
    if not all(map(len, sides)):
        raise KgtopicError("An SVM needs posts without the topic, and one topic is on every post.")
    # Sampling changes the odds of the topic, and this changes them back.
    shift = np.log(len(sides[1]) / len(drawn[1])) - np.log(len(sides[0]) / len(drawn[0]))
    sample = random.permutation(np.concatenate(drawn))
    truth = is_positive[sample]
    training = {view: matrix[sample] for view, matrix in counts.items()}
    columns = {view: Counts.unnamed(matrix) for view, matrix in training.items()}
    products = Kernels(
        (p for model in models for p in PAPER_MODELS[model]), columns, weights
    ).products()

    svms, losses = [], []
    for model in models:
        own = [products[part] for part in PAPER_MODELS[model]]
        tried = truth[:TUNING_POSTS]
        setting = best_setting(
            trial_predictions([block[:TUNING_POSTS, :TUNING_POSTS] for block in own], tried), tried
        )
        (svm,) = Svm.solved([own], [setting], truth)
        can_hold_out = min(map(len, drawn)) >= CALIBRATION_FOLDS
        margins = (
            held_out_margins(np.sum(own, axis=0), truth, setting)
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

"""Fitting `durable`.

One model of all features joined learns the most specific ones and ignores the rest. Here each
view learns alone, and is weighted by its logits for posts that were held out in blocks of time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kgtopic import linear, progress
from kgtopic.arrays import unit_rows
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.views.descriptions import DESCRIPTIONS
from kgtopic.features.views.graph import LIKELY_CLASSES
from kgtopic.features.views.words import SPELLINGS, SPLIT_WORDS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.features.word_vectors import WordVectors
from kgtopic.learners.durable.classifier import (
    NAME_SCALE,
    Durable,
    NameModel,
    SecondOpinion,
    ViewModel,
    margins,
)
from kgtopic.learners.durable.events import Events
from kgtopic.learners.durable.rows import (
    CharacterNgrams,
    NystroemFeatures,
    StaticRows,
    content_words,
)
from kgtopic.learners.durable.stacking import Fit, Folds
from kgtopic.learners.learner import Learner, Need, TrainingSet, Validation
from kgtopic.topics import spelled_out

TEXT_COST, GRAPH_COST, ENCODER_COST = 3.0, 1.0, 10.0
# In log-odds. About a fifth of posts are this near another label, and sending them to the
# transformer wins all but 0.003 of the F1 that sending all would.
UNSURE_MARGIN = 1.0
# Topics that are scored apart are mostly used to rank, which needs more than the label right.
MULTILABEL_MARGIN = 2.0
# A multilingual transformer's word vectors would take minutes to make, and 60 MB of each model.
MAX_TOKENS = 100_000
TYPICAL_WORDS, MAX_ANCHORS = 8, 256


class DurableLearner(Learner):
    """Uses a snapshot and an encoder if it has them."""

    graph = encoder = Need.OPTIONAL

    def fit(self, training: TrainingSet) -> Durable:
        inputs, targets = training.inputs, training.targets
        names = list(map(spelled_out, targets.topics))
        events = Events.of(inputs, targets, names)
        folds = Folds(events.disguised(inputs, training.seed), names, targets, training.seed)
        # The topics' shares among a few events say less of the next one.
        prior = 1 - events.extent / 2

        views = {}
        with progress.task(
            "Training", 2 + 2 * bool(inputs.snapshot) + bool(inputs.encoder)
        ) as advance:
            for name, rows, fits in _fitted_views(folds, events):
                views[name] = rows, fits
                advance(1)
        held_out = [fit.held_out for _, fits in views.values() for fit in fits]
        weights, biases = folds.weigh(held_out, prior)
        models: dict[str, ViewModel | NameModel] = {}
        first, in_turn = [], iter(weights.tolist())
        for name, (rows, fits) in views.items():
            own = [(next(in_turn), fit) for fit in fits]
            if any(weight for weight, _ in own):
                models[name] = ViewModel(rows, np.sum([w * fit.coefficients for w, fit in own], 0))
                first.append(np.sum([w * fit.held_out for w, fit in own], 0))
        logits, truth = np.tensordot(weights, held_out, 1) + biases, targets.matrix[folds.sample]
        first_scores = linear.probabilities(logits, targets.is_exclusive)
        threshold = linear.best_threshold(first_scores, truth)
        second, fast = None, first_scores.astype(np.float16)
        if inputs.encoder and inputs.encoder.is_contextual:
            second, revised = _second_opinion(folds, first, prior=prior, seed=training.seed)
            is_unsure = margins(logits, targets.is_exclusive, threshold) < second.margin
            logits[is_unsure] = revised[is_unsure]
        scores = linear.probabilities(logits, targets.is_exclusive).astype(np.float16)
        return Durable(
            models=models,
            weights=np.ones(len(models)),
            biases=biases,
            is_exclusive=targets.is_exclusive,
            threshold=threshold,
            second_opinion=second,
            validation=Validation(scores, truth, fast if second else None),
        )


def _fitted_views(folds: Folds, events: Events) -> Iterator[tuple[str, Any, list[Fit]]]:
    """The name and the rows of each view that can be had, and the models of those rows."""
    inputs, topics = folds.inputs, len(folds.names)
    words = TfIdf.of(SPLIT_WORDS, inputs, topics=topics)
    yield SPLIT_WORDS.name, words, [folds.fit(words(inputs), TEXT_COST)]
    ngrams = CharacterNgrams.of(inputs, topics=topics)
    yield "n-grams", ngrams, [folds.fit(ngrams(inputs), TEXT_COST)]
    if LIKELY_CLASSES.is_available(inputs.snapshot):
        classes = TfIdf.of(LIKELY_CLASSES, inputs, min_posts=2, topics=topics)
        yield LIKELY_CLASSES.name, classes, [folds.fit(classes(inputs), GRAPH_COST)]
    if inputs.snapshot:
        facts = events.without_names(
            TfIdf.of(DESCRIPTIONS, inputs, min_posts=2, topics=topics), inputs
        )
        yield DESCRIPTIONS.name, facts, [folds.fit(facts(inputs), GRAPH_COST)]
    if inputs.encoder and not _has_vast_vocabulary(inputs.encoder):
        yield "vectors", *_fitted_vectors(folds, WordVectors.of(inputs.encoder), events.extent > 0)


def _has_vast_vocabulary(encoder: Encoder) -> bool:
    return encoder.is_contextual and encoder.tokenizer.get_vocab_size() > MAX_TOKENS


def _fitted_vectors(
    folds: Folds, vectors: WordVectors, with_anchors: bool
) -> tuple[StaticRows, list[Fit]]:
    """Models of the mean word vector, its nearness to the topics' names, and the nearest words.

    The last pays only where a topic's words are few, as they are once events are disguised.
    """
    names = StaticRows(vectors, np.zeros(0))(folds.names)
    anchors = names[:0]
    if with_anchors:
        anchors = np.vstack([names, unit_rows(vectors(_typical_words(folds)))])[:MAX_ANCHORS]
    static = StaticRows(vectors, anchors)
    means, nearest = np.hsplit(static(folds.inputs), [names.shape[1]])
    by_name = np.pad(NAME_SCALE * names.T, [(0, 1), (0, 0)])
    of_means = folds.fit(means, TEXT_COST), Fit(by_name, means[folds.sample] @ by_name[:-1])
    # Zeros for the columns that a model does not read let them all be added up.
    fits = [
        Fit(np.insert(fit.coefficients, [-1] * len(anchors), 0, axis=0), fit.held_out)
        for fit in of_means
    ]
    if with_anchors:
        fit = folds.fit(nearest, TEXT_COST)
        fits.append(Fit(np.pad(fit.coefficients, [(means.shape[1], 0), (0, 0)]), fit.held_out))
    return static, fits


def _typical_words(folds: Folds) -> list[str]:
    """The words that most set each topic's posts apart: every topic's first, then their second."""
    counts, truth = folds.inputs.counts(SPELLINGS), folds.targets.matrix[:, :MAX_ANCHORS]
    words, is_content = content_words(counts, folds.inputs.language)
    common = np.flatnonzero(is_content & (counts.frequencies() >= 5))
    # The 10 keeps the words of a very small topic from looking typical.
    shares = (counts.matrix[:, common] > 0).T @ (truth / (truth.sum(axis=0) + 10))
    others = (
        shares.mean(axis=1) if truth.shape[1] > 1 else counts.frequencies()[common] / len(truth)
    )
    best = np.argsort(others[:, None] - shares, axis=0, kind="stable")[:TYPICAL_WORDS]
    return [words[at] for at in dict.fromkeys(common[best].ravel().tolist())]


def _second_opinion(
    folds: Folds, first: list[np.ndarray], *, prior: float, seed: int
) -> tuple[SecondOpinion, np.ndarray]:
    """Fit a kernel model of the transformer's vectors, and weigh it against the `first` logits.

    Also return the held-out logits that it gives.
    """
    kernel = NystroemFeatures.of(folds.inputs, seed)
    whitening = kernel.whitening().astype(np.float32)
    fit = folds.fit(kernel(folds.inputs).astype(np.float32) @ whitening, ENCODER_COST)
    model = ViewModel(kernel, np.vstack([whitening @ fit.coefficients[:-1], fit.coefficients[-1]]))
    names = NameModel(folds.inputs.vectors[-len(folds.names) :])
    held_out = [*first, fit.held_out, names(folds.inputs.take(folds.sample))]
    margin = UNSURE_MARGIN if folds.targets.is_exclusive else MULTILABEL_MARGIN
    weights, biases = folds.weigh(held_out, prior)
    return SecondOpinion(margin, [model, names], weights, biases), np.tensordot(
        weights, held_out, 1
    ) + biases

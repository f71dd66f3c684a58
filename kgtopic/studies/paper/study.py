"""The protocol of Cano, He and Alani: balanced samples, ten folds, and later epochs."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.views import PAPER_VIEWS, VIEWS, view_counts
from kgtopic.features.views.words import WORDS
from kgtopic.learners.paper_grid import needs_roots, views_in
from kgtopic.metrics import interval, p_value, precision_recall_f1
from kgtopic.posts.epochs import Epoch
from kgtopic.studies import feature_tables
from kgtopic.studies.paper.folds import FOLDS, CrossValidation
from kgtopic.studies.periods import Transfer
from kgtopic.studies.runner import Row, Runner
from kgtopic.topics import Topic

# As in the paper.
MAX_POSITIVES = 1000


@dataclass(frozen=True)
class Sample:
    """As many positive as negative posts of one epoch, shuffled."""

    epoch: Epoch
    posts: np.ndarray
    is_positive: np.ndarray


class PaperProtocol:
    """Runs one training epoch after another, and gathers the rows of each table."""

    tables = ("results", "coverage", "features", "top_features")

    def __init__(
        self,
        runner: Runner,
        topics: Mapping[str, Topic],
        models: Sequence[str],
        *,
        against_rest: bool,
    ) -> None:
        self._runner, self._topics = runner, topics
        self._models, self._against_rest = models, against_rest

    def run(self, transfer: Transfer) -> None:
        """Train on one epoch, for every topic."""
        posts, snapshot = transfer.posts, transfer.graph.snapshot
        epochs = [transfer.train, *transfer.tests]
        graphs = {
            n: TopicGraph(snapshot, t) for n, t in self._topics.items() if snapshot and t.has_roots
        }
        inputs = Inputs(
            posts.filter(pl.any_horizontal(e.holds(posts["date"]) for e in epochs)), snapshot
        )
        if snapshot:
            linked = {
                e: inputs.sure_entities[e.holds(inputs.posts["date"]).to_numpy()] for e in epochs
            }
            self._runner.add("coverage", feature_tables.coverage(linked, snapshot.name))
        with progress.task(f"Topics of {transfer.train}", len(self._topics)) as advance:
            for topic in self._topics:
                self._run_topic(topic, graphs.get(topic), inputs, transfer)
                advance(1)

    def _run_topic(
        self, topic: str, graph: TopicGraph | None, inputs: Inputs, transfer: Transfer
    ) -> None:
        train = self._sample(topic, inputs, transfer.train, min_posts=FOLDS)
        models = self._possible_models(topic, graph, inputs)
        if train is None or not models:
            return
        tests = list(
            filter(None, (self._sample(topic, inputs, e, min_posts=1) for e in transfer.tests))
        )
        counts = view_counts(inputs, PAPER_VIEWS)
        weights = {}
        for view, of_view in counts.items():
            if graph and (facet := VIEWS[view].facet):
                seen = of_view[train.posts].frequencies() > 0
                weights[view] = np.zeros(len(seen))
                weights[view][seen] = graph.weights(facet, of_view.keys[seen])

        later = np.concatenate([train.posts[:0], *(test.posts for test in tests)])
        same, across = CrossValidation(
            models, counts, train.posts, train.is_positive, lambda _: weights
        ).predictions(later)
        predictions = [
            same[:, :, None],
            *np.split(across, np.cumsum([len(t.posts) for t in tests], dtype=int)),
        ]
        about = {"topic": topic, "train": transfer.train.name}
        same_epoch = None
        for sample, predicted in zip([train, *tests], predictions, strict=False):
            scores = precision_recall_f1(
                predicted, sample.is_positive[:, None, None], self._runner.seed
            ).mean(axis=3)
            for model, row in enumerate(_score_rows(models, scores)):
                decay = None if same_epoch is None else row["f1"] - same_epoch[model]
                self._runner.add(
                    "results",
                    [row | {"decay": decay, "posts": len(sample.posts)} | transfer.graph.columns],
                    topic=topic,
                    model=models[model],
                    train=transfer.train.name,
                    test=sample.epoch.name,
                )
            same_epoch = scores[0, 2] if same_epoch is None else same_epoch
            statistics = feature_tables.statistics(counts, sample.posts, train.posts)
            self._runner.add("features", statistics, **about, epoch=sample.epoch.name)
        top = feature_tables.top_features(counts, weights, train.posts[train.is_positive])
        self._runner.add("top_features", top, **about)

    def _possible_models(self, topic: str, graph: TopicGraph | None, inputs: Inputs) -> list[str]:
        snapshot = inputs.snapshot
        missing = sorted(v.name for v in views_in(*self._models) if not v.is_available(snapshot))
        models = [m for m in self._models if all(v.is_available(snapshot) for v in views_in(m))]
        if inputs.snapshot and missing:
            self._runner.note(
                f"Snapshot {inputs.snapshot.name} is missing {' and '.join(missing)}, "
                "so no model has that view."
            )
        with_sfg = list(filter(needs_roots, models))
        if with_sfg and not graph:
            self._runner.note(
                f"{topic} has no roots in kgtopic.toml, so it has no SFG or Joint model."
            )
            return [model for model in models if model not in with_sfg]
        return models

    def _sample(self, topic: str, inputs: Inputs, epoch: Epoch, min_posts: int) -> Sample | None:
        labels = inputs.posts["labels"]
        usable = epoch.holds(inputs.posts["date"]).to_numpy() & (
            inputs.has_entity if inputs.snapshot else True
        )
        excluded = [topic] if self._against_rest else list(self._topics)
        is_negative = ~labels.list.eval(pl.element().is_in(excluded)).list.any().to_numpy()
        sides = [
            np.flatnonzero(usable & side)
            for side in (labels.list.contains(topic).to_numpy(), is_negative)
        ]
        size = min(MAX_POSITIVES, *map(len, sides))
        if size < min_posts:
            self._runner.note(
                f"{topic} is left out for {epoch}: it has {len(sides[0]):,} posts"
                f"{' with an entity' if inputs.snapshot else ''} against {len(sides[1]):,} of "
                f"{'other labels' if self._against_rest else 'no studied topic'}, "
                f"and needs {min_posts} of each."
            )
            return None
        # A sample depends on nothing but its own epoch.
        random = np.random.default_rng([self._runner.seed, zlib.crc32(topic.encode())])
        chosen = np.concatenate([random.permutation(side)[:size] for side in sides])
        order = random.permutation(2 * size)
        return Sample(epoch, chosen[order], order < size)


def _score_rows(models: Sequence[str], scores: np.ndarray) -> Iterator[Row]:
    """From (resamples x precision, recall, F1 x models)."""
    by_model = dict(zip(models, np.moveaxis(scores, 2, 0), strict=True))
    for model, own in by_model.items():
        row: Row = dict(zip(("precision", "recall", "f1"), own[0].tolist(), strict=True))
        row["f1_low"], row["f1_high"] = interval(own[:, 2])
        sff = model.partition("_")[0] + "_SFF"
        for column, other, metric in (
            ("p_f1_vs_bow", WORDS.name, 2),
            ("p_f1_vs_sff", sff, 2),
            ("p_precision_vs_sff", sff, 0),
        ):
            is_comparable = other in by_model and other != model
            row[column] = (
                p_value(own[:, metric], by_model[other][:, metric]) if is_comparable else None
            )
        yield row

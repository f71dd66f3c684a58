"""The protocol of Cano, He and Alani: balanced samples, ten folds, and later epochs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import vstack

from kgtopic import progress
from kgtopic.errors import listed
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.views import PAPER_VIEWS, VIEWS, view_counts
from kgtopic.features.views.words import WORDS
from kgtopic.features.vocabulary import Vocabulary
from kgtopic.learners.paper_grid import needs_roots, views_in
from kgtopic.metrics import interval, p_value, precision_recall_f1
from kgtopic.posts.epochs import Epoch
from kgtopic.snapshot.interface import Snapshot
from kgtopic.studies import feature_tables, topic_graphs
from kgtopic.studies.paper.folds import CrossValidation
from kgtopic.studies.paper.samples import Sample, draw_samples
from kgtopic.studies.periods import Transfer
from kgtopic.studies.runner import Graph, Row, Runner
from kgtopic.studies.topic_graphs import TrainingRoots
from kgtopic.topics import Topic


class PaperProtocol:
    """Runs one training epoch after another, and gathers the rows of each table."""

    tables = ("results", "coverage", "features", "top_features", *topic_graphs.TABLES)

    def __init__(
        self,
        runner: Runner,
        topics: Mapping[str, Topic],
        models: Sequence[str],
        *,
        propose_roots: bool,
    ) -> None:
        self._runner, self._topics = runner, topics
        self._models, self._propose_roots = models, propose_roots

    def run(self, transfer: Transfer) -> None:
        """Train on one epoch, for every topic and with every graph."""
        epochs = [transfer.train, *transfer.tests]
        # The training epoch's posts come first, so its rows are the same in every table.
        posts = pl.concat(epoch.posts_of(transfer.posts) for epoch in epochs)
        ends = np.cumsum([epoch.holds(transfer.posts["date"]).sum() for epoch in epochs])
        rows = dict(zip(epochs, np.split(np.arange(len(posts)), ends[:-1]), strict=True))
        graphs = [*transfer.graphs, *transfer.refreshed.values()]
        language = self._runner.language
        inputs = {
            graph.snapshot: Inputs(posts, graph.snapshot, language=language) for graph in graphs
        }
        samples = draw_samples(self._runner, list(self._topics), list(inputs.values()), rows)
        for graph in transfer.graphs:
            own = inputs[graph.snapshot]
            by_epoch = {epoch: own.take(rows[epoch]) for epoch in epochs}
            roots = TrainingRoots(
                self._runner,
                self._topics,
                by_epoch.pop(transfer.train),
                transfer,
                propose=self._propose_roots,
            )
            if graph.snapshot:
                linked = {epoch: own.sure_entities[rows[epoch]] for epoch in epochs}
                self._runner.add("coverage", feature_tables.coverage(linked, graph.snapshot.name))
            models = self._possible_models(roots, graph, is_main=graph is transfer.graphs[0])
            with progress.task(f"Topics of {transfer.train}", len(samples)) as advance:
                for topic, drawn in samples.items():
                    if models[topic]:
                        self._run_topic(topic, models[topic], drawn, roots, inputs, graph, transfer)
                    advance(1)
            roots.record(by_epoch, graph.columns)

    def _run_topic(
        self,
        topic: str,
        models: list[str],
        samples: Mapping[Epoch, Sample],
        roots: TrainingRoots,
        inputs: Mapping[Snapshot | None, Inputs],
        graph: Graph,
        transfer: Transfer,
    ) -> None:
        train, own = samples[transfer.train], inputs[graph.snapshot]
        tests = [(samples[e], linked) for e, linked in transfer.tests_of(graph) if e in samples]
        parts = [(train, graph), *tests]
        counts = {
            view: _stacked(
                view, own, [(inputs[g.snapshot], sample.posts) for sample, g in parts], of_view
            )
            for view, of_view in view_counts(own, PAPER_VIEWS).items()
        }
        ends = np.cumsum([len(sample.posts) for sample, _ in parts])
        trained, *later = np.split(np.arange(ends[-1]), ends[:-1])
        with_sfg = list(filter(needs_roots, models))
        weights = _Weights(counts, trained)
        fixed = weights(roots.graph(topic) if with_sfg else None)
        folds = CrossValidation(models, counts, trained, train.is_positive, lambda _: fixed)
        same, across = folds.predictions(np.arange(ends[0], ends[-1]))
        if with_sfg and roots.have_seen_training(topic):

            def without_fold(inside: np.ndarray) -> dict[str, np.ndarray]:
                again = roots.without(topic, train.posts[~inside])
                return weights(TopicGraph(own.graph, again) if again.has_roots else None)

            refolded = replace(folds, models=with_sfg, weights_from=without_fold)
            same[:, list(map(needs_roots, models))] = refolded.predictions(trained[:0])[0]

        about, same_epoch = {"topic": topic, "train": transfer.train.name}, None
        predictions = [same[:, :, None], *(across[rows - ends[0]] for rows in later)]
        for (sample, linked), predicted in zip(parts, predictions, strict=True):
            truth = sample.is_positive[:, None, None]
            scores = precision_recall_f1(predicted, truth, self._runner.seed).mean(axis=3)
            for at, (model, row) in enumerate(
                zip(models, _score_rows(models, scores), strict=True)
            ):
                if linked is graph or _reads_graph(model):
                    row["decay"] = None if same_epoch is None else row["f1"] - same_epoch[at]
                    row |= {"posts": len(sample.posts)} | linked.columns
                    row["small_graph"] = roots.is_too_small(topic, model)
                    named = {"topic": topic, "model": model} | about | {"test": sample.epoch.name}
                    self._runner.add("results", [named | row])
            same_epoch = scores[0, 2] if same_epoch is None else same_epoch
        if graph is transfer.graphs[0]:
            for (sample, linked), rows in zip(parts, [trained, *later], strict=True):
                if linked is graph:
                    statistics = feature_tables.statistics(counts, rows, trained)
                    self._runner.add("features", statistics, **about, epoch=sample.epoch.name)
            shown = fixed if with_sfg else {}
            top = feature_tables.top_features(counts, shown, trained[train.is_positive])
            self._runner.add("top_features", top, **about)

    def _possible_models(
        self, roots: TrainingRoots, graph: Graph, *, is_main: bool
    ) -> dict[str, list[str]]:
        """By topic. A model that reads no graph is run once."""
        snapshot = graph.snapshot
        missing = sorted(v.name for v in views_in(*self._models) if not v.is_available(snapshot))
        models = [
            model
            for model in self._models
            if all(view.is_available(snapshot) for view in views_in(model))
            if is_main or _reads_graph(model)
        ]
        if snapshot and missing:
            self._runner.note(
                f"Snapshot {snapshot.name} is missing {' and '.join(missing)}, "
                "so no model has that view."
            )
        rootless = [label for label, topic in roots.topics.items() if not topic.has_roots]
        if snapshot and rootless and any(map(needs_roots, models)):
            self._runner.note(
                f"{listed(rootless)} had no roots to use with {snapshot.name}, and so no SFG or "
                "Joint model. Give roots with --topics, or try --propose-roots."
            )
        plain = [model for model in models if not needs_roots(model)]
        return {label: plain if label in rootless else models for label in self._topics}


class _Weights:
    """The SFG weights of the features that the training posts have, from any topic graph."""

    def __init__(self, counts: Mapping[str, Counts], trained: np.ndarray) -> None:
        self._views = {
            view: (facet, of_view.keys, of_view[trained].frequencies() > 0)
            for view, of_view in counts.items()
            if (facet := VIEWS[view].facet)
        }

    def __call__(self, graph: TopicGraph | None) -> dict[str, np.ndarray]:
        weights = {}
        for view, (facet, keys, seen) in self._views.items():
            weights[view] = np.zeros(len(keys))
            if graph:
                weights[view][seen] = graph.weights(facet, keys[seen])
        return weights


def _reads_graph(model: str) -> bool:
    return any(view.needs_graph for view in views_in(model))


def _stacked(
    view: str, own: Inputs, parts: Sequence[tuple[Inputs, np.ndarray]], counts: Counts
) -> Counts:
    """Rows of several linkings of the posts, over the features that training's linking has."""
    matrices = [
        counts.matrix[rows]
        if inputs is own
        else Vocabulary(view, counts.names_of(counts.keys)).counts(inputs)[rows]
        for inputs, rows in parts
    ]
    return replace(counts, matrix=vstack(matrices, format="csr"))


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

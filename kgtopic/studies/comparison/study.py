"""Scoring models on all posts of later epochs: trained once, and retrained at each step."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from kgtopic import defaults, progress
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.inputs import Inputs
from kgtopic.labelling.hierarchy import label_names, with_ancestors
from kgtopic.learners import LEARNERS
from kgtopic.learners.learner import Learner, Need, TrainingSet
from kgtopic.learners.paper_models import possible_paper_models
from kgtopic.metrics import p_value
from kgtopic.models.model import Model
from kgtopic.models.prediction import adaptation_to
from kgtopic.models.trainer import Trainer
from kgtopic.posts.epochs import Epoch
from kgtopic.snapshot.interface import Snapshot
from kgtopic.studies import feature_tables, topic_graphs
from kgtopic.studies.periods import Transfer
from kgtopic.studies.runner import Graph, Runner
from kgtopic.studies.topic_graphs import TrainingRoots
from kgtopic.studies.topic_scores import TopicScores
from kgtopic.targets import Targets, label_matrix
from kgtopic.topics import Topic, matched_topics, topics_among

# The best model in the paper, shown beside the one that validates best here.
_PAPERS_OWN = "Cls_Joint"
SAME_EPOCH_FOLDS = 5


@dataclass(frozen=True)
class Variant:
    """A learner in a comparison. An ending such as `-no-graph` asks for an ablation."""

    name: str
    learner: Learner
    graph: bool
    encoder: bool
    adapts: bool
    is_fast: bool

    @classmethod
    def named(cls, name: str) -> Variant:
        """Read a name such as `tfidf`, `durable-no-encoder` or `durable+adapt`."""
        ending = next(
            (
                e
                for e in ("-no-graph", "-no-encoder", "-fast", "+adapt")
                if name.lower().endswith(e)
            ),
            "",
        )
        learner = LEARNERS[name[: len(name) - len(ending)]]
        return cls(
            learner.name + ending,
            learner,
            graph=ending != "-no-graph" and learner.graph is not Need.NONE,
            encoder=ending != "-no-encoder" and learner.encoder is not Need.NONE,
            adapts=ending == "+adapt",
            is_fast=ending == "-fast",
        )

    def predict(self, model: Model, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """Whether each post gets each topic, and the scores."""
        seen = inputs.using(graph=self.graph, encoder=self.encoder and not self.is_fast)
        scores = model.scores(seen, adaptation_to(model, seen) if self.adapts else None)
        return model.chosen(scores), scores


def usual_variants(*, graph: bool, encoder: bool) -> list[Variant]:
    """The default learner and its baselines."""
    with_encoder = ["encoder", "tfidf+encoder"] if encoder else []
    papers = ["paper-best", _PAPERS_OWN] if graph else ["BoW"]
    return list(map(Variant.named, [defaults.LEARNER, "tfidf", *with_encoder, *papers]))


class Comparison:
    """Trains on one epoch after another. With `is_usual`, a model that cannot be had gives way.

    The epochs in `same_epoch` are also scored on a fifth of their own posts, held out.
    """

    tables = ("results", "summary", "coverage", *topic_graphs.TABLES)

    def __init__(
        self,
        runner: Runner,
        variants: Sequence[Variant],
        *,
        topics: Sequence[Topic],
        potentials: Any,
        encoder: Encoder | None,
        is_usual: bool,
        propose_roots: bool,
        same_epoch: Sequence[Epoch],
    ) -> None:
        self._same_epoch, self._propose_roots = same_epoch, propose_roots
        self._runner, self._variants, self._is_usual = runner, variants, is_usual
        self._topics, self._potentials, self._encoder = topics, potentials, encoder
        # Which of the paper's SVMs each variant was when it was last trained.
        self._chosen: dict[str, str | None] = {}
        self._inputs: dict[tuple[Epoch, str | None], Inputs] = {}

    def run(self, transfer: Transfer) -> None:
        """Train on one epoch, and test on those that it is paired with; with none, on itself."""
        for graph in transfer.graphs:
            # A model that reads no graph is run once.
            variants = [v for v in self._variants if v.graph or graph is transfer.graphs[0]]
            self._run_graph(transfer, graph, variants)

    def _run_graph(self, transfer: Transfer, graph: Graph, variants: Sequence[Variant]) -> None:
        train, snapshot = transfer.train, graph.snapshot
        own, labelled = train.posts_of(transfer.posts), transfer.posts.drop_nulls("labels")
        inputs_of = partial(self._inputs_of, epoch=train, snapshot=snapshot)
        roots = self._roots(inputs_of(own.drop_nulls("labels")), transfer)
        fit = partial(self._fitted, variants=variants, transfer=transfer)
        folds = SAME_EPOCH_FOLDS if not transfer.tests else int(train in self._same_epoch)
        same = self._cross_validated(own, snapshot, roots, fit, folds)
        if not transfer.tests:
            self._record(same, roots, graph, train, train)
            roots.record({}, graph.columns)
            return
        models = fit(own, inputs_of, list(roots.topics.values()))
        trained = next(iter(models.values())).topics
        tests: dict[Epoch, Inputs] = {}
        with progress.task("Testing", len(transfer.tests_of(graph))) as advance:
            for epoch, linked in transfer.tests_of(graph):
                inputs = self._inputs_of(epoch.posts_of(labelled), epoch, linked.snapshot)
                tests.setdefault(epoch, inputs)
                targets = self._targets(inputs.posts, trained)
                found = {
                    v.name: TopicScores.of(*v.predict(model, inputs), targets, self._runner.seed)
                    for v, model in models.items()
                    if v.graph or linked is graph
                }
                if new := targets.topics[len(trained) :]:
                    self._runner.note(
                        f"{epoch} has labels that {train} lacks, which score 0: {', '.join(new)}."
                    )
                self._record(found, roots, linked, train, epoch, same)
                advance(1)
        if snapshot:
            epochs = {train: self._inputs[train, snapshot.identity]} | tests
            entities = {epoch: inputs.sure_entities for epoch, inputs in epochs.items()}
            self._runner.add("coverage", feature_tables.coverage(entities, snapshot.name))
            roots.record(tests, graph.columns)

    def _roots(self, inputs: Inputs, transfer: Transfer) -> TrainingRoots:
        labels = label_names(inputs.posts["labels"], self._topics)
        topics = matched_topics(topics_among(self._topics, labels), labels)
        if self._propose_roots:
            topics = {label: Topic(label) for label in labels} | topics
        return TrainingRoots(self._runner, topics, inputs, transfer, propose=self._propose_roots)

    def _fitted(
        self,
        posts: pl.DataFrame,
        inputs_of: Callable[[pl.DataFrame], Inputs],
        topics: Sequence[Topic],
        *,
        variants: Sequence[Variant],
        transfer: Transfer,
        is_fold: bool = False,
    ) -> dict[Variant, Model]:
        trainer = Trainer(
            posts,
            inputs_of,
            topics=topics_among(topics, label_names(posts["labels"], topics)),
            potentials=self._potentials,
            where=f"The epoch {transfer.train}",
            seed=self._runner.seed,
        )
        variants = list(self._possible(variants, trainer.training))
        fitted: dict[tuple[str, bool, bool], Model] = {}
        models: dict[Variant, Model] = {}
        with progress.task(f"Models of {transfer.train}", len(variants)) as advance:
            for variant in variants:
                key = variant.learner.name, variant.graph, variant.encoder
                if key not in fitted:
                    fitted[key] = trainer.fit(
                        variant.learner, graph=variant.graph, encoder=variant.encoder
                    )
                model = models[variant] = fitted[key]
                self._chosen[variant.name] = model.classifier.chosen_model
                if not is_fold and model.classifier.chosen_model not in (None, model.name):
                    self._runner.note(
                        f"{model.name} is {model.classifier.chosen_model} for {transfer.train}, "
                        "chosen by cross-validation on that epoch."
                    )
                advance(1)
        return models

    def _cross_validated(
        self,
        posts: pl.DataFrame,
        snapshot: Snapshot | None,
        roots: TrainingRoots,
        fit: Callable[..., dict[Variant, Model]],
        folds_run: int,
    ) -> dict[str, TopicScores]:
        """The scores of the first folds of an epoch, each from models of the others."""
        labels = pl.col("labels")
        posts = posts.with_columns(labelled_row=labels.is_not_null().cum_sum().cast(int) - 1)
        posts = posts.sample(fraction=1, shuffle=True, seed=self._runner.seed)
        # Each label's posts are dealt out in turn, and its first is always trained on.
        turn = pl.int_range(pl.len()).over(labels.list.join(";"))
        posts = posts.with_columns(
            fold=pl.when(labels.is_not_null() & (turn > 0))
            .then(turn % SAME_EPOCH_FOLDS)
            .otherwise(-1)
        )
        inputs_of = partial(
            Inputs, snapshot=snapshot, language=self._runner.language, encoder=self._encoder
        )
        topics, parts, tested = label_names(posts["labels"], self._topics), defaultdict(list), []
        for fold in range(1, folds_run + 1):
            is_out = pl.col("fold") == fold % SAME_EPOCH_FOLDS
            if len(test := posts.filter(is_out)):
                tested.append(test)
                inputs, held_out = inputs_of(test), test["labelled_row"].to_numpy()
                rooted = [roots.without(label, held_out) for label in roots.topics]
                models = fit(posts.filter(~is_out), inputs_of, rooted, is_fold=True)
                for variant, model in models.items():
                    columns = [model.topics.index(t) if t in model.topics else -1 for t in topics]
                    parts[variant.name].append(
                        [
                            np.pad(m, [(0, 0), (0, 1)])[:, columns]
                            for m in variant.predict(model, inputs)
                        ]
                    )
        return {
            name: TopicScores.of(
                np.vstack([chosen for chosen, _ in own]),
                np.vstack([scores for _, scores in own]),
                self._targets(pl.concat(tested), topics),
                self._runner.seed,
            )
            for name, own in parts.items()
        }

    def _inputs_of(self, posts: pl.DataFrame, epoch: Epoch, snapshot: Snapshot | None) -> Inputs:
        """An epoch is linked and encoded once, whether it is tested on or trained on."""
        key = epoch, snapshot.identity if snapshot else None
        if key not in self._inputs or not self._inputs[key].posts.equals(posts):
            self._inputs[key] = Inputs(
                posts, snapshot, language=self._runner.language, encoder=self._encoder
            )
        return self._inputs[key]

    def _possible(self, variants: Sequence[Variant], training: TrainingSet) -> Iterator[Variant]:
        for variant in variants:
            if self._is_usual and variant.name == _PAPERS_OWN:
                possible = possible_paper_models(training)
                names = [name for name in (_PAPERS_OWN, "Cls_SFF") if name in possible]
                yield from map(Variant.named, names[:1])
            else:
                yield variant

    def _targets(self, posts: pl.DataFrame, trained: list[str]) -> Targets:
        labels = with_ancestors(posts["labels"], self._topics)
        topics = trained + sorted(set(labels.explode().drop_nulls()) - set(trained))
        return Targets(topics, label_matrix(labels, topics), is_exclusive=False)

    def _record(
        self,
        found: Mapping[str, TopicScores],
        roots: TrainingRoots,
        graph: Graph,
        train: Epoch,
        test: Epoch,
        same: Mapping[str, TopicScores] = {},
    ) -> None:
        about, first = ({"train": train.name, "test": test.name}, next(iter(found.values()), None))
        for name, own in found.items():
            small = [
                label for label in roots.topics if roots.is_too_small(label, self._chosen[name])
            ]
            rows = (
                {"topic": row["topic"], "model": name}
                | about
                | row
                | graph.columns
                | {"small_graph": row["topic"] in small}
                for row in own.rows
            )
            self._runner.add("results", rows)
            others = {
                "p_vs_first": p_value(own.macro_f1, first.macro_f1)
                if first and own is not first
                else None,
                **{
                    f"same_epoch_{end}": same[name].summary[end] if name in same else None
                    for end in ("f1", "f1_low", "f1_high")
                },
            }
            others |= graph.columns | {"small_graph": bool(small)}
            self._runner.add("summary", [own.summary | others], model=name, **about)

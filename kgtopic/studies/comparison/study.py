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
from kgtopic.studies import feature_tables
from kgtopic.studies.periods import Transfer
from kgtopic.studies.runner import Runner
from kgtopic.studies.topic_scores import TopicScores
from kgtopic.targets import Targets, label_matrix
from kgtopic.topics import Topic, topics_among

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
    def named(cls, name: str) -> "Variant":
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

    tables = ("results", "summary", "coverage")

    def __init__(
        self,
        runner: Runner,
        variants: Sequence[Variant],
        *,
        topics: Sequence[Topic],
        potentials: Any,
        encoder: Encoder | None,
        is_usual: bool,
        same_epoch: Sequence[Epoch],
    ) -> None:
        self._same_epoch = same_epoch
        self._runner, self._variants, self._is_usual = runner, variants, is_usual
        self._topics, self._potentials, self._encoder = topics, potentials, encoder
        self._inputs: dict[tuple[Epoch, str | None], Inputs] = {}

    def run(self, transfer: Transfer) -> None:
        """Train on one epoch, and test on those that it is paired with; with none, on itself."""
        posts, snapshot = transfer.posts, transfer.graph.snapshot
        own = transfer.train.posts_of(posts)
        if not transfer.tests:
            self._record(
                self._cross_validated(own, transfer, SAME_EPOCH_FOLDS), transfer, transfer.train
            )
            return
        same = self._cross_validated(own, transfer, 1) if transfer.train in self._same_epoch else {}
        inputs_of = partial(self._inputs_of, epoch=transfer.train, snapshot=snapshot)
        models = self._fitted(own, inputs_of, transfer)
        tests = {
            epoch: self._inputs_of(epoch.posts_of(posts.drop_nulls("labels")), epoch, snapshot)
            for epoch in transfer.tests
        }
        with progress.task("Testing", len(tests)) as advance:
            for epoch, inputs in tests.items():
                targets = self._targets(inputs.posts, next(iter(models.values())).topics)
                found = {
                    v.name: TopicScores.of(*v.predict(model, inputs), targets, self._runner.seed)
                    for v, model in models.items()
                }
                if new := targets.topics[len(next(iter(models.values())).topics) :]:
                    self._runner.note(
                        f"{epoch} has labels that {transfer.train} lacks, "
                        f"which score 0: {', '.join(new)}."
                    )
                self._record(found, transfer, epoch, same)
                advance(1)
        if snapshot:
            epochs = {transfer.train: self._inputs[transfer.train, snapshot.identity]} | tests
            entities = {epoch: inputs.sure_entities for epoch, inputs in epochs.items()}
            self._runner.add("coverage", feature_tables.coverage(entities, snapshot.name))

    def _fitted(
        self,
        posts: pl.DataFrame,
        inputs_of: Callable[[pl.DataFrame], Inputs],
        transfer: Transfer,
        *,
        is_fold: bool = False,
    ) -> dict[Variant, Model]:
        trainer = Trainer(
            posts,
            inputs_of,
            topics=topics_among(self._topics, label_names(posts["labels"], self._topics)),
            potentials=self._potentials,
            where=f"The epoch {transfer.train}",
            seed=self._runner.seed,
        )
        variants = list(self._possible(trainer.training))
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
                if not is_fold and model.classifier.chosen_model not in (None, model.name):
                    self._runner.note(
                        f"{model.name} is {model.classifier.chosen_model} for {transfer.train}, "
                        "chosen by cross-validation on that epoch."
                    )
                advance(1)
        return models

    def _cross_validated(
        self, posts: pl.DataFrame, transfer: Transfer, folds_run: int
    ) -> dict[str, TopicScores]:
        """The scores of the first folds of an epoch, each from models of the others."""
        posts = posts.sample(fraction=1, shuffle=True, seed=self._runner.seed)
        labels = pl.col("labels")
        # Each label's posts are dealt out in turn, and its first is always trained on.
        turn = pl.int_range(pl.len()).over(labels.list.join(";"))
        posts = posts.with_columns(
            fold=pl.when(labels.is_not_null() & (turn > 0))
            .then(turn % SAME_EPOCH_FOLDS)
            .otherwise(-1)
        )
        inputs_of = partial(Inputs, snapshot=transfer.graph.snapshot, encoder=self._encoder)
        topics, parts, tested = label_names(posts["labels"], self._topics), defaultdict(list), []
        for fold in range(1, folds_run + 1):
            is_out = pl.col("fold") == fold % SAME_EPOCH_FOLDS
            if len(test := posts.filter(is_out)):
                tested.append(test)
                inputs = inputs_of(test)
                for variant, model in self._fitted(
                    posts.filter(~is_out), inputs_of, transfer, is_fold=True
                ).items():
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
            self._inputs[key] = Inputs(posts, snapshot, encoder=self._encoder)
        return self._inputs[key]

    def _possible(self, training: TrainingSet) -> Iterator[Variant]:
        for variant in self._variants:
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
        transfer: Transfer,
        test: Epoch,
        same: Mapping[str, TopicScores] = {},
    ) -> None:
        about, first = (
            {"train": transfer.train.name, "test": test.name},
            next(iter(found.values()), None),
        )
        for name, own in found.items():
            rows = (
                {"topic": row["topic"], "model": name} | about | row | transfer.graph.columns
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
            self._runner.add("summary", [own.summary | others], model=name, **about)

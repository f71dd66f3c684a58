"""Scoring models on all posts of later epochs: trained once, and retrained at each step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from kgtopic.metrics import average_precision, interval, macro_average, p_value, precision_recall_f1
from kgtopic.models.model import Model
from kgtopic.models.prediction import adaptation_to
from kgtopic.models.trainer import Trainer
from kgtopic.posts.epochs import Epoch
from kgtopic.snapshot.interface import Snapshot
from kgtopic.studies import feature_tables
from kgtopic.studies.periods import Transfer
from kgtopic.studies.runner import Row, Runner
from kgtopic.targets import label_matrix
from kgtopic.topics import Topic, topics_among

# The best model in the paper, shown beside the one that validates best here.
_PAPERS_OWN = "Cls_Joint"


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


def usual_variants(*, graph: bool, encoder: bool) -> list[Variant]:
    """The default learner and its baselines."""
    with_encoder = ["encoder", "tfidf+encoder"] if encoder else []
    papers = ["paper-best", _PAPERS_OWN] if graph else ["BoW"]
    return list(map(Variant.named, [defaults.LEARNER, "tfidf", *with_encoder, *papers]))


class Comparison:
    """Trains on one epoch after another. With `is_usual`, a model that cannot be had gives way."""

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
    ) -> None:
        self._runner, self._variants, self._is_usual = runner, variants, is_usual
        self._topics, self._potentials, self._encoder = topics, potentials, encoder
        self._inputs: dict[tuple[Epoch, str | None], Inputs] = {}

    def run(self, transfer: Transfer) -> None:
        """Train on one epoch, and test on those that it is paired with."""
        posts, snapshot = transfer.posts, transfer.graph.snapshot
        own = transfer.train.posts_of(posts)
        trainer = Trainer(
            own,
            lambda labelled: self._inputs_of(labelled, transfer.train, snapshot),
            topics=topics_among(self._topics, label_names(own["labels"], self._topics)),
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
                if model.classifier.chosen_model not in (None, model.name):
                    self._runner.note(
                        f"{model.name} is {model.classifier.chosen_model} for {transfer.train}, "
                        "chosen by cross-validation on that epoch."
                    )
                advance(1)

        labelled = posts.filter(pl.col("labels").is_not_null())
        tests = {e: self._inputs_of(e.posts_of(labelled), e, snapshot) for e in transfer.tests}
        with progress.task("Testing", len(tests)) as advance:
            for epoch, inputs in tests.items():
                self._test(
                    models, inputs, {"train": transfer.train.name, "test": epoch.name}, transfer
                )
                advance(1)
        if snapshot:
            epochs = {transfer.train: trainer.training.inputs} | tests
            entities = {epoch: inputs.sure_entities for epoch, inputs in epochs.items()}
            self._runner.add("coverage", feature_tables.coverage(entities, snapshot.name))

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

    def _test(
        self, models: dict[Variant, Model], inputs: Inputs, about: Row, transfer: Transfer
    ) -> None:
        trained = next(iter(models.values())).topics
        labels = with_ancestors(inputs.posts["labels"], self._topics)
        new = sorted(set(labels.explode().drop_nulls()) - set(trained))
        if new:
            self._runner.note(
                f"{about['test']} has labels that {about['train']} lacks, which score 0: "
                f"{', '.join(new)}."
            )
        topics, truth = trained + new, label_matrix(labels, trained + new)
        macro_f1 = {}
        for variant, model in models.items():
            name, seen = (
                variant.name,
                inputs.using(graph=variant.graph, encoder=variant.encoder and not variant.is_fast),
            )
            scores = model.scores(seen, adaptation_to(model, seen) if variant.adapts else None)
            chosen, scores = (
                np.pad(m, [(0, 0), (0, len(new))]) for m in (model.chosen(scores), scores)
            )
            # As in scikit-learn, a topic counts if a post has it or is given it.
            counted = np.flatnonzero((truth | chosen).any(axis=0))
            samples = precision_recall_f1(chosen[:, counted], truth[:, counted], self._runner.seed)
            macro_f1[name] = macro_average(samples[:, 2])
            rows = list(
                _topic_rows(
                    [topics[at] for at in counted], samples, scores[:, counted], truth[:, counted]
                )
            )
            self._runner.add(
                "results",
                (
                    {"topic": row["topic"], "model": name} | about | row | transfer.graph.columns
                    for row in rows
                ),
            )
            first, (low, high) = next(iter(macro_f1.values())), interval(macro_f1[name])
            summary = {
                "f1": macro_f1[name][0],
                "f1_low": low,
                "f1_high": high,
                "p_vs_first": None if len(macro_f1) == 1 else p_value(macro_f1[name], first),
                "accuracy": (chosen == truth).all(axis=1).mean(),
                "median_ap": pl.Series([row["ap"] for row in rows], dtype=pl.Float64).median(),
                "posts": len(truth),
            }
            self._runner.add("summary", [summary], model=name, **about)


def _topic_rows(
    topics: list[str], samples: np.ndarray, scores: np.ndarray, truth: np.ndarray
) -> Iterator[Row]:
    for at, topic in enumerate(topics):
        precision, recall, f1 = samples[0, :, at].tolist()
        row: Row = {"topic": topic, "precision": precision, "recall": recall, "f1": f1}
        row["f1_low"], row["f1_high"] = interval(samples[:, 2, at])
        row["ap"] = (
            float(average_precision(scores[:, at], truth[:, at])[0]) if truth[:, at].any() else None
        )
        yield row | {"positives": int(truth[:, at].sum())}

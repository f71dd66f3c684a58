"""Scoring models on all posts of later epochs: trained once, and retrained at each step."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.features.encoders.onnx import open_encoder
from kgtopic.features.inputs import Inputs
from kgtopic.learners.paper_models import BEST_OF_PAPER, PaperModel, possible_paper_models
from kgtopic.learners.targets import Recipe, label_matrix
from kgtopic.metrics import average_precision, interval, macro_average, p_value, precision_recall_f1
from kgtopic.models.model import Model
from kgtopic.models.prediction import adaptation_to
from kgtopic.models.training import WITH_ENCODER, Trainer, label_names, with_ancestors
from kgtopic.posts.epochs import Epoch
from kgtopic.studies import feature_tables
from kgtopic.studies.periods import Transfer
from kgtopic.topics import Topic, topics_among

# Variants of `durable` that only an evaluation can ask for.
ADAPTED, NO_GRAPH, NO_ENCODER = VARIANTS = (
    "durable+adapt",
    "durable-no-graph",
    "durable-no-encoder",
)

Row = dict[str, Any]


class Comparison:
    """Runs one training epoch after another, and gathers the rows of each table."""

    def __init__(
        self,
        topics: Sequence[Topic],
        models: Sequence[str] | None,
        encoder: str | None,
        seed: int,
        **fitting: Any,
    ) -> None:
        self._topics, self._models, self._encoder, self._seed = topics, models, encoder, seed
        self._adapt = fitting.pop("adapt")
        self._fitting = fitting
        is_needed = not models or any(m in (*WITH_ENCODER, ADAPTED, NO_GRAPH) for m in models)
        self._opened = open_encoder(encoder) if encoder and (is_needed or self._adapt) else None
        self._inputs: dict[tuple[Epoch, str | None], Inputs] = {}
        self.rows: dict[str, list[Row]] = {"results": [], "summary": [], "coverage": []}
        self.notes: list[str] = []

    def run(self, posts: pl.DataFrame, transfer: Transfer) -> None:
        """Train on one epoch, and test on those that it is paired with."""
        own = transfer.train.posts_of(posts)
        topics = topics_among(self._topics, label_names(own["labels"], self._topics))
        trainer = Trainer(
            own, transfer.snapshot, topics, f"The epoch {transfer.train}", encoder=self._opened
        )
        trainer.inputs = self._inputs_of(trainer.inputs.posts, transfer.train, transfer)
        names = self._models or self._usual_models(trainer)
        names = list(dict.fromkeys([*names, *[ADAPTED] * self._adapt]))
        models: dict[str, Model] = {}
        with progress.task(f"Models of {transfer.train}", len(names)) as advance:
            for name in names:
                is_trained = name == ADAPTED and "durable" in models
                models[name] = models["durable"] if is_trained else self._fit(trainer, name)
                advance(1)
        if isinstance(learner := getattr(models.get(BEST_OF_PAPER), "learner", None), PaperModel):
            self.notes.append(
                f"{BEST_OF_PAPER} is {learner.svms[0].model} for {transfer.train}, "
                "chosen by cross-validation on that epoch."
            )

        labelled = posts.filter(pl.col("labels").is_not_null())
        tests = {e: self._inputs_of(e.posts_of(labelled), e, transfer) for e in transfer.tests}
        with progress.task("Testing", len(tests)) as advance:
            for epoch, inputs in tests.items():
                self._test(
                    models, inputs, {"train": transfer.train.name, "test": epoch.name}, transfer
                )
                advance(1)
        if transfer.snapshot:
            entities = {
                e: inputs.sure_entities
                for e, inputs in ({transfer.train: trainer.inputs} | tests).items()
            }
            self.rows["coverage"] += feature_tables.coverage(entities, transfer.snapshot.name)

    def _inputs_of(self, posts: pl.DataFrame, epoch: Epoch, transfer: Transfer) -> Inputs:
        """An epoch is linked and encoded once, whether it is tested on or trained on."""
        key = epoch, transfer.snapshot.identity if transfer.snapshot else None
        if key not in self._inputs or not self._inputs[key].posts.equals(posts):
            self._inputs[key] = Inputs(posts, transfer.snapshot, encoder=self._opened)
        return self._inputs[key]

    def _usual_models(self, trainer: Trainer) -> list[str]:
        models = ["durable", "tfidf", *["encoder", "tfidf+encoder"] * bool(self._encoder)]
        if not trainer.inputs.snapshot:
            return [*models, "BoW"]
        possible = possible_paper_models(
            trainer.inputs, trainer.targets, Recipe("", topics=trainer.topics)
        )
        # The paper's own best model is shown beside the one that validates best here.
        return [
            *models,
            BEST_OF_PAPER,
            *[model for model in ("Cls_Joint", "Cls_SFF") if model in possible][:1],
        ]

    def _fit(self, trainer: Trainer, name: str) -> Model:
        encoder = None if name == NO_ENCODER else self._encoder
        kind = "durable" if name in VARIANTS else name
        return trainer.fit(kind, encoder, self._seed, graph=name != NO_GRAPH, **self._fitting)

    def _test(
        self, models: dict[str, Model], inputs: Inputs, about: Row, transfer: Transfer
    ) -> None:
        trained = next(iter(models.values())).topics
        labels = with_ancestors(inputs.posts["labels"], self._topics)
        new = sorted(set(labels.explode().drop_nulls()) - set(trained))
        if new:
            self.notes.append(
                f"{about['test']} has labels that {about['train']} lacks, which score 0: "
                f"{', '.join(new)}."
            )
        topics, truth = trained + new, label_matrix(labels, trained + new)
        macro_f1 = {}
        for name, model in models.items():
            seen = inputs if model.snapshot else inputs.without_graph()
            scores = model.scores(seen, adaptation_to(model, seen) if name == ADAPTED else None)
            chosen, scores = (
                np.pad(m, [(0, 0), (0, len(new))]) for m in (model.chosen(scores), scores)
            )
            # As in scikit-learn, a topic counts if a post has it or is given it.
            counted = np.flatnonzero((truth | chosen).any(axis=0))
            samples = precision_recall_f1(chosen[:, counted], truth[:, counted], self._seed)
            macro_f1[name] = macro_average(samples[:, 2])
            rows = list(
                _topic_rows(
                    [topics[at] for at in counted], samples, scores[:, counted], truth[:, counted]
                )
            )
            self.rows["results"] += [
                {"topic": row["topic"], "model": name} | about | row | transfer.columns()
                for row in rows
            ]
            first = next(iter(macro_f1.values()))
            self.rows["summary"].append(
                {"model": name}
                | about
                | dict(
                    zip(
                        ("f1", "f1_low", "f1_high"),
                        (macro_f1[name][0], *interval(macro_f1[name])),
                        strict=True,
                    )
                )
                | {
                    "p_vs_first": None if len(macro_f1) == 1 else p_value(macro_f1[name], first),
                    "accuracy": (chosen == truth).all(axis=1).mean(),
                    "median_ap": pl.Series([row["ap"] for row in rows], dtype=pl.Float64).median(),
                    "posts": len(truth),
                }
            )


def _topic_rows(
    topics: list[str], samples: np.ndarray, scores: np.ndarray, truth: np.ndarray
) -> Iterator[Row]:
    for at, topic in enumerate(topics):
        row = dict(
            zip(
                ("topic", "precision", "recall", "f1"),
                (topic, *samples[0, :, at].tolist()),
                strict=True,
            )
        )
        row["f1_low"], row["f1_high"] = interval(samples[:, 2, at])
        row["ap"] = (
            float(average_precision(scores[:, at], truth[:, at])[0]) if truth[:, at].any() else None
        )
        yield row | {"positives": int(truth[:, at].sum())}

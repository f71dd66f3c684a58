"""A trained model: what it predicts, and its file."""

from __future__ import annotations

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.archive import Format
from kgtopic.errors import KgtopicError
from kgtopic.features.encoders import reopen_encoder
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.learners import LEARNERS
from kgtopic.models.description import described_model
from kgtopic.models.explanation import explain
from kgtopic.models.pipeline import Pipeline
from kgtopic.models.prediction import prediction_frame
from kgtopic.models.sheets import labelled_for, sample_sheet
from kgtopic.models.update import Update
from kgtopic.models.upgrades import from_format_2
from kgtopic.posts.reader import Posts
from kgtopic.records import flattened, restored
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.store import Dump, Store, find_snapshot, open_snapshot
from kgtopic.text.detection import Languages, language_name
from kgtopic.topics import spelled_out

if TYPE_CHECKING:
    import pandas as pd

FORMAT = Format("model", version=3, remedy="train it again", upgrades={2: from_format_2})


class Model(Pipeline):
    """A trained classifier. Get one from `train` or `load_model`.

    `name` is its learner, such as `durable`, and `topics` are its labels. `about` says what it
    was trained on.
    """

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {len(self.topics)} topics, {self.about['posts']:,} posts)"

    def predict(self, posts: Posts, *, adapt: bool = False, fast: bool = False) -> pd.DataFrame:
        """A row for each post: `id`, `label`, `score_<topic>` for each topic, and any `date`.

        With `adapt`, the posts also inform each other's scores. With `fast`, no post goes to
        the transformer. The frame's `attrs["drift"]` has `retrain`, true or false; the
        `estimated_loss` of accuracy; the shares of unknown words and unlinked names; and the
        count of posts in each of the `other_languages` that it was not trained on.
        """
        return prediction_frame(self, posts, adapt=adapt, fast=fast)

    def explain(self, text: str, *, topic: str | None = None) -> pd.DataFrame:
        """The words, entities and graph facts behind the score of a topic, by default the best."""
        explanation = explain(self, text, topic)
        frame = explanation.reasons.to_pandas()
        frame.attrs.update(topic=explanation.topic, scores=explanation.scores)
        return frame

    def sample(
        self,
        posts: Posts,
        count: int,
        *,
        random_share: float = defaults.RANDOM_SHARE,
        seed: int = defaults.SEED,
    ) -> pd.DataFrame:
        """Posts to label: `id`, `text`, an empty `label`, and how each was `picked`.

        A share is drawn at random, for `score` and `trends`. The others are those that teach most.
        """
        return sample_sheet(self, posts, count, random_share=random_share, seed=seed).to_pandas()

    def update(self, posts: Posts) -> Model:
        """A model that has also learned from some labelled posts, which may bring a new topic."""
        table, targets = labelled_for(self, posts, random_only=False)
        rehearsed = pl.DataFrame({"text": [*self.rehearsals, *map(spelled_out, self.topics)]})
        inputs = self.inputs(pl.concat([table, rehearsed], how="diagonal"))
        dates = [*self.about["dates"], *table["date"].drop_nulls().dt.date().cast(pl.String)]
        update = Update.of(
            inputs, self.scores(inputs), targets, getattr(self.classifier, "word_vectors", None)
        )
        sizes = np.pad(self.about["posts_by_topic"], (0, len(targets.topics) - len(self.topics)))
        sizes, total = sizes + targets.matrix.sum(axis=0), self.about["posts"] + len(table)
        history = [*self.about.get("updates", []), len(table)]
        known_words = np.union1d(self.gauge.known_words, inputs.counts(SPLIT_WORDS).keys)
        return replace(
            self,
            topics=targets.topics,
            about=self.about
            | {
                "posts": total,
                "posts_by_topic": sizes.tolist(),
                "updates": history,
                "languages": [*self.languages, *Languages.of(table["text"]).common],
                "dates": [min(dates), max(dates)] if dates else [],
            },
            shares=np.append(self.shares, sizes[len(self.topics) :] / total),
            gauge=replace(self.gauge, known_words=known_words),
            updates=[*self.updates, update],
        )

    def info(self) -> dict[str, str]:
        """What it was trained on and with, in words; `methods` is a paragraph for a paper."""
        return described_model(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all."""
        arrays: dict[str, np.ndarray] = {}
        stored = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "snapshot"}
        stored["encoder"] = self.encoder and self.encoder.identity
        FORMAT.write(Path(path), flattened(stored, arrays), arrays)


def load_model(
    path: str | os.PathLike[str], *, dump: Dump = None, encoder: str | None = None
) -> Model:
    """Open a model with the snapshot that it was trained on, or on purpose with another `dump`.

    `encoder` says where the model's own encoder is, if its folder has moved.

    >>> kgtopic.load_model("demo.model").topics
    ['Culture', 'Disaster', 'Sport', 'War']
    """
    archive = FORMAT.read(Path(path))
    LEARNERS.load(archive.header["fields"]["name"])  # This makes its records known.
    stored = restored(archive.header, archive.arrays)
    trained_on = stored["about"]["snapshot"]
    if stored["encoder"]:
        stored["encoder"] = reopen_encoder(stored["encoder"], encoder)
    elif encoder:
        raise KgtopicError(f"{path} needs no encoder, so leave out --encoder.")
    return Model(**stored, snapshot=trained_on and _snapshot_of(trained_on, dump, path))


def _snapshot_of(trained_on: dict[str, str], dump: Dump, path: object) -> Snapshot:
    name, identity = trained_on["name"], trained_on["identity"]
    if dump is None:
        snapshot = find_snapshot(name, identity)
    else:
        snapshot = dump.open(name) if isinstance(dump, Store) else open_snapshot(dump)
    if snapshot.language != (language := trained_on.get("language", "en")):
        raise KgtopicError(
            f"{path} was trained with a snapshot in {language_name(language)}, "
            f"and {snapshot.name} is in {language_name(snapshot.language)}."
        )
    if snapshot.name == name and snapshot.identity != identity:
        raise KgtopicError(
            f"{path} was trained on snapshot {name} of {trained_on['date']} ({identity}), "
            f"but that name now holds another graph, of {snapshot.date} ({snapshot.identity}). "
            "Load the same dump files again, or retrain. To use another graph on purpose, load "
            "it under another name and give that with --dump."
        )
    return snapshot

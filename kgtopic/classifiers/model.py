"""A trained model: what it predicts, and its file."""

import datetime
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kgtopic.archive import read_archive, write_archive
from kgtopic.classifiers import linear
from kgtopic.classifiers.adaptation import Adaptation
from kgtopic.classifiers.constraints import Constraints
from kgtopic.classifiers.drift import DriftGauge
from kgtopic.classifiers.storage import flattened, restored
from kgtopic.classifiers.targets import Learner
from kgtopic.errors import KgtopicError
from kgtopic.posts.reader import Posts
from kgtopic.posts.tags import hiding
from kgtopic.snapshot.embedded import Snapshot
from kgtopic.snapshot.store import Dump, Store, open_snapshot
from kgtopic.views.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
CTM_FIELDS = ("author", "link_title", "link_description", "media", "author_name", "author_bio")


@dataclass(frozen=True)
class Model:
    """A trained classifier. Get one from `train` or `load_model`.

    `name` is its kind, such as `durable`. `topics` are its labels, of which a post has exactly
    one if `is_exclusive`. `about` says what it was trained on.
    """

    name: str
    topics: list[str]
    is_exclusive: bool
    about: dict[str, Any]
    learner: Learner
    shares: np.ndarray
    gauge: DriftGauge
    constraints: Constraints | None
    hidden_hashtags: list[str]
    snapshot: Snapshot | None

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {len(self.topics)} topics, {self.about['posts']:,} posts)"

    def predict(self, posts: Posts, *, adapt: bool = False) -> "pd.DataFrame":
        """A row for each post: `id`, `label`, and `score_<topic>` for each topic.

        With `adapt`, the posts also inform each other's scores. The frame's `attrs["drift"]` has
        the shares of unknown words and unlinked names, beside those of training.
        """
        from kgtopic.classifiers.prediction import prediction_frame

        return prediction_frame(self, posts, adapt=adapt)

    def explain(self, text: str, *, topic: str | None = None) -> "pd.DataFrame":
        """The words, entities and graph facts behind the score of a topic, by default the best."""
        from kgtopic.classifiers.explanation import explain

        explanation = explain(self, text, topic)
        frame = explanation.reasons.to_pandas()
        frame.attrs.update(topic=explanation.topic, scores=explanation.scores)
        return frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all."""
        arrays: dict[str, np.ndarray] = {}
        stored = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "snapshot"}
        write_archive(Path(path), "model", FORMAT_VERSION, flattened(stored, arrays), arrays)

    @property
    def fields(self) -> list[str]:
        """The fields of a post that it reads, besides the text."""
        return fields_for(self.name)

    def inputs(self, posts: pl.DataFrame) -> Inputs:
        """Posts as the model may see them."""
        if self.hidden_hashtags:
            posts = hiding(posts, self.hidden_hashtags)
        return Inputs(posts, self.snapshot)

    def scores(self, inputs: Inputs, adaptation: Adaptation | None = None) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        scores = self.learner.scores(inputs)
        if adaptation:
            scores = adaptation(inputs, scores)
        return self.constraints(scores) if self.constraints else scores

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """Whether each post gets each topic."""
        chosen = linear.chosen(scores, self.is_exclusive, self.learner.threshold)
        return self.constraints.consistent(chosen, scores) if self.constraints else chosen


def fields_for(model: str) -> list[str]:
    """The fields of a post that a kind of model reads, besides the text."""
    return ["links", *CTM_FIELDS] if model == "ctm" else ["links"]


def load_model(path: str | os.PathLike[str], *, dump: Dump = None) -> Model:
    """Open a model with the snapshot that it was trained on, or on purpose with another `dump`."""
    header, arrays = read_archive(Path(path), "model", FORMAT_VERSION)
    stored = restored(header, arrays)
    trained_on, snapshot = stored["about"]["snapshot"], None
    if trained_on:
        name = trained_on["name"]
        snapshot = dump.open(name) if isinstance(dump, Store) else open_snapshot(dump or name)
        if snapshot.name == trained_on["name"] and snapshot.identity != trained_on["identity"]:
            day = datetime.date.fromisoformat(trained_on["date"])
            raise KgtopicError(
                f"{path} was trained on snapshot {snapshot.name} of {day} "
                f"({trained_on['identity']}), "
                f"but that name now holds another graph, of {snapshot.date} ({snapshot.identity}). "
                "Load the same dump files again, or retrain. To use another graph on purpose, load "
                "it under another name and give that with --dump."
            )
    if encoder := stored["about"]["encoder"]:
        from kgtopic.views.encoder import open_encoder

        if open_encoder(encoder["name"]).identity != encoder["identity"]:
            raise KgtopicError(
                f"The encoder {encoder['name']} has changed since {path} was trained. Retrain."
            )
    return Model(**stored, snapshot=snapshot)

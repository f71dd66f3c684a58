"""A trained model: what it predicts, and its file."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kgtopic import linear
from kgtopic.archive import Format
from kgtopic.errors import KgtopicError
from kgtopic.features.encoders.onnx import Encoder, reopen_encoder
from kgtopic.features.inputs import SPLIT_WORDS, Inputs
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.targets import Learner
from kgtopic.linking.scorer import Scorer
from kgtopic.models.adaptation import Adaptation
from kgtopic.models.drift import DriftGauge
from kgtopic.models.stray_topics import StrayTopics
from kgtopic.models.upgrades import from_format_2
from kgtopic.posts.reader import Posts
from kgtopic.posts.tags import hiding
from kgtopic.records import flattened, restored
from kgtopic.snapshot.embedded import Snapshot
from kgtopic.snapshot.store import Dump, Store, find_snapshot, open_snapshot

if TYPE_CHECKING:
    import pandas as pd

FORMAT = Format("model", version=3, remedy="train it again", upgrades={2: from_format_2})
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
    scorer: Scorer
    encoder: Encoder | None
    strays: StrayTopics | None = None
    # Whether a post with no evidence gets `shares`. Models of format 2 and CTM score it as usual.
    falls_back: bool = False

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {len(self.topics)} topics, {self.about['posts']:,} posts)"

    def predict(self, posts: Posts, *, adapt: bool = False) -> "pd.DataFrame":
        """A row for each post: `id`, `label`, and `score_<topic>` for each topic.

        With `adapt`, the posts also inform each other's scores. The frame's `attrs["drift"]` has
        the shares of unknown words and unlinked names, beside those of training.
        """
        from kgtopic.models.prediction import prediction_frame

        return prediction_frame(self, posts, adapt=adapt)

    def explain(self, text: str, *, topic: str | None = None) -> "pd.DataFrame":
        """The words, entities and graph facts behind the score of a topic, by default the best."""
        from kgtopic.models.explanation import explain

        explanation = explain(self, text, topic)
        frame = explanation.reasons.to_pandas()
        frame.attrs.update(topic=explanation.topic, scores=explanation.scores)
        return frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all."""
        arrays: dict[str, np.ndarray] = {}
        stored = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "snapshot"}
        stored["encoder"] = self.encoder and self.encoder.identity
        FORMAT.write(Path(path), flattened(stored, arrays), arrays)

    @property
    def fields(self) -> list[str]:
        """The fields of a post that it reads, besides the text."""
        return fields_for(self.name)

    def inputs(self, posts: pl.DataFrame) -> Inputs:
        """Posts as the model may see them."""
        if self.hidden_hashtags:
            posts = hiding(posts, self.hidden_hashtags)
        return Inputs(posts, self.snapshot, encoder=self.encoder, scorer=self.scorer)

    def scores(self, inputs: Inputs, adaptation: Adaptation | None = None) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        scores = self.learner.scores(inputs)
        if self.strays:
            scores = self.strays.added_to(scores, inputs)
        if self.falls_back:
            scores[~self._has_evidence(inputs)] = self.shares
        if adaptation:
            scores = adaptation(inputs, scores)
        return self.constraints(scores) if self.constraints else scores

    def _has_evidence(self, inputs: Inputs) -> np.ndarray:
        """Whether each post has a link, or a word that training met or that the encoder reads."""
        words = inputs.counts(SPLIT_WORDS)
        found = words.matrix if self.encoder else words.over(self.gauge.known_words)
        return (np.diff(found.indptr) > 0) | (inputs.has_entity if self.snapshot else False)

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """Whether each post gets each topic."""
        chosen = linear.chosen(scores, self.is_exclusive, self.learner.threshold)
        return self.constraints.consistent(chosen, scores) if self.constraints else chosen


def fields_for(model: str) -> list[str]:
    """The fields of a post that a kind of model reads, besides the text."""
    return ["links", *CTM_FIELDS] if model == "ctm" else ["links"]


def load_model(
    path: str | os.PathLike[str], *, dump: Dump = None, encoder: str | None = None
) -> Model:
    """Open a model with the snapshot that it was trained on, or on purpose with another `dump`.

    `encoder` says where the model's own encoder is, if its folder has moved.
    """
    archive = FORMAT.read(Path(path))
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
    if snapshot.name == name and snapshot.identity != identity:
        raise KgtopicError(
            f"{path} was trained on snapshot {name} of {trained_on['date']} ({identity}), "
            f"but that name now holds another graph, of {snapshot.date} ({snapshot.identity}). "
            "Load the same dump files again, or retrain. To use another graph on purpose, load "
            "it under another name and give that with --dump."
        )
    return snapshot

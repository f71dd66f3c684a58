"""From posts to scores and labels: all that a trained model holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from kgtopic import linear
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.learners import LEARNERS
from kgtopic.learners.constraints import Constraints
from kgtopic.learners.learner import Classifier, Validation
from kgtopic.linking.scorer import Scorer
from kgtopic.models.adaptation import Adaptation
from kgtopic.models.drift import DriftGauge
from kgtopic.models.stray_topics import StrayTopics
from kgtopic.models.update import Update
from kgtopic.posts.tags import hiding
from kgtopic.snapshot.interface import Snapshot
from kgtopic.text.languages import ENGLISH, Language


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """A classifier, and everything that it needs to see posts as it did in training.

    `name` is its learner, such as `durable`. `topics` are its labels, of which a post has exactly
    one if `is_exclusive`. `about` says what it was trained on.
    """

    name: str
    topics: list[str]
    is_exclusive: bool
    about: dict[str, Any]
    classifier: Classifier
    shares: np.ndarray
    gauge: DriftGauge
    constraints: Constraints | None
    hidden_hashtags: list[str]
    snapshot: Snapshot | None
    scorer: Scorer
    encoder: Encoder | None
    language: Language = ENGLISH
    strays: StrayTopics | None = None
    # Whether a post with no evidence gets `shares`. Models of format 2 and CTM score it as usual.
    falls_back: bool = False
    rehearsals: list[str] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)

    @property
    def fields(self) -> list[str]:
        """The fields of a post that it reads, besides the text."""
        return ["links", *LEARNERS[self.name].fields]

    @property
    def languages(self) -> list[str]:
        """The codes of its `language`, and of the others that many training posts were in."""
        return list(dict.fromkeys([self.language.code, *self.about.get("languages", [])]))

    @property
    def threshold(self) -> float:
        """The score from which a multi-label post gets a topic."""
        return getattr(self.classifier, "threshold", 0.5)

    @property
    def validation(self) -> Validation | None:
        return self.held_out(fast=False)

    def held_out(self, *, fast: bool) -> Validation | None:
        """Held-out scores of training posts, if its learner gave any and no update came since."""
        found = getattr(self.classifier, "validation", None)
        # Held-out posts that a codebook labelled say nothing of the truth.
        if found is None or self.updates or self.about.get("codebook"):
            return None
        strays = self.strays.columns - np.arange(len(self.strays.columns)) if self.strays else []
        own = found.scores_for(fast=fast)
        scores, truth = (np.insert(part, strays, 0, axis=1) for part in (own, found.truth))
        return Validation(self.constrained(scores.astype(float)), truth)

    def inputs(self, posts: pl.DataFrame, *, fast: bool = False) -> Inputs:
        """Posts as the model may see them; if `fast`, without the encoder."""
        if self.hidden_hashtags:
            posts = hiding(posts, self.hidden_hashtags)
        encoder = None if fast else self.encoder
        return Inputs(
            posts, self.snapshot, language=self.language, encoder=encoder, scorer=self.scorer
        )

    def scores(self, inputs: Inputs, adaptation: Adaptation | None = None) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        scores = self.classifier.scores(inputs)
        if self.strays:
            scores = self.strays.added_to(scores, inputs)
        if self.falls_back:
            scores[~self._has_evidence(inputs)] = self.shares[: scores.shape[1]]
        for update in self.updates:
            scores = update(inputs, scores, self.is_exclusive)
        if adaptation:
            scores = adaptation(inputs, scores)
        return self.constrained(scores)

    def constrained(self, scores: np.ndarray) -> np.ndarray:
        """Scores that obey the topics' parents and exclusions."""
        return self.constraints(scores) if self.constraints else scores

    def _has_evidence(self, inputs: Inputs) -> np.ndarray:
        """Whether each post has a link, or a word that training met or that the encoder reads."""
        words = inputs.counts(SPLIT_WORDS)
        found = words.matrix if self.encoder else words.over(self.gauge.known_words)
        return (np.diff(found.indptr) > 0) | (inputs.has_entity if self.snapshot else False)

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """Whether each post gets each topic."""
        chosen = linear.chosen(scores, self.is_exclusive, self.threshold)
        return self.constraints.consistent(chosen, scores) if self.constraints else chosen

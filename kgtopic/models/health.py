"""Whether a model still works on new posts, judged without their labels."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from kgtopic.arrays import positions_in
from kgtopic.errors import counted, listed
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs
from kgtopic.features.views import VIEWS
from kgtopic.features.views.words import SPELLINGS, SPLIT_WORDS
from kgtopic.learners.durable.rows import content_words
from kgtopic.linear import sureness
from kgtopic.models.drift import Drift
from kgtopic.models.pipeline import Pipeline
from kgtopic.posts.sampling import draws, lowest_draws
from kgtopic.snapshot.interface import Facet
from kgtopic.sources.iris import short
from kgtopic.text.detection import language_name

# Models that lost no accuracy were surer than in validation by about this, as they had more
# posts to learn from; and each further point of sureness lost meant about two of accuracy.
USUAL_GAIN, LOSS_PER_POINT = 0.02, 2.0
ALARMING_LOSS, MIN_POSTS = 0.08, 50
# Of the posts that a model is less sure of than this, so many are kept to look for a new subject.
DOUBTFUL, MAX_DOUBTFUL = 0.7, 2000
MIN_CLUSTER, SHOWN = 5, 6


@dataclass(frozen=True)
class Health:
    """What is tallied of new posts. Batches add up, in bounded memory."""

    drift: Drift = field(default_factory=Drift)
    posts: int = 0
    sureness: float = 0.0
    # The posts in each language that training had too few of.
    unread: Counter[str] = field(default_factory=Counter)
    doubtful: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"text": pl.String, "draw": pl.Float64})
    )

    @classmethod
    def of(cls, model: Pipeline, inputs: Inputs, scores: np.ndarray) -> Health:
        """Tally one batch."""
        is_usable = inputs.posts["usable"].to_numpy()
        usual = getattr(model.classifier, "validation", None)
        own = sureness(scores, usual.truth) if usual else np.ones(len(scores))
        texts = inputs.posts.filter(is_usable & (own < DOUBTFUL))["text"].str.head(500)
        doubtful = pl.DataFrame([texts, draws(texts, seed=0)])
        languages = inputs.words.languages[is_usable].tolist()
        return cls(
            drift=model.gauge.measure(inputs),
            posts=int(is_usable.sum()),
            sureness=float(own @ is_usable),
            unread=Counter(code for code in languages if code not in model.languages),
            doubtful=doubtful,
        )

    def __add__(self, other: Health) -> Health:
        doubtful = lowest_draws([self.doubtful, other.doubtful], MAX_DOUBTFUL)
        return Health(
            self.drift + other.drift,
            self.posts + other.posts,
            self.sureness + other.sureness,
            self.unread + other.unread,
            doubtful,
        )

    def summary(self, model: Pipeline, *, fast: bool) -> dict[str, Any]:
        """The shares of drift, the `estimated_loss` of accuracy, `retrain`, and any `cluster`."""
        usual, loss = getattr(model.classifier, "validation", None), None
        if usual and self.posts:
            scores = model.constrained(usual.scores_for(fast=fast).astype(float))
            fall = sureness(scores, usual.truth).mean() - self.sureness / self.posts
            fall += sum(update.sureness_change for update in model.updates)
            loss = float(LOSS_PER_POINT * (fall + USUAL_GAIN))
        retrain = loss is not None and loss > ALARMING_LOSS and self.posts >= MIN_POSTS
        cluster = _cluster(model, self.doubtful) if retrain else None
        return model.gauge.shares(self.drift) | {
            "estimated_loss": loss,
            "retrain": retrain,
            "cluster": cluster,
            "other_languages": dict(self.unread.most_common()),
        }

    def verdict(self, model: Pipeline, *, fast: bool) -> str:
        """The summary in a few sentences."""
        found, text = self.summary(model, fast=fast), model.gauge.verdict(self.drift)
        if self.unread:
            each = (f"{language_name(code)} {n:,}" for code, n in self.unread.most_common())
            text += (
                f"\n{counted(self.unread.total(), 'post')} of {self.posts:,} seem to be in a "
                f"language that the model was not trained on, and may not read: {listed(each, 5)}."
            )
        if found["retrain"]:
            text += (
                f"\nThe model may have lost about {found['estimated_loss']:.2f} of accuracy: "
                "time to retrain, or to label fifty posts from `sample` and run `update`."
            )
        if cluster := found["cluster"]:
            subject = listed([*cluster["words"], *cluster["entities"]])
            text += (
                f"\nOf the posts that fit no topic well, {cluster['share']:.0%} are about: "
                f"{subject}. For example: {cluster['example']}"
            )
        return text


def _cluster(model: Pipeline, doubtful: pl.DataFrame) -> dict[str, Any] | None:
    """The doubtful posts that share the commonest word which training never met."""
    inputs = model.inputs(doubtful)
    words = inputs.counts(SPLIT_WORDS)
    new = words.frequencies() * (positions_in(model.gauge.known_words, words.keys) < 0)
    if new.max(initial=0) < MIN_CLUSTER:
        return None
    inside = words.matrix[:, [new.argmax()]].toarray().ravel() > 0
    spelled = inputs.counts(SPELLINGS)
    content = spelled.keys[content_words(spelled, model.language)[1]]

    def typical(counts: Counts) -> list[str]:
        in_cluster = counts[inside].frequencies()
        lead = in_cluster * (in_cluster / np.maximum(counts.frequencies(), 1))
        best = np.argsort(-lead, kind="stable")[:SHOWN]
        return list(map(short, counts.names_of(counts.keys[best[lead[best] > 1]])))

    return {
        "share": float(inside.mean()),
        "words": typical(replace(spelled, matrix=spelled.over(content), keys=content)),
        "entities": typical(inputs.counts(VIEWS[Facet.ENTITY])) if inputs.snapshot else [],
        "example": " ".join(doubtful["text"].filter(inside)[0].split())[:200],
    }

"""Predicting over a stream of posts."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.features.inputs import Inputs
from kgtopic.linking.coverage import coverage_note
from kgtopic.models.adaptation import MAX_POSTS, MIN_POSTS, Adaptation
from kgtopic.models.health import Health
from kgtopic.models.pipeline import Pipeline
from kgtopic.posts.fields import WRITTEN_DATE
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.posts.repeats import without_repeats
from kgtopic.posts.sampling import draws, lowest_draws
from kgtopic.snapshot.store import staleness_note
from kgtopic.topics import Topic, matched_topics

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

DECIMALS = 4


class Predictions:
    """Iterates over batches of predictions, adding up `count` and `health` as it goes."""

    def __init__(
        self,
        model: Pipeline,
        posts: Posts,
        *,
        adapt: bool = False,
        fast: bool = False,
        scheduler: str | None = None,
    ) -> None:
        self._model, self._reader = model, PostReader.of(posts)
        self._adapt, self._fast, self._scheduler = adapt, fast, scheduler
        self.count = 0
        self.health = Health()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        work = partial(
            _predicted, self._model, self._adaptation() if self._adapt else None, self._fast
        )
        fields, has_dates = [*self._model.fields, WRITTEN_DATE], None
        for rows, health in map_batches(
            work, self._reader, fields, "Predicting", self._scheduler, is_only_pass=not self._adapt
        ):
            self.count += len(rows)
            self.health += health
            # All batches must have the same columns, so the first decides.
            has_dates = rows["date"].is_not_null().any() if has_dates is None else has_dates
            yield rows if has_dates else rows.drop("date")
        snapshot, drift = self._model.snapshot, self.health.drift
        stale = staleness_note(
            snapshot, self._reader.early_day() if snapshot and has_dates else None
        )
        for note in filter(
            None, [stale, coverage_note(snapshot, drift.names, drift.unlinked_names)]
        ):
            logger.info("%s", note)

    def top(self, count: int, topic: str | None = None) -> pl.DataFrame:
        """The best posts of each topic, or of one: `topic`, `rank`, `id`, `score` and `text`."""
        if count < 1:
            raise KgtopicError(f"The number of top posts is 1 or more, not {count}.")
        topics = (
            list(matched_topics([Topic(topic)], self._model.topics))
            if topic
            else self._model.topics
        )
        best: dict[str, list[pl.DataFrame]] = {name: [] for name in topics}
        for rows in self:
            for name, kept in best.items():
                new = rows.select("id", pl.col(f"score_{name}").alias("score"), "text").drop_nulls(
                    "score"
                )
                kept[:] = [
                    pl.concat([*kept, new])
                    .sort("score", descending=True, maintain_order=True)
                    .head(count)
                ]
        return pl.concat(
            kept[0].select(
                pl.lit(name).alias("topic"), (pl.int_range(pl.len()) + 1).alias("rank"), pl.all()
            )
            for name, kept in best.items()
        )

    def _adaptation(self) -> Adaptation | None:
        batches = map_batches(_drawn, self._reader, self._model.fields, "Sampling", self._scheduler)
        return adaptation_to(
            self._model,
            self._model.inputs(without_repeats(lowest_draws(batches, MAX_POSTS)), fast=self._fast),
        )


def adaptation_to(model: Pipeline, inputs: Inputs) -> Adaptation | None:
    """What a model can learn from new posts, if they are enough."""
    if len(inputs) < MIN_POSTS:
        logger.warning(
            "Not adapting: that takes %d different posts, and there are %d.", MIN_POSTS, len(inputs)
        )
        return None
    drift = model.gauge.shares(model.gauge.measure(inputs))
    return Adaptation.of(
        inputs,
        replace(model, constraints=None).scores(inputs),
        shares=model.shares,
        is_exclusive=model.is_exclusive,
        threshold=model.threshold,
        rise=drift["unknown_words"] - drift["unknown_words_in_training"],
    )


def prediction_frame(model: Pipeline, posts: Posts, *, adapt: bool, fast: bool) -> pd.DataFrame:
    """All predictions at once."""
    predictions = Predictions(model, posts, adapt=adapt, fast=fast)
    batches = list(predictions)
    if not batches:
        raise KgtopicError("There are no posts.")
    frame = pl.concat(batches).drop("text").to_pandas()
    frame.attrs["drift"] = predictions.health.summary(model, fast=fast)
    return frame


def _drawn(posts: pl.DataFrame) -> pl.DataFrame:
    return posts.with_columns(draws(posts["text"], seed=0)).filter("usable")


def _predicted(
    model: Pipeline, adaptation: Adaptation | None, fast: bool, posts: pl.DataFrame
) -> tuple[pl.DataFrame, Health]:
    inputs = model.inputs(posts, fast=fast)
    plain = replace(model, constraints=None).scores(inputs)
    scores = model.constrained(plain)
    health = Health.of(model, inputs, scores)
    if adaptation:
        scores = model.constrained(adaptation(inputs, plain))
    chosen = model.chosen(scores)
    if model.is_exclusive:
        labels = pl.Series(model.topics).gather(chosen.argmax(axis=1))
    else:
        post, topic = np.nonzero(chosen)
        names = pl.DataFrame({"post": post, "label": pl.Series(model.topics).gather(topic)})
        joined = names.group_by("post", maintain_order=True).agg(pl.col("label").str.join(";"))
        labels = pl.Series([None] * len(posts), dtype=pl.String).scatter(
            joined["post"], joined["label"]
        )
    rows = pl.DataFrame(
        scores, [f"score_{topic}" for topic in model.topics], orient="row"
    ).insert_column(0, labels.alias("label"))
    if not posts["usable"].all():
        rows = rows.select(pl.when(posts["usable"]).then(pl.all()).name.keep())
    return posts.select("id", "text").hstack(rows).with_columns(date=posts[WRITTEN_DATE]), health

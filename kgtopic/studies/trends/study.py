"""`trends`: one pass over the posts, to each topic's share by epoch; and its report."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.errors import counted
from kgtopic.metrics import interval
from kgtopic.models.pipeline import Pipeline
from kgtopic.models.sheets import labelled_for
from kgtopic.posts.epochs import period_names
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.posts.repeats import repeat_keys
from kgtopic.studies.figures import Section
from kgtopic.studies.grids import Tables, grid, groups, lines, with_interval
from kgtopic.studies.outcome import Outcome
from kgtopic.studies.runner import Runner
from kgtopic.studies.trends.shares import (
    by_cell,
    likeliest_shares,
    prediction_powered,
    uses_of,
    wilson,
)

# An epoch with fewer labelled posts is estimated without them.
MIN_LABELS = 30
_ASSUMPTION = (
    "Intervals without labels assume that each topic's posts still score as they did in training, "
    "and that every post has a topic of the model's. Drift breaks that: check with --labelled."
)


@dataclass(frozen=True)
class _Tally:
    """By epoch, the scores summed by (question x cell x class); and the labelled posts' epochs."""

    sums: dict[str | None, np.ndarray]
    met: dict[int, str | None]

    @classmethod
    def of(
        cls, model: Pipeline, by: str, fast: bool, wanted: np.ndarray, posts: pl.DataFrame
    ) -> _Tally:
        posts = posts.filter("usable")
        if posts.is_empty():
            return cls({}, {})
        scores, epochs = (
            model.scores(model.inputs(posts, fast=fast)),
            period_names(posts["date"], by),
        )
        sums = {
            epoch: np.array([by_cell(part, part) for part in _questions(scores[rows], model)])
            for epoch, rows in epochs.to_frame("epoch")
            .with_row_index()
            .group_by("epoch")
            .agg("index")
            .iter_rows()
        }
        keys = repeat_keys(posts["text"]) if len(wanted) else wanted
        return cls(
            sums,
            {int(keys[at]): epochs[at] for at in np.flatnonzero(np.isin(keys, wanted)).tolist()},
        )

    @classmethod
    def total(cls, parts: Iterable[_Tally]) -> _Tally:
        total = cls({}, {})
        for part in parts:
            total.sums.update(
                {epoch: own + total.sums.get(epoch, 0) for epoch, own in part.sums.items()}
            )
            total.met.update(
                part.met | {key: total.met[key] for key in part.met.keys() & total.met.keys()}
            )
        return total


def trends(
    model: Pipeline,
    posts: Posts,
    *,
    by: str = defaults.PERIOD,
    labelled: Posts | None = None,
    fast: bool = False,
    scheduler: str | None = None,
) -> Outcome:
    """Each topic's `share` of the posts of each day, week, month, quarter or year.

    `labelled` are some of the posts, drawn at random and labelled, such as a sheet from `sample`.
    They make the intervals hold however wrong the model is. The table is `trends`.

    >>> outcome = kgtopic.trends(kgtopic.load_model("demo.model"), "posts.csv", by="year")
    >>> outcome["trends"].round(2).loc[0, ["epoch", "topic", "posts", "share"]].tolist()
    ['2010', 'Culture', ...200..., ...0.25...]
    """
    reader, runner = PostReader.of(posts), Runner.of_model(model, ["trends"])
    period_names(pl.Series(dtype=pl.Datetime), by)
    keys, truth, scores = np.zeros(0, np.uint64), np.zeros(0), np.zeros(0)
    if labelled is not None:
        sheet, targets = labelled_for(model, labelled, random_only=True)
        keys, truth = repeat_keys(sheet["text"]), targets.matrix
        scores = model.scores(model.inputs(sheet, fast=fast))
    work = partial(_Tally.of, model, by, fast, keys)
    tally = _Tally.total(
        map_batches(work, reader, [*model.fields, "date"], "Predicting", scheduler, _Tally.total)
    )
    if (undated := tally.sums.pop(None, None)) is not None:
        runner.note(f"Left out {counted(round(undated[0].sum()), 'post')} with no date.")
    if not tally.sums:
        raise reader.lacks("date")
    label_epochs = pl.Series(dtype=pl.String)
    if labelled is not None:
        met = pl.Series([tally.met.get(key) for key in keys.tolist()], dtype=pl.String)
        # A sheet's posts that are not here were drawn from other posts.
        own_dates = period_names(sheet["date"], by).set(sheet["picked"].is_not_null(), None)
        label_epochs = met.fill_null(own_dates)
        if label_epochs.has_nulls():
            runner.note(
                f"Left out {counted(label_epochs.null_count(), 'labelled post')} "
                "not found among the dated posts."
            )
    uses = _uses(model, sum(tally.sums.values(), np.zeros(1)), fast)
    for epoch, sums in sorted(tally.sums.items()):
        size, inside = (
            round(sums[0].sum()),
            np.flatnonzero((label_epochs == epoch).fill_null(False)),
        )
        if len(inside) >= MIN_LABELS:
            means = _by_topic(sums.sum(axis=1) / size, model)
            found = [
                prediction_powered(truth[inside, at].astype(float), scores[inside, at], mean, size)
                for at, mean in enumerate(means)
            ]
        else:
            samples = _by_topic(
                np.stack(
                    [
                        likeliest_shares(own.sum(axis=1), of, runner.seed)
                        for own, of in zip(sums, uses, strict=True)
                    ],
                    axis=1,
                ),
                model,
            )
            # Resampling a few posts shows less chance than there is.
            ends = [(*interval(own), *wilson(own[0], size)) for own in samples.T]
            found = [
                (share, min(own), max(own)) for share, own in zip(samples[0], ends, strict=True)
            ]
            runner.note(_ASSUMPTION)
            inside = inside[:0]
        rows = pl.DataFrame(found, ["share", "low", "high"], orient="row").select(
            topic=pl.Series(model.topics),
            posts=size,
            share="share",
            low="low",
            high="high",
            labels=len(inside),
        )
        runner.add("trends", rows, epoch=str(epoch))
    unaided = runner.table("trends").filter(labels=0)["epoch"].n_unique()
    if labelled is not None and unaided:
        runner.note(
            f"{unaided} of the {len(tally.sums)} epochs have under {MIN_LABELS} labelled posts, "
            "and are estimated without them. Label more, or use longer epochs."
        )
    return runner.outcome("trends", model=model.name, posts=reader.name, by=by)


def _questions(scores: np.ndarray, model: Pipeline) -> list[np.ndarray]:
    """The (posts x classes) scores of each choice: which topic, or else yes or no for each."""
    return [scores] if model.is_exclusive else [np.c_[1 - own, own] for own in scores.T]


def _by_topic(values: np.ndarray, model: Pipeline) -> np.ndarray:
    """From (..., questions x classes) to (..., topics)."""
    return values[..., 0, :] if model.is_exclusive else values[..., 1]


def _uses(model: Pipeline, sums: np.ndarray, fast: bool) -> np.ndarray:
    """For each question, how the posts of each class fall into the cells."""
    if validation := model.held_out(fast=fast):
        known = (
            _questions(part.astype(float), model) for part in (validation.scores, validation.truth)
        )
        return np.array([uses_of(*question) for question in zip(sums, *known, strict=True)])
    # With nothing held out, the scores are trusted.
    sizes = np.array(_questions(model.shares[None], model)) * model.about["posts"]
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-9) * sizes


def sections(tables: Tables) -> Iterator[Section]:
    """The sections of the report."""
    table = tables["trends"].rename({"low": "share_low", "high": "share_high"})
    chart = partial(lines, x="epoch", y="share", by="topic", y_label="share of posts", bands=True)
    topics = table["topic"].unique(maintain_order=True).to_list()
    each = [
        replace(chart(topic, part), colour_order=topics) for topic, part in groups(table, "topic")
    ]
    shares = grid(
        "Share of posts",
        table,
        "epoch",
        "topic",
        partial(with_interval, name="share"),
        is_folded=True,
    )
    yield Section(
        "Summary",
        "Each topic's share of the posts, with 95% intervals.",
        [chart("All topics", table), shares],
    )
    yield Section("Each topic", "The same, each on a scale of its own.", each[:60])

"""`longitudinal`: topics from hashtags, and how their classifiers decay."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.features.encoders.onnx import DEFAULT_ENCODER, Encoder, open_encoder
from kgtopic.labelling.hashtags import hashtag_table
from kgtopic.metrics import average_precision
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.embedded import Snapshot
from kgtopic.snapshot.store import Dump, snapshot_for
from kgtopic.studies.longitudinal import scoring
from kgtopic.studies.longitudinal.analysis import feature_tables
from kgtopic.studies.longitudinal.splits import (
    FEWEST_POSITIVES,
    SPLITS,
    TEST,
    TRAIN,
    RefusedTopicError,
    Sampler,
    Split,
    choose_split,
    hashtag_uses,
    sampled,
)
from kgtopic.studies.longitudinal.survey import FIELDS, Survey
from kgtopic.studies.longitudinal.tuning import (
    MODELS,
    NEEDING_GRAPH,
    NO_FEATURES,
    Contest,
    Entry,
)
from kgtopic.studies.outcome import Outcome
from kgtopic.topics import Topic, Topics, read_topics

TOP_POSTS = 10


def longitudinal(
    posts: Posts,
    topics: Topics,
    *,
    dump: Dump = None,
    graph: bool = True,
    encoder: str | None = DEFAULT_ENCODER,
    models: Sequence[str] | None = None,
    most_positives: int = 1000,
    scheduler: str | None = None,
    seed: int = 0,
) -> Outcome:
    """Label dated posts by each topic's `hashtags`, split both by time, and score rankers.

    `most_positives` caps each split of each topic. With `scheduler`, a Dask cluster makes the two
    passes over the posts. Write the outcome with `write_report`.
    """
    described, names = read_topics(topics), _checked_models(models, graph)
    if not described:
        raise KgtopicError("The study needs topics with hashtags. Name their file with --topics.")
    if most_positives < FEWEST_POSITIVES:
        raise KgtopicError(
            f"A split needs {FEWEST_POSITIVES} positives, so the most cannot be {most_positives}."
        )
    hashtags, reader = hashtag_table(described), PostReader.of(posts)
    graph = graph and bool({"durable", *NEEDING_GRAPH} & set(names))
    dump = snapshot_for(dump, None) if graph and isinstance(dump, str) else dump
    opened = open_encoder(encoder) if encoder and "durable" in names else None

    work = partial(Survey.of, hashtags["hashtag"].to_list())
    survey = Survey.total(map_batches(work, reader, FIELDS, "Counting", scheduler, Survey.total))
    if survey.days.is_empty():
        raise reader.lacks("date")
    study = _Study(names, opened, most_positives, seed)
    splits = list(filter(None, (study.split(topic, hashtags, survey) for topic in described)))
    way_out = "To go on without the graph, use --no-graph."
    snapshots = [
        snapshot_for(dump, s.validation - timedelta(1), way_out) if graph else None for s in splits
    ]
    if splits:
        sampler = Sampler.of(splits, survey, most_positives, seed)
        kept = pl.concat(map_batches(sampler, reader, FIELDS, "Sampling", scheduler, pl.concat))
        with (
            opened.remembering() if opened else nullcontext(),
            progress.task("Topics", len(splits)) as advance,
        ):
            for split, snapshot in zip(splits, snapshots, strict=True):
                study.run(split, kept, snapshot)
                advance(1)

    first, last, count = survey.days.select(
        pl.min("day"), pl.max("day").alias("last"), pl.sum("posts")
    ).row(0)
    settings = {
        "posts": f"{reader.name}: {count:,}, from {first} to {last}",
        "snapshot": listed(dict.fromkeys(f"{s.name} ({s.date})" for s in snapshots if s)),
        "encoder": opened.name if opened else "none",
        "seed": str(seed),
    }
    if survey.thinning > 1:
        study.notes.append(
            f"The corpus statistics are estimated from one feature in {survey.thinning}."
        )
    return Outcome(
        "longitudinal",
        study.tables() | {"corpus": survey.statistics()},
        settings,
        list(dict.fromkeys(study.notes)),
    )


class _Study:
    """Gathers the tables, topic by topic."""

    def __init__(
        self, models: Sequence[str], encoder: Encoder | None, most_positives: int, seed: int
    ) -> None:
        self._models, self._encoder, self._most_positives, self._seed = (
            models,
            encoder,
            most_positives,
            seed,
        )
        self._parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._samples: dict[str, list[np.ndarray]] = defaultdict(list)
        self.notes: list[str] = []

    def split(self, topic: Topic, hashtags: pl.DataFrame, survey: Survey) -> Split | None:
        uses = hashtag_uses(hashtags.filter(topic=topic.name)["hashtag"].to_list(), survey)
        try:
            split = choose_split(topic, uses, survey)
            period = split.period_of(pl.col("first_use"))
        except RefusedTopicError as refusal:
            self.notes.append(str(refusal))
            split, period = None, pl.lit("refused")
        period = pl.when(pl.col("posts") > 0).then(period).otherwise(pl.lit("unused"))
        self._add("hashtags", topic.name, uses.with_columns(split=period))
        return split

    def run(self, split: Split, kept: pl.DataFrame, snapshot: Snapshot | None) -> None:
        topic = split.topic
        try:
            samples = sampled(split, kept, self._most_positives)
        except RefusedTopicError as refusal:
            self.notes.append(str(refusal))
            return
        contest = Contest(topic, samples, snapshot, self._encoder, self._seed)
        entries = list(contest.entries(self._models))
        if blind := [entry.model for entry in entries if entry.setting == NO_FEATURES]:
            self.notes.append(
                f"No two training posts of {topic} share a feature of {listed(blind)}, "
                "which therefore ranks by chance."
            )
        postdates = bool(snapshot and snapshot.date >= split.validation)
        if snapshot and postdates:
            self.notes.append(
                f"Snapshot {snapshot.name} ({snapshot.date}) postdates the training posts: "
                "its models may know things that came later."
            )
        self._score(
            entries,
            samples[TEST],
            split,
            {"snapshot": snapshot and snapshot.name, "snapshot_postdates_training": postdates},
        )
        starts = (samples[TRAIN]["day"][0], split.validation, split.test)
        rows = [
            (name, day, samples[name]["positive"].sum(), len(samples[name]))
            for name, day in zip(SPLITS, starts, strict=True)
        ]
        self._add(
            "splits",
            topic,
            pl.DataFrame(rows, ["split", "from", "positives", "posts"], orient="row"),
        )
        for name, table in feature_tables(
            contest.paper_selection, contest.paper_counts[TRAIN], samples[TRAIN]
        ).items():
            self._add(name, topic, table)

    def tables(self) -> dict[str, pl.DataFrame]:
        if "results" not in self._parts:
            raise KgtopicError("No topic can be studied. " + " ".join(self.notes))
        tables = {
            name: pl.concat(parts, how="vertical_relaxed") for name, parts in self._parts.items()
        }
        tables.setdefault("decay", pl.DataFrame())
        means = [
            {"model": model} | scoring.metric_columns(np.mean(s, axis=0))
            for model, s in self._samples.items()
        ]
        others = (
            tables["results"].group_by("model").agg(pl.col("validation_ap", "ap_ablation").mean())
        )
        return tables | {
            "summary": pl.DataFrame(means).join(others, "model", maintain_order="left"),
            "difference": pl.DataFrame(
                list(scoring.difference_rows(tables["results"], self._samples))
            ),
            "trend": pl.DataFrame(list(scoring.trend_rows(tables["decay"]))),
        }

    def _score(
        self, entries: list[Entry], test: pl.DataFrame, split: Split, about: dict[str, object]
    ) -> None:
        samples, rows = scoring.ranking_samples(entries, test, split.topic, self._seed), []
        for entry in entries:
            self._samples[entry.model].append(samples[entry.model])
            ablated = (
                None
                if entry.ablated is None
                else average_precision(entry.ablated, test["positive"].to_numpy())[0]
            )
            tuning = {
                "validation_ap": entry.validation_ap,
                "setting": entry.setting,
                "ap_ablation": ablated,
            }
            rows.append(
                {"model": entry.model}
                | scoring.metric_columns(samples[entry.model])
                | tuning
                | about
            )
        self._add(
            "results", split.topic, pl.DataFrame(rows, schema_overrides={"ap_ablation": pl.Float64})
        )
        if steps := list(
            scoring.step_rows(entries, test, split.topic, split.validation, self._seed)
        ):
            self._parts["decay"].append(pl.DataFrame(steps))
        best = max(entries, key=lambda entry: entry.validation_ap)
        top = test[np.argsort(-best.scores, kind="stable")[:TOP_POSTS]]
        self._add(
            "top_posts",
            split.topic,
            top.select(pl.lit(best.model).alias("model"), "id", "day", "positive", "text"),
        )

    def _add(self, name: str, topic: str, table: pl.DataFrame) -> None:
        self._parts[name].append(
            table.with_columns(topic=pl.lit(topic)).select("topic", *table.columns)
        )


def _checked_models(models: Sequence[str] | None, graph: bool) -> list[str]:
    possible = {model.lower(): model for model in MODELS if graph or model not in NEEDING_GRAPH}
    for model in models or []:
        if model.lower() not in possible:
            raise KgtopicError(
                f"The study has no model {model!r}.{suggestion(model, possible.values())} It has "
                f"{listed(possible.values())}."
            )
    return [name for key, name in possible.items() if not models or key in map(str.lower, models)]

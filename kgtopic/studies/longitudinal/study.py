"""`longitudinal`: topics from hashtags, and how their classifiers decay."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl

from kgtopic import defaults, progress
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.labelling.hashtags import hashtag_table
from kgtopic.learners import LEARNERS
from kgtopic.learners.learner import Learner, Need
from kgtopic.metrics import average_precision
from kgtopic.models.trainer import encoder_for
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.store import Dump, open_snapshot
from kgtopic.studies.longitudinal import scoring
from kgtopic.studies.longitudinal.analysis import feature_tables
from kgtopic.studies.longitudinal.splits import (
    MIN_POSITIVES,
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
    ModelSearch,
    TunedModel,
)
from kgtopic.studies.outcome import Outcome
from kgtopic.studies.runner import Graph, Runner
from kgtopic.topics import Topic, Topics, read_topics

TOP_POSTS = 10


def longitudinal(
    posts: Posts,
    topics: Topics,
    *,
    dump: Dump = None,
    graph: bool = True,
    encoder: str | None = defaults.AUTO,
    models: Sequence[str] | None = None,
    most_positives: int = defaults.MAX_POSITIVES,
    scheduler: str | None = None,
    seed: int = defaults.SEED,
) -> Outcome:
    """Label dated posts by each topic's `hashtags`, split both by time, and score rankers.

    `most_positives` caps each split of each topic. With `scheduler`, a Dask cluster makes the two
    passes over the posts. Write the outcome with `write_report`.

    >>> outcome = kgtopic.longitudinal("stream.csv", "topics.toml", models=["NB"])
    >>> outcome.results[["topic", "model"]].values.tolist()
    [['Disaster', 'NB']]
    """
    described, names = read_topics(topics), _checked_models(models, graph)
    if not described:
        raise KgtopicError("The study needs topics with hashtags. Name their file with --topics.")
    if most_positives < MIN_POSITIVES:
        raise KgtopicError(
            f"A split needs {MIN_POSITIVES} positives, so the most cannot be {most_positives}."
        )
    hashtags, reader = hashtag_table(described), PostReader.of(posts)
    learners = [
        LEARNERS[name].configure(graph=graph, encoder=encoder, options={})
        for name in names
        if name in LEARNERS
    ]
    graph = graph and (
        any(name in NEEDING_GRAPH for name in names)
        or any(learner.graph is not Need.NONE for learner in learners)
    )
    dump = open_snapshot(dump) if graph and isinstance(dump, str) else dump
    language = reader.languages.main
    runner = Runner(dump=dump, graph=graph, language=language, seed=seed, tables=["results"])
    opened = encoder_for(learners, encoder, reader.languages)

    work = partial(Survey.of, hashtags["hashtag"].to_list(), language)
    survey = Survey.total(map_batches(work, reader, FIELDS, "Counting", scheduler, Survey.total))
    if survey.days.is_empty():
        raise reader.lacks("date")
    study = _Study(runner, names, learners, opened, most_positives)
    splits = list(filter(None, (study.split(topic, hashtags, survey) for topic in described)))
    graphs = [runner.graph_for(split.validation - timedelta(1)) for split in splits]
    if splits:
        sampler = Sampler.of(splits, survey, most_positives, seed)
        fields = [*FIELDS, *(field for learner in learners for field in learner.fields)]
        kept = pl.concat(map_batches(sampler, reader, fields, "Sampling", scheduler, pl.concat))
        with (
            opened.remembering() if opened else nullcontext(),
            progress.task("Topics", len(splits)) as advance,
        ):
            for split, chosen in zip(splits, graphs, strict=True):
                study.run(split, kept, chosen)
                advance(1)

    first, last, count = survey.days.select(
        pl.min("day"), pl.max("day").alias("last"), pl.sum("posts")
    ).row(0)
    if survey.thinning > 1:
        runner.note(f"The corpus statistics are estimated from one feature in {survey.thinning}.")
    runner.require_results("No topic can be studied.")
    study.summarise()
    runner.add("corpus", survey.statistics())
    return runner.outcome(
        "longitudinal",
        posts=f"{reader.name}: {count:,}, from {first} to {last}",
        encoder=opened.name if opened else "none",
    )


@dataclass
class _Study:
    """Fills the runner's tables, topic by topic."""

    runner: Runner
    models: Sequence[str]
    learners: Sequence[Learner]
    encoder: Encoder | None
    most_positives: int
    samples: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def split(self, topic: Topic, hashtags: pl.DataFrame, survey: Survey) -> Split | None:
        uses = hashtag_uses(hashtags.filter(topic=topic.name)["hashtag"].to_list(), survey)
        try:
            split = choose_split(topic, uses, survey)
            period = split.period_of(pl.col("first_use"))
        except RefusedTopicError as refusal:
            self.runner.note(str(refusal))
            split, period = None, pl.lit("refused")
        period = pl.when(pl.col("posts") > 0).then(period).otherwise(pl.lit("unused"))
        self.runner.add("hashtags", uses.with_columns(split=period), topic=topic.name)
        return split

    def run(self, split: Split, kept: pl.DataFrame, graph: Graph) -> None:
        topic = split.topic
        try:
            samples = sampled(split, kept, self.most_positives)
        except RefusedTopicError as refusal:
            self.runner.note(str(refusal))
            return
        search = ModelSearch(
            topic,
            samples,
            graph.snapshot,
            language=self.runner.language,
            encoder=self.encoder,
            seed=self.runner.seed,
        )
        entries = list(search.entries(self.models, self.learners))
        if blind := [entry.model for entry in entries if entry.setting == NO_FEATURES]:
            self.runner.note(
                f"No two training posts of {topic} share a feature of {listed(blind)}, "
                "which therefore ranks by chance."
            )
        self._score(entries, samples[TEST], split, graph.columns)
        starts = (samples[TRAIN]["day"][0], split.validation, split.test)
        rows = [
            (name, day, samples[name]["positive"].sum(), len(samples[name]))
            for name, day in zip(SPLITS, starts, strict=True)
        ]
        sizes = pl.DataFrame(rows, ["split", "from", "positives", "posts"], orient="row")
        self.runner.add("splits", sizes, topic=topic)
        for name, table in feature_tables(
            search.paper_selection, search.paper_counts[TRAIN], samples[TRAIN]
        ).items():
            self.runner.add(name, table, topic=topic)

    def summarise(self) -> None:
        results = self.runner.table("results")
        means = [
            {"model": model} | scoring.metric_columns(np.mean(s, axis=0))
            for model, s in self.samples.items()
        ]
        others = results.group_by("model").agg(pl.col("validation_ap", "ap_ablation").mean())
        self.runner.add("summary", pl.DataFrame(means).join(others, "model", maintain_order="left"))
        self.runner.add("difference", scoring.difference_rows(results, self.samples))
        self.runner.add("trend", scoring.trend_rows(self.runner.table("decay")))

    def _score(
        self, entries: list[TunedModel], test: pl.DataFrame, split: Split, about: dict[str, object]
    ) -> None:
        samples, rows = scoring.ranking_samples(entries, test, split.topic, self.runner.seed), []
        for entry in entries:
            self.samples[entry.model].append(samples[entry.model])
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
        results = pl.DataFrame(rows, schema_overrides={"ap_ablation": pl.Float64})
        self.runner.add("results", results, topic=split.topic)
        self.runner.add(
            "decay",
            scoring.step_rows(entries, test, split.topic, split.validation, self.runner.seed),
        )
        best = max(entries, key=lambda entry: entry.validation_ap)
        top = test[np.argsort(-best.scores, kind="stable")[:TOP_POSTS]]
        top = top.select("id", "day", "positive", "text")
        self.runner.add("top_posts", top, topic=split.topic, model=best.model)


def _checked_models(models: Sequence[str] | None, graph: bool) -> list[str]:
    usual = [model for model in MODELS if graph or model not in NEEDING_GRAPH]
    possible = {model.lower(): model for model in (*usual, *LEARNERS)}
    for model in models or []:
        if model.lower() not in possible:
            raise KgtopicError(
                f"The study has no model {model!r}.{suggestion(model, possible.values())} It has "
                f"{listed(usual)}, and every model that `train` has."
            )
    return [name for key, name in possible.items() if key in map(str.lower, models or usual)]

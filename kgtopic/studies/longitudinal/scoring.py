"""Ranking scores and intervals: on all test posts, in steps of 50 days, and between models."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np
import polars as pl

from kgtopic.learners.rankers import RANKERS
from kgtopic.metrics import RESAMPLES, average_precision, interval, precision_at, resamples
from kgtopic.studies.longitudinal.splits import NEGATIVES_FOR_A_POSITIVE
from kgtopic.studies.longitudinal.tuning import TunedModel
from kgtopic.studies.runner import Row

CUTS = (10, 100, 1000)
METRICS = ("ap", *(f"p_at_{k}" for k in CUTS))
STEP_DAYS = 50
MIN_POSTS_PER_STEP = 10
CONTROL = "LR-hidden"


def ranking_samples(
    entries: Sequence[TunedModel],
    test: pl.DataFrame,
    topic: str,
    seed: int,
    rows: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """By model, a (resamples x `METRICS`) matrix: on all test posts, or on a step's `rows`."""
    chosen = np.arange(len(test)) if rows is None else rows
    truth = test["positive"].to_numpy()[chosen]
    # Positives come in bursts. Weighting them to a tenth of each step makes steps comparable.
    balance = NEGATIVES_FOR_A_POSITIVE * truth.sum() / (~truth).sum()
    weights = (
        np.ones(1, np.float32)
        if rows is None
        else np.where(truth, min(1 / balance, 1), min(balance, 1))
    )
    samples: dict[str, list[np.ndarray]] = {entry.model: [] for entry in entries}
    for drawn in resamples(
        len(truth), seed + zlib.crc32(topic.encode()), RESAMPLES if rows is None else 200
    ):
        for entry in entries:
            ranking = entry.scores[chosen], truth, drawn * weights
            samples[entry.model].append(
                np.column_stack(
                    [average_precision(*ranking), *(precision_at(k, *ranking) for k in CUTS)]
                )
            )
    return {model: np.vstack(parts) for model, parts in samples.items()}


def metric_columns(samples: np.ndarray) -> Row:
    """Each metric, followed by the ends of each one's interval."""
    row = dict(zip(METRICS, samples[0].tolist(), strict=True))
    for metric, column in zip(METRICS, samples.T, strict=True):
        row[f"{metric}_low"], row[f"{metric}_high"] = interval(column)
    return row


def step_rows(
    entries: Sequence[TunedModel], test: pl.DataFrame, topic: str, trained_until: date, seed: int
) -> Iterator[Row]:
    """The scores in each step after training that has enough posts of both sides."""
    steps = ((test["day"] - trained_until).dt.total_days() // STEP_DAYS).to_numpy()
    for step in np.unique(steps).tolist():
        rows = np.flatnonzero(steps == step)
        positives = int(test["positive"].gather(rows).sum())
        if min(positives, len(rows) - positives) >= MIN_POSTS_PER_STEP:
            for model, samples in ranking_samples(entries, test, topic, seed, rows).items():
                yield {
                    "topic": topic,
                    "model": model,
                    "days": STEP_DAYS * (step + 1),
                    "positives": positives,
                } | metric_columns(samples)


def trend_rows(steps: pl.DataFrame) -> Iterator[Row]:
    """A least-squares line of AP against days for each model, with a level for each topic."""
    for (model,), own in steps.group_by("model", maintain_order=True) if len(steps) else ():
        x, y = (
            own.select(pl.col("days", "ap") - pl.col("days", "ap").mean().over("topic"))
            .to_numpy()
            .T
        )
        freedom = len(own) - own["topic"].n_unique() - 1
        if freedom > 0:
            slope = x @ y / (x @ x)
            error = np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)) * _student_t(freedom)
            days, ap = own.select(pl.col("days", "ap").mean()).row(0)
            ends = {
                "per_100_days_low": 100 * (slope - error),
                "per_100_days_high": 100 * (slope + error),
            }
            yield {"model": model, "start": ap - slope * days, "per_100_days": 100 * slope} | ends


def difference_rows(
    results: pl.DataFrame, samples: Mapping[str, Sequence[np.ndarray]]
) -> Iterator[Row]:
    """Our model with the best validation MAP, against the paper's with the best test MAP."""
    means = results.group_by("model", maintain_order=True).agg(pl.col("ap", "validation_ap").mean())
    papers = means.filter(pl.col("model").is_in(list(RANKERS))).top_k(1, by="ap")["model"]
    ours = means.filter(~pl.col("model").is_in([*RANKERS, CONTROL])).top_k(1, by="validation_ap")[
        "model"
    ]
    for model in ours:
        for baseline in [name for name in (*papers, CONTROL) if name in samples]:
            own, other = (np.array(samples[name])[:, :, 0] for name in (model, baseline))
            gains, by_topic = (own - other).mean(axis=0), (own - other)[:, 0]
            spread = (
                np.std(by_topic, ddof=1) / len(own) ** 0.5 * _student_t(len(own) - 1)
                if len(own) > 1
                else None
            )
            yield {
                "model": model,
                "baseline": baseline,
                "gain": gains[0],
                "relative_gain": gains[0] / other[:, 0].mean(),
                **dict(zip(("gain_low", "gain_high"), interval(gains), strict=True)),
                "low_over_topics": None if spread is None else gains[0] - spread,
                "high_over_topics": None if spread is None else gains[0] + spread,
            }


def _student_t(freedom: int) -> float:
    """How many standard errors a 95% interval reaches to either side."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))

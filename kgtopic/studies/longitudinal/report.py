"""The report of the longitudinal study."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from kgtopic.studies.figures import Cell, Chart, Section, Table
from kgtopic.studies.grids import Tables, change, grid, groups, lines, listing, with_interval
from kgtopic.studies.longitudinal.scoring import METRICS, STEP_DAYS
from kgtopic.studies.runner import Row

_LABELS = dict(zip(METRICS, ("AP", "P@10", "P@100", "P@1000"), strict=True))


def sections(tables: Tables) -> Iterator[Section]:
    """The sections, most important first."""
    summary = tables["summary"].with_columns(is_best=pl.col("ap") == pl.col("ap").max())
    rows: list[list[Cell | str]] = [
        [
            row["model"],
            with_interval(row, "ap"),
            *(with_interval(row | {"is_best": False}, m) for m in METRICS[1:]),
            f"{row['validation_ap']:.3f}",
        ]
        for row in summary.iter_rows(named=True)
    ]
    yield Section(
        "Summary",
        "Means over topics on the test posts, a tenth of them positive, "
        "with 95% bootstrap intervals. "
        "LR, NB, RankSVM, RF and kNN are the paper's. LR-hidden is LR trained with the labelling "
        "hashtags hidden, as the models below it are. "
        + " ".join(map(_difference, tables["difference"].iter_rows(named=True))),
        [
            Table(
                "Mean over topics",
                ["model", "MAP", *list(_LABELS.values())[1:], "validation MAP"],
                rows,
            )
        ],
    )
    results = tables["results"]
    yield Section(
        "Scores by topic",
        "Each model is tuned by average precision on the topic's validation posts. "
        "Hover over a score for its interval.",
        [
            grid(
                label,
                _with_best(results, metric),
                "topic",
                "model",
                partial(with_interval, name=metric, brief=True),
                is_folded=metric != "ap",
            )
            for metric, label in _LABELS.items()
        ],
    )
    yield Section(
        "Decay",
        f"Average precision in steps of {STEP_DAYS} days after training, "
        "with positives weighted to "
        "a tenth of each step. The trend is a least-squares line with a level for each topic.",
        list(_decay_figures(tables)),
    )
    ablated = summary.drop_nulls("ap_ablation")
    yield Section(
        "Training hashtags in validation",
        "The ablation keeps the posts of training hashtags in validation, as positives, "
        "which rewards settings that memorise those hashtags.",
        [
            Table(
                "Test MAP",
                ["model", "removed", "kept", "gain from removing"],
                [
                    [m, f"{a:.3f}", f"{k:.3f}", change(a - k)]
                    for m, a, k in ablated["model", "ap", "ap_ablation"].iter_rows()
                ],
            )
        ]
        * bool(len(ablated)),
    )
    yield from _data_sections(tables)
    yield Section(
        "Feature analysis",
        "Mutual information with the topic, in nats, on the training posts.",
        list(_feature_figures(tables)),
    )


def _difference(row: Row) -> str:
    over_topics = (
        ""
        if row["low_over_topics"] is None
        else f"; over topics, {row['low_over_topics']:+.3f} to {row['high_over_topics']:+.3f}"
    )
    return (
        f"{row['model']}, chosen on validation, "
        f"differs from {row['baseline']} by {row['gain']:+.3f} MAP, or "
        f"{row['relative_gain']:+.0%} (paired over posts, "
        f"{row['gain_low']:+.3f} to {row['gain_high']:+.3f}{over_topics})."
    )


def _with_best(results: pl.DataFrame, metric: str) -> pl.DataFrame:
    return results.with_columns(is_best=pl.col(metric) == pl.col(metric).max().over("topic"))


def _decay_figures(tables: Tables) -> Iterator[Table | Chart]:
    steps, trend = tables["decay"], tables["trend"]
    if steps.is_empty():
        return
    steps = steps.sort("days", maintain_order=True)
    means = steps.group_by("model", "days", maintain_order=True).agg(
        pl.col(*METRICS).mean(),
        # The topics' posts are drawn apart, so their errors add in squares.
        *(
            (
                pl.mean(m)
                + sign * ((pl.col(f"{m}_{end}") - pl.col(m)) ** 2).sum().sqrt() / pl.len()
            ).alias(f"{m}_{end}")
            for m in METRICS
            for end, sign in (("low", -1), ("high", 1))
        ),
    )
    for metric in METRICS[:3]:
        yield lines(
            f"Mean {_LABELS[metric]} of the topics in each step",
            means,
            "days",
            metric,
            "model",
            _LABELS[metric],
            "days after training",
            bands=True,
        )
    if len(trend):
        fitted = means.join(trend, "model", maintain_order="left").with_columns(
            ap=pl.col("start") + pl.col("per_100_days") * pl.col("days") / 100
        )
        yield lines("Fitted trend", fitted, "days", "ap", "model", "AP", "days after training")
        yield listing(
            "Change in AP",
            trend,
            {
                "model": "",
                "per_100_days": "+.3f",
                "per_100_days_low": "+.3f",
                "per_100_days_high": "+.3f",
            },
        )
    models = means["model"].unique(maintain_order=True).to_list()
    few = steps.filter(pl.col("model").is_in(["LR", "RF", "LR+graph", "durable"]))
    for topic, part in groups(few, "topic"):
        chart = lines(topic, part, "days", "ap", "model", "AP", "days after training", bands=True)
        yield replace(chart, colour_order=models)


def _data_sections(tables: Tables) -> Iterator[Section]:
    sizes = grid(
        "Positives of all posts, and first day",
        tables["splits"],
        "topic",
        "split",
        lambda r: f"{r['positives']:,} of {r['posts']:,}, {r['from']}",
    )
    hashtags = [
        Table(
            f"Hashtags of {topic}",
            ["split", "hashtags (first use, posts)"],
            [
                [
                    split,
                    ", ".join(
                        f"#{h} ({d or 'never'}, {n:,})"
                        for h, d, n in own["hashtag", "first_use", "posts"].iter_rows()
                    ),
                ]
                for split, own in groups(part, "split")
            ],
            text_columns=2,
            is_folded=True,
        )
        for topic, part in groups(tables["hashtags"], "topic")
    ]
    yield Section(
        "Splits",
        "Two dates split a topic's posts, and its hashtags by their first use.",
        [sizes, *hashtags],
    )
    top = tables["top_posts"].with_columns(
        pl.col("day").cast(pl.String),
        labelled=pl.when("positive").then(pl.lit("✓")).otherwise(pl.lit("")),
    )
    yield Section(
        "Top posts",
        "The test posts that the model best on validation ranks highest, as it saw them. "
        "One without a tick has no hashtag of the topic, and may still be about it.",
        [
            listing(
                f"{topic} ({model})", part, {"labelled": "", "day": "", "text": ""}, is_folded=True
            )
            for (topic, model), part in groups(top, "topic", "model")
        ],
    )


def _feature_figures(tables: Tables) -> Iterator[Table | Chart]:
    formats = {
        "kind": "",
        "features": ",",
        "per_post": ".2f",
        "mean_posts": ",.1f",
        "median_posts": ",.0f",
        "most_posts": ",",
    }
    yield listing("The whole corpus", tables["corpus"], formats)
    information = tables["information"].with_columns(
        heat=pl.col("mean_information") / pl.col("mean_information").max().clip(1e-12)
    )
    yield grid(
        "Mean information, times 10⁶",
        information,
        "topic",
        "kind",
        lambda r: Cell(
            f"{1e6 * r['mean_information']:,.0f}", r["heat"], f"threshold: {r['threshold']} posts"
        ),
    )
    shares = (
        information.group_by("kind")
        .agg(pl.col("^top_.*$").sum() / information["topic"].n_unique())
        .sort("kind")
    )
    yield listing(
        "Each kind's share of the top features",
        shares,
        {"kind": ""} | dict.fromkeys(shares.columns[1:], ".0%"),
    )
    weighted = (pl.col("mean_information") * pl.col("features")).sum() / pl.col("features").sum()
    by_topic = (
        information.group_by("topic")
        .agg(information=weighted)
        .join(tables["results"].group_by("topic").agg(pl.col("ap").mean()), "topic")
    )
    ranks = by_topic.with_columns(
        rank_by_information=pl.col("information").rank("min", descending=True),
        rank_by_AP=pl.col("ap").rank("min", descending=True),
    )
    yield listing(
        "Topics by information and by AP",
        ranks.sort("rank_by_information", "topic"),
        {"topic": "", "rank_by_information": "d", "rank_by_AP": "d"},
    )
    binned = (
        tables["attributes"]
        .group_by("attribute", "kind", "at_least")
        .agg(information=weighted.clip(1e-9).log10())
        .sort("attribute", "at_least", "kind")
    )
    for attribute, part in groups(binned, "attribute"):
        yield lines(
            f"Information against {attribute}",
            part,
            "at_least",
            "information",
            "kind",
            "log₁₀ of the mean",
            f"{attribute}, at least",
        )
    for topic, part in groups(tables["top_features"], "topic"):
        rows = [[kind, ", ".join(own["feature"])] for kind, own in groups(part, "kind")]
        yield Table(
            f"Top features of {topic}", ["kind", "features"], rows, text_columns=2, is_folded=True
        )

"""The report of a comparison on all posts."""

from collections.abc import Iterator

import polars as pl

from kgtopic.studies import dumps, topic_graphs
from kgtopic.studies.figures import Section
from kgtopic.studies.grids import (
    Tables,
    change,
    coverage_section,
    grid,
    groups,
    lines,
    main_rows,
    with_interval,
)


def sections(tables: Tables) -> Iterator[Section]:
    """The sections, most important first."""
    transfer = pl.format("{} → {}", "train", "test").alias("transfer")
    later = main_rows(tables["summary"])
    same = later.drop_nulls("same_epoch_f1").unique(["model", "train"], maintain_order=True)
    same = same.with_columns(
        test="train", **{end: f"same_epoch_{end}" for end in ("f1", "f1_low", "f1_high")}
    )
    summary = pl.concat([same, later], how="vertical_relaxed").with_columns(
        transfer, is_best=pl.col("f1") == pl.col("f1").max().over("train", "test")
    )
    first = summary["model"][0]
    yield Section(
        "Summary",
        "Macro-F1 on all posts of the test epoch, with a 95% bootstrap interval. The best is bold. "
        "Where both epochs are the same, the posts were held out from training.",
        [grid("Macro-F1", summary, "model", "transfer", lambda row: with_interval(row, "f1"))],
    )
    yield dumps.section(tables["summary"], "Macro-F1")
    yield topic_graphs.section(tables)
    fixed = summary.filter(pl.col("train") == summary["train"][0])
    rolling = later.unique(["model", "test"], keep="last", maintain_order=True)
    charts = [
        lines(
            f"Trained once, on {summary['train'][0]}",
            fixed,
            "test",
            "f1",
            "model",
            "macro-F1",
            bands=True,
        )
    ]
    if len(rolling) < len(later):
        charts.append(
            lines(
                "Retrained on the epoch before",
                rolling,
                "test",
                "f1",
                "model",
                "macro-F1",
                bands=True,
            )
        )
    if fixed["test"].n_unique() > 1:
        yield Section("Decay curves", "How each model fares as its training epoch recedes.", charts)

    results = main_rows(tables["results"]).with_columns(transfer)
    baseline = "tfidf" if "tfidf" in results["model"] else results["model"][-1]
    gains = results.with_columns(
        gain=pl.col("f1")
        - pl.col("f1").filter(pl.col("model") == baseline).first().over("topic", "transfer")
    )
    if baseline != first:
        own = gains.filter(pl.col("model") == first)
        yield Section(
            "Gain by topic",
            f"The F1 of {first} less that of {baseline}. Blue is a gain, and orange a loss.",
            [
                grid(
                    f"{first} against {baseline}",
                    own,
                    "topic",
                    "transfer",
                    lambda row: change(row["gain"]),
                )
            ],
        )
    yield coverage_section(tables)
    results = results.with_columns(
        is_best=pl.col("f1") == pl.col("f1").max().over("topic", "transfer")
    )
    yield Section(
        "All scores",
        "F1 for each topic, with a 95% interval. Precision, "
        "recall and average precision are in results.csv.",
        [
            grid(name, part, "topic", "model", lambda row: with_interval(row, "f1"), is_folded=True)
            for name, part in groups(results, "transfer")
        ],
    )

"""The report of the paper protocol."""

from collections.abc import Iterator

import polars as pl

from kgtopic.sources.iris import short
from kgtopic.studies import dumps, topic_graphs
from kgtopic.studies.figures import Cell, Section, Table
from kgtopic.studies.grids import (
    Tables,
    change,
    coverage_section,
    grid,
    groups,
    lines,
    listing,
    main_rows,
)
from kgtopic.studies.runner import Row

SIGNIFICANT = 0.01
_IS_LATER = pl.col("train") != pl.col("test")


def sections(tables: Tables) -> Iterator[Section]:
    """The sections, most important first."""
    is_sff, view = pl.col("model").str.ends_with("_SFF"), pl.col("model").str.extract("^[^_]*", 0)
    results = main_rows(tables["results"]).with_columns(
        gain=pl.col("f1")
        - pl.col("f1").filter(pl.col("model") == "BoW").first().over("topic", "train", "test"),
        over_sff=pl.col("f1")
        - pl.col("f1").filter(is_sff).first().over("topic", "train", "test", view),
        transfer=pl.format("{} → {}", "train", "test"),
    )
    yield Section(
        "Summary",
        "F1, as the mean over topics. Same epoch is 10-fold cross-validation; across epochs, each "
        "fold's model is tested on the later posts. The change is the second less the first, so a "
        "model that decays has one below 0. The gains are over BoW, words alone, and over the "
        "same view's SFF model, each on the same topics.",
        [_summary(results)],
    )
    yield dumps.section(tables["results"], "Mean F1")
    yield topic_graphs.section(tables)
    drawn = _few_models(results)
    yield Section(
        "Decay curves",
        "F1 from the training epoch on"
        f"{', for BoW and the SFF models alone' if len(drawn) < len(results) else ''}. "
        "Hover over a point for its value.",
        [
            lines(f"{topic}, trained on {train}", part, "test", "f1", "model", "F1", bands=True)
            for (topic, train), part in groups(drawn, "topic", "train")
        ],
    )
    later = results.filter(_IS_LATER).with_columns(case=pl.format("{}\n{}", "topic", "transfer"))
    heat_maps = [
        grid(caption, rows, "model", "case", lambda row, name=name: change(row[name]))  # type: ignore[misc]
        for caption, name in (
            ("Gain in F1 over BoW", "gain"),
            ("Change in F1 since the training epoch", "decay"),
        )
        if len(
            rows := later.drop_nulls(name).filter((pl.col("model") != "BoW") | (name == "decay"))
        )
    ]
    yield Section("Gain and change", "Blue is better, and orange worse.", heat_maps)
    yield coverage_section(tables)
    yield Section(
        "All scores",
        f"Precision, recall and F1. * marks a precision that differs from that of the view's SFF "
        f"model, and † an F1 that differs from BoW's, at p < {SIGNIFICANT} in a paired bootstrap "
        "over the test posts.",
        [
            grid(topic, part, "model", "transfer", _scores, is_folded=True)
            for topic, part in groups(results, "topic")
        ],
    )
    formats = {
        "train": "",
        "epoch": "",
        "view": "",
        "features": ",",
        "per_post": ".1f",
        "unseen": ".1%",
    }
    yield Section(
        "Feature statistics",
        "The distinct features in each sample, and the share of their uses that the training "
        "sample never saw. Views whose features stay seen can last.",
        [
            listing(topic, part, formats, is_folded=True)
            for topic, part in groups(tables["features"], "topic")
        ],
    )
    yield Section(
        "Top features",
        "What the topic's training posts have most, "
        "by frequency (SFF) and weighted by the topic graph (SFG).",
        [
            _top_features(f"{topic}, {train}", part)
            for (topic, train), part in groups(tables["top_features"], "topic", "train")
        ],
    )


def _summary(results: pl.DataFrame) -> Table:
    means = results.group_by("model", maintain_order=True).agg(
        same=pl.col("f1").filter(~_IS_LATER).mean(),
        later=pl.col("f1").filter(_IS_LATER).mean(),
        decay=pl.col("decay").mean(),
        gain=pl.col("gain").filter(_IS_LATER).mean(),
        over_sff=pl.col("over_sff").filter(_IS_LATER).mean(),
        topics=pl.col("topic").n_unique(),
        small=pl.col("topic").filter("small_graph").unique(maintain_order=True),
    )
    has_small = results["small_graph"].any()
    rows: list[list[Cell | str]] = [
        [
            model,
            f"{same:.3f}",
            Cell("" if later is None else f"{later:.3f}", is_best=later == means["later"].max()),
            change(decay),
            change(None if model == "BoW" else gain),
            change(None if model.endswith("_SFF") else over_sff),
            str(topics),
            *([", ".join(small)] if has_small else []),
        ]
        for model, same, later, decay, gain, over_sff, topics, small in means.iter_rows()
    ]
    header = [
        "model",
        "same epoch",
        "later epochs",
        "change",
        "gain over BoW",
        "over SFF",
        "topics",
    ]
    return Table("Mean F1", header + ["graph too small"] * has_small, rows)


def _few_models(results: pl.DataFrame) -> pl.DataFrame:
    return (
        results
        if results["model"].n_unique() <= 8
        else results.filter(pl.col("model").str.contains("BoW|SFF"))
    )


def _scores(row: Row) -> Cell:
    def mark(column: str, sign: str) -> str:
        return sign if row[column] is not None and row[column] < SIGNIFICANT else "\u2007"

    text = (
        f"{row['precision']:.3f}{mark('p_precision_vs_sff', '*')} {row['recall']:.3f}\u2007 "
        f"{row['f1']:.3f}{mark('p_f1_vs_bow', '†')}{' (small graph)' * row['small_graph']}"
    )
    return Cell(text, remark=f"95% interval of F1: {row['f1_low']:.3f} to {row['f1_high']:.3f}")


def _top_features(caption: str, features: pl.DataFrame) -> Table:
    rows = [
        [view, weighting, ", ".join(map(short, part["feature"]))]
        for (view, weighting), part in groups(features, "view", "weighting")
    ]
    return Table(caption, ["view", "weighting", "features"], rows, text_columns=3, is_folded=True)

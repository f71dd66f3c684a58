"""The report's section on what a stale, a fitting and a refreshed graph each give."""

import polars as pl

from kgtopic.studies.figures import Cell, Section
from kgtopic.studies.grids import grid, groups, lines, main_rows
from kgtopic.studies.runner import FITTING, LATER, REFRESHED, STALE


def section(scores: pl.DataFrame, measure: str) -> Section:
    """From rows with the `f1` of a model, perhaps for each topic. One graph gives no section."""
    if len(main_rows(scores)) == len(scores):
        return Section("Dumps compared", "")
    role, transfer = pl.col("graph"), ("model", "train", "test")
    is_shown = (pl.col("train") != pl.col("test")) | (pl.col("test").n_unique().over("train") == 1)
    dump = pl.when(role == REFRESHED).then(role).otherwise(pl.format("{} ({})", role, "snapshot"))
    means = (
        scores.filter(is_shown)
        .sort(role.cast(pl.Enum([STALE, FITTING, LATER, REFRESHED])), maintain_order=True)
        .group_by(*transfer, dump=dump, maintain_order=True)
        .agg(pl.col("f1").mean(), pl.col("test_snapshot").first())
        .with_columns(
            model_and_epochs=pl.format("{}, {} → {}", *transfer),
            is_best=pl.col("f1") == pl.col("f1").max().over(transfer),
            is_compared=pl.len().over(transfer) > 1,
        )
    )
    table = grid(
        f"{measure} by dump",
        means,
        "model_and_epochs",
        "dump",
        lambda row: Cell(
            f"{row['f1']:.3f}",
            remark=f"tested with {row['test_snapshot']}",
            is_best=row["is_best"] and row["is_compared"],
        ),
    )
    # The mean of each dump is over the same models: those that every dump has.
    dumps = pl.col("dump").n_unique()
    shared = means.filter(dumps.over("model", "train") == dumps.over("train"))
    baselines = means.filter(~pl.col("is_compared")).filter(
        pl.col("model") == pl.col("model").first()
    )
    curves = pl.concat([baselines.with_columns(dump="model"), shared])
    curves = curves.group_by("dump", "train", "test", maintain_order=True).agg(pl.col("f1").mean())
    charts = [
        lines(f"Trained on {train}", part, "test", "f1", "dump", measure)
        for train, part in groups(curves, "train")
    ]
    return Section(
        "Dumps compared",
        "The fitting dump is the newest that is no later than the training posts. A stale one is "
        "older, and a later one knows what training could not. Refreshed is the fitting dump's "
        "models, not retrained, with each test epoch linked to the snapshot of its own date. "
        "The lines are means over the models that read the graph; the others are run once. The "
        "rest of this report is of the fitting dump.",
        [table, *charts],
        is_printed=True,
    )

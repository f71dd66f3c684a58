"""From long tables of results to the grids and lines of a report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from kgtopic.studies.figures import Cell, Chart, Figure, Section, Series, Table
from kgtopic.studies.runner import Row

Tables = Mapping[str, pl.DataFrame]


def groups(table: pl.DataFrame, *by: str) -> Iterator[tuple[Any, pl.DataFrame]]:
    """The parts of a table, in order of first appearance, each with its one key or its keys."""
    if not table.is_empty():
        for keys, part in table.group_by(by, maintain_order=True):
            yield keys[0] if len(by) == 1 else keys, part


def main_rows(table: pl.DataFrame) -> pl.DataFrame:
    """The rows of each training epoch's main graph, which come first, where dumps are compared."""
    if "graph" not in table:
        return table
    return table.filter(
        pl.col(name) == pl.col(name).first().over("train") for name in ("snapshot", "graph")
    )


def grid(
    caption: str,
    table: pl.DataFrame,
    rows: str,
    columns: str,
    cell: Callable[[Row], Cell | str],
    **options: Any,
) -> Table:
    """A table with a row for each value of `rows`, and a column for each value of `columns`."""
    cells = {(row[rows], row[columns]): cell(row) for row in table.iter_rows(named=True)}
    down, across = (table[name].unique(maintain_order=True).to_list() for name in (rows, columns))
    body = [[str(name), *(cells.get((name, column), "") for column in across)] for name in down]
    return Table(caption, [rows.replace("_", " "), *map(str, across)], body, **options)


def listing(caption: str, table: pl.DataFrame, formats: Mapping[str, str], **options: Any) -> Table:
    """Some columns of a table, each in its format. Text, whose format is empty, comes first."""
    body = [
        ["" if row[name] is None else format(row[name], spec) for name, spec in formats.items()]
        for row in table.iter_rows(named=True)
    ]
    text_columns = sum(not spec for spec in formats.values())
    return Table(
        caption, [name.replace("_", " ") for name in formats], body, text_columns, **options
    )


def lines(
    caption: str,
    table: pl.DataFrame,
    x: str,
    y: str,
    by: str,
    y_label: str,
    x_label: str = "",
    bands: bool = False,
) -> Chart:
    """A line for each value of `by`; with `bands`, inside the columns `<y>_low` and `<y>_high`."""
    steps = table[x].unique(maintain_order=True).to_list()
    series = []
    for name, part in groups(table, by):
        rows: Sequence[Row | None] = list(
            map({r[x]: r for r in part.iter_rows(named=True)}.get, steps)
        )
        edges = [(row[f"{y}_low"], row[f"{y}_high"]) if row and bands else None for row in rows]
        series.append(Series(str(name), [row[y] if row else None for row in rows], edges))
    return Chart(caption, list(map(str, steps)), series, y_label, x_label)


def change(value: float | None, full_heat: float = 0.2) -> Cell:
    """A gain or a loss, coloured by its size."""
    return Cell("") if value is None else Cell(f"{value:+.3f}", value / full_heat)


def with_interval(row: Row, name: str, *, brief: bool = False) -> Cell:
    """A score and its 95% interval, which `brief` makes a remark; in bold if the row `is_best`."""
    score, ends = f"{row[name]:.3f}", f"{row[f'{name}_low']:.2f}–{row[f'{name}_high']:.2f}"
    text = score if brief else f"{score} ({ends})"
    text += " (small graph)" * bool(row.get("small_graph"))
    return Cell(text, remark=ends * brief, is_best=bool(row.get("is_best")))


def coverage_section(tables: Tables) -> Section:
    """Link coverage by epoch."""
    figures: list[Figure] = []
    for (train, snapshot), part in groups(tables["coverage"], "train", "snapshot"):
        series = [
            Series("posts with an entity", part["linked"].to_list()),
            Series("links to entities new since training", part["new_entities"].to_list()),
        ]
        figures.append(
            Chart(
                f"Trained on {train}, snapshot {snapshot}", part["epoch"].to_list(), series, "share"
            )
        )
    if figures:
        formats = {
            "train": "",
            "snapshot": "",
            "epoch": "",
            "posts": ",",
            "linked": ".1%",
            "entities_per_post": ".2f",
            "new_entities": ".1%",
        }
        figures.append(listing("Coverage", tables["coverage"], formats))
    return Section(
        "Link coverage",
        "Every epoch is linked to the training epoch's snapshot. If fewer posts get an entity as "
        "time passes, the snapshot is going stale.",
        figures,
    )

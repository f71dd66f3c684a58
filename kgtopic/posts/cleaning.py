"""From a file's cells to posts: ids, texts and dates, with every fault noted."""

from collections.abc import Collection, Iterator

import polars as pl

from kgtopic.posts.batches import batches_of
from kgtopic.posts.dates import DayMonthOrder, dates_from_ids, parse_dates
from kgtopic.posts.notes import Notes

LONGEST_POST = 100_000


def cleaned(
    batches: Iterator[pl.DataFrame],
    name: str,
    fields: Collection[str],
    date_order: str | None,
    notes: Notes,
) -> Iterator[pl.DataFrame]:
    """Batches with all of `fields`, and `usable`. A row that is not usable has an empty text."""
    order = DayMonthOrder(date_order, name)
    waiting = []
    for batch in batches:
        waiting.append(batch)
        # A later date may yet show whether the day or the month comes first.
        if "date" not in batch or order.study(batch["date"], batch["line"]):
            for cells in filter(len, waiting):
                yield from batches_of(_clean(cells, name, fields, order.order, notes))
            waiting = []
    if waiting:
        raise order.ambiguity()


def _clean(
    batch: pl.DataFrame, name: str, fields: Collection[str], order: str | None, notes: Notes
) -> pl.DataFrame:
    def note(reason: str, rows: pl.Series) -> None:
        notes.add(name, reason, batch["line"].filter(rows.fill_null(False)))

    def is_blank(column: pl.Expr) -> pl.Expr:
        return ~column.str.contains(r"\S").fill_null(False)

    absent = [field for field in (*fields, "problem") if field not in batch]
    batch = batch.with_columns(pl.lit(None, pl.String).alias(field) for field in absent)
    problem = pl.coalesce(
        "problem",
        pl.when(is_blank(pl.col("text"))).then(pl.lit("no text")),
        pl.when(pl.col("text").str.len_chars() > LONGEST_POST).then(
            pl.lit(f"the post is past the limit of {LONGEST_POST:,} characters")
        ),
    )
    others = pl.col(field for field in fields if field not in ("text", "labels", "links", "media"))
    batch = batch.with_columns(
        others.str.strip_chars().replace("", None), problem=problem, usable=problem.is_null()
    ).with_columns(text=pl.when("usable").then("text").otherwise(pl.lit("")))
    # pandas writes whole numbers as `12.0` in a column that has a gap.
    batch = batch.with_columns(pl.col("id").str.replace(r"^(\d{1,15})\.0$", "${1}"))
    for reason in batch["problem"].drop_nulls().unique(maintain_order=True):
        note(f"cannot be used: {reason}", batch["problem"] == reason)
    note(
        "the id is damaged: a spreadsheet has rounded it to a number like 1.3449E+18",
        batch["id"].str.contains(r"^\d(?:[.,]\d+)?[eE]\+\d\d$"),
    )
    if "date" in fields:
        dates = parse_dates(batch["date"], order)
        note("the date cannot be read", dates.is_null() & batch["date"].is_not_null())
        from_ids = pl.when(pl.col("date").is_null()).then(dates_from_ids(batch["id"]))
        batch = batch.with_columns(date=pl.coalesce(dates, from_ids))
    if "followers" in fields:
        batch = batch.with_columns(pl.col("followers").cast(pl.Int64, strict=False))
    return batch.select(*fields, "usable", "line")

"""From a file's cells to posts: ids, texts and dates, with every fault noted."""

from collections.abc import Callable, Collection, Iterator

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts.batches import batches_of
from kgtopic.posts.cells import ITEM_MARK, without_markup
from kgtopic.posts.conventions import IS_TWEET, applied
from kgtopic.posts.dates import DateOrder, dates_from_ids, parse_dates
from kgtopic.posts.notes import Notes

LONGEST_POST = 100_000
# An object, or a list of them or of strings, as JSON or Python writes it.
_STRUCTURE = r"""^(?:\x1f|\s*\{\s*["'][^"']*["']\s*:|\s*\[\s*(?:\{|["'][^"']*["']\s*[,\]]))"""
# Quotes keep a spreadsheet from rounding an id, and so does rtweet's `x`. pandas writes whole
# numbers as `12.0` in a column that has a gap.
_DRESSED_ID = r"""^(?:=?["'`]+(\d+)["'`]*|x(\d{10,})|(\d{1,15})\.0)$"""


def cleaned(
    batches: Iterator[tuple[str, pl.DataFrame]],
    fields: Collection[str],
    date_order: str | None,
    notes: Notes,
) -> Iterator[pl.DataFrame]:
    """From batches, each with its file's name, to those with all of `fields`, and `usable`.

    A row that is not usable has an empty text.
    """
    order, waiting, checked = DateOrder(date_order), [], None
    for name, batch in batches:
        if name != checked and len(batch):
            checked = _checked_for_structures(batch["text"], name)
        waiting.append((name, batch))
        # A later date may yet show whether the day or the month comes first.
        dates = batch.get_column("date", default=pl.Series(dtype=pl.String))
        if order.study(dates, batch["line"], name):
            for own_name, cells in waiting:
                if len(cells):
                    yield from batches_of(_clean(cells, own_name, fields, order.order, notes))
            waiting = []
    if waiting:
        raise order.ambiguity()


def _checked_for_structures(texts: pl.Series, name: str) -> str:
    structures = texts.filter(texts.str.contains(_STRUCTURE))
    if 2 * len(structures) > len(texts):
        raise KgtopicError(
            f"{name}: what is read as text is a list or an object, such as "
            f"{structures[0].replace(ITEM_MARK, ' ').strip()[:60]!r}. Read a file of JSON as JSON, "
            "and name the field that holds the text."
        )
    return name


def _clean(
    batch: pl.DataFrame, name: str, fields: Collection[str], order: str | None, notes: Notes
) -> pl.DataFrame:
    def note(reason: str, rows: pl.Series) -> None:
        notes.add(name, reason, batch["line"].filter(rows.fill_null(False)))

    def is_blank(column: pl.Expr) -> pl.Expr:
        return ~column.str.contains(r"\S").fill_null(False)

    if any(column.startswith("+") for column in batch.columns):
        batch = applied(batch)
    if batch["text"].str.starts_with("<p>").any():
        texts = [without_markup(text) if _is_html(text) else text for text in batch["text"]]
        batch = batch.with_columns(text=pl.Series(texts, dtype=pl.String))
    absent = [field for field in (*fields, "problem") if field not in batch]
    batch = batch.with_columns(pl.lit(None, pl.String).alias(field) for field in absent)
    problem = pl.coalesce(
        "problem",
        pl.when(is_blank(pl.col("text"))).then(pl.lit("no text")),
        pl.when(pl.col("text").str.starts_with(ITEM_MARK)).then(pl.lit("the text is a list")),
        pl.when(pl.col("text").str.len_chars() > LONGEST_POST).then(
            pl.lit(f"the post is past the limit of {LONGEST_POST:,} characters")
        ),
    )
    others = pl.col(field for field in fields if field not in ("text", "labels", "links", "media"))
    batch = batch.with_columns(
        others.str.strip_chars().replace("", None), problem=problem, usable=problem.is_null()
    ).with_columns(text=pl.when("usable").then("text").otherwise(pl.lit("")))
    if batch["id"].str.contains(_DRESSED_ID).any():
        batch = batch.with_columns(pl.col("id").str.replace(_DRESSED_ID, "${1}${2}${3}"))
    for reason in batch["problem"].drop_nulls().unique(maintain_order=True):
        note(f"cannot be used: {reason}", batch["problem"] == reason)
    note(
        "the id is damaged: a spreadsheet has rounded it to a number like 1.3449E+18",
        batch["id"].str.contains(r"^\d(?:[.,]\d+)?[eE]\+\d\d$"),
    )
    if "date" in fields:
        batch = batch.with_columns(date=_dates(batch, order, note))
    if "followers" in fields:
        batch = batch.with_columns(pl.col("followers").cast(pl.Int64, strict=False))
    return batch.select(*fields, "usable", "line")


def _is_html(text: str | None) -> bool:
    return text is not None and text.startswith("<p>") and "</p>" in text


def _dates(
    batch: pl.DataFrame, order: str | None, note: Callable[[str, pl.Series], None]
) -> pl.Series:
    """Other platforms' ids look like tweets' and count time otherwise, so it takes evidence."""
    written, from_ids = batch["date"], dates_from_ids(batch["id"])
    # Naming the ids as the dates says that they are tweets'.
    is_id = (
        written.str.replace(_DRESSED_ID, "${1}${2}${3}") == batch["id"]
    ) & from_ids.is_not_null()
    written = written.set(is_id.fill_null(False), None)
    dates, lacks_date = parse_dates(written, order), written.is_null() & from_ids.is_not_null()
    note("the date cannot be read", dates.is_null() & written.is_not_null())
    if lacks_date.any():
        # X shortens every link, whereas elsewhere only a pasted one is at t.co.
        shortened, linked = (
            batch["text"].str.contains(link, literal=True).sum() for link in ("://t.co/", "://")
        )
        are_tweets = is_id.any() or shortened > linked / 2
        marks = batch.get_column(IS_TWEET, default=pl.Series([None] * len(batch)))
        lacks_date &= marks.is_not_null() | bool(are_tweets)
        note("the date is taken from the tweet's id", lacks_date)
    return from_ids.zip_with(lacks_date, dates)

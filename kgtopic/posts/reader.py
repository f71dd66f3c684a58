"""The reader that every command and every Python call gets its posts from."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kgtopic import progress
from kgtopic.arrays import distinct
from kgtopic.errors import KgtopicError, counted, listed
from kgtopic.posts import formats
from kgtopic.posts.cells import BlankLabels, items_of, links_of
from kgtopic.posts.cleaning import cleaned
from kgtopic.posts.dates import DATE_ORDERS, DateOrder
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.fields import FIELDS, checked_columns
from kgtopic.posts.files import PostFile, find_files
from kgtopic.posts.labels import parse_labels
from kgtopic.posts.live import NAME, Pipe, live_batches
from kgtopic.posts.notes import Notes
from kgtopic.posts.request import Request
from kgtopic.posts.tags import hashtags_in, mentions_in
from kgtopic.text.detection import Languages

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

# A path, folder, glob or `-`; a list of paths, texts or dictionaries; a data frame; or a reader.
type _Path = str | os.PathLike[str]
type Posts = _Path | Iterable[Any] | pl.DataFrame | pd.DataFrame | PostReader

# Past this many posts, ids are no longer checked for repeats, so that memory stays flat.
MAX_IDS_COMPARED = 1_000_000
_PARSERS: dict[str, Callable[[str], list[Any]]] = {"links": links_of, "media": items_of}


class PostReader:
    """Streams posts from files, a data frame or a list of texts.

    Every function that takes posts makes one of these; make your own to set its options.

    `columns` maps a field, such as `text`, to the column that holds it: a name, a dotted path, or
    a position such as `#6`. `date_order` is `dmy`, `mdy` or `ymd`. `label_separator` parts the
    labels in a cell (empty: never part them). `format` is `table`, `json` or `lines`. Each is
    worked out from the posts if not given. `encoding` is for text that is not UTF-8 or UTF-16.

    >>> reader = kgtopic.PostReader([{"says": "Rain again"}], columns={"text": "says"})
    >>> kgtopic.read_posts(reader)["text"].tolist()
    ['Rain again']
    """

    def __init__(
        self,
        source: Posts,
        *,
        columns: Mapping[str, str] | None = None,
        date_order: str | None = None,
        label_separator: str | None = None,
        format: str | None = None,
        encoding: str | None = None,
    ) -> None:
        for option, value, allowed in (
            ("date_order", date_order, DATE_ORDERS),
            ("format", format, formats.FORMATS),
        ):
            if value is not None and value not in allowed:
                raise KgtopicError(f"{option} is one of {listed(allowed)}, not {value!r}.")
        try:
            "a".encode(encoding or "utf-8")
        except LookupError as error:
            raise KgtopicError(
                f"{encoding!r} names no encoding, as cp1252 or shift_jis do."
            ) from error
        given: Any = [Path(source)] if isinstance(source, str | os.PathLike) else source
        self._source = given if hasattr(given, "columns") else list(given)
        self._columns = checked_columns(columns or {})
        self._label_separator = label_separator
        self._format, self._encoding = format, encoding
        self.date_order = date_order
        self._pipe: Pipe | None = None
        self._told: set[tuple[str, str]] = set()

    @classmethod
    def of(cls, posts: Posts) -> PostReader:
        """A reader of `posts`, which may be one already."""
        return posts if isinstance(posts, cls) else cls(posts)

    @property
    def is_standard_input(self) -> bool:
        """Whether the posts are `-` alone."""
        return isinstance(self._source, list) and self._source[:2] == [Path("-")]

    @cached_property
    def files(self) -> list[PostFile]:
        """The files that are read; none if the posts are in memory."""
        source = self._source
        if not isinstance(source, list) or not source or not isinstance(source[0], os.PathLike):
            return []
        found = [
            file
            for path in source
            for file in find_files(path, lambda: Path(self._spool.name), self._pipe)
        ]
        return list({(file.path.resolve(), file.member): file for file in found}.values())

    @property
    def name(self) -> str:
        """What to call the posts in a message."""
        if self.is_standard_input:
            return NAME
        return listed((file.name for file in self.files), 3) if self.files else "The input"

    def request(self, fields: Sequence[str]) -> Request:
        """What to ask of a file to get `id`, `text` and `fields`."""
        return Request(
            list(dict.fromkeys(["id", "text", *fields])),
            self._columns,
            self._format,
            self._encoding,
        )

    def batches(self, fields: Sequence[str] = (), doing: str = "Reading") -> Iterator[pl.DataFrame]:
        """Yield `id`, `text`, `usable` and `fields`, with a row for each post, usable or not."""
        notes = Notes()
        unnumbered = self._unnumbered(self.request(fields), notes, doing)
        count = yield from self._numbered(unnumbered, notes)
        if not count and self.files:
            raise KgtopicError(f"{self.name} holds no posts.")

    def live(self, fields: Sequence[str]) -> Iterator[pl.DataFrame] | None:
        """`batches` as the posts come, if they are lines on standard input; it works only once."""
        if not self.is_standard_input or "files" in vars(self):
            return None
        self._pipe, request, notes = Pipe(), self.request(fields), Notes()
        if (cells := live_batches(self._pipe, request)) is None:
            return None

        def batches() -> Iterator[pl.DataFrame]:
            unnumbered = cleaned(((NAME, b) for b in cells), request.fields, self.date_order, notes)
            count = yield from self._numbered(unnumbered, notes)
            if not count:
                raise KgtopicError(f"{NAME} holds no posts.")

        return batches()

    def tell(self, notes: Notes) -> None:
        """Warn of the faults that an earlier pass has not warned of."""
        for told in self._told & notes.counts.keys():
            del notes.counts[told]
        self._told.update(notes.counts)
        notes.log()

    def cells(self, fields: Sequence[str] = ()) -> pl.DataFrame:
        """All posts at once, with `labels` as they are written."""
        batches = list(self.batches(fields))
        if not batches:
            raise KgtopicError("There are no posts.")
        return pl.concat(batches)

    def table(self, fields: Sequence[str] = ()) -> pl.DataFrame:
        """All posts at once, with `labels` as lists."""
        posts = self.cells(fields)
        return self.with_labels(posts) if "labels" in fields else posts

    def with_labels(self, posts: pl.DataFrame, training: Epoch | None = None) -> pl.DataFrame:
        """Make lists of the `labels` of `cells`. Only the posts of `training` decide how."""
        is_training = training.holds(posts["date"]) if training else None
        return posts.with_columns(parse_labels(posts["labels"], self._label_separator, is_training))

    def to_label(self, fields: Sequence[str] = (), *, dated: bool = False) -> pl.DataFrame:
        """The `cells` of the usable posts, of which some have labels; if `dated`, with a date."""
        posts = self.cells(list(dict.fromkeys(["labels", "date", *fields]))).filter("usable")
        if not posts["labels"].str.contains(r"[^\s\x1f\[\]]").any():
            raise self.lacks("label")
        return self.having("date", posts) if dated else posts

    def labelled(self, fields: Sequence[str] = (), *, dated: bool = False) -> pl.DataFrame:
        """The usable posts that have labels and, if `dated`, a date."""
        return self.having("labels", self.with_labels(self.to_label(fields, dated=dated)))

    def having(self, field: str, posts: pl.DataFrame) -> pl.DataFrame:
        """The posts that have a field, as some must. The others are counted in a warning."""
        has_value, word, notes = posts[field].is_not_null(), field.removesuffix("s"), Notes()
        if not has_value.any():
            raise self.lacks(word)
        notes.add(self.name, f"left out: no {word}", posts["line"].filter(~has_value))
        self.tell(notes)
        return posts.filter(has_value)

    def has_labels(self, epoch: Epoch | None = None) -> bool:
        """Whether any post, or any of an epoch, has a label."""
        request = self.request(["labels", "date"] if epoch else ["labels"])
        batches = self._unnumbered(request, Notes(), "Reading")
        inside = (batch.filter(epoch.holds(batch["date"])) if epoch else batch for batch in batches)
        return any(batch["labels"].str.contains(r"\w").any() for batch in inside)

    def last_day(self, epoch: Epoch | None = None) -> date | None:
        """The day of the last post, or of an epoch's last, if any has a date."""
        inside = (b.filter(epoch.holds(b["date"])) if epoch else b for b in self.batches(["date"]))
        return max(filter(None, map(last_day, inside)), default=None)

    @cached_property
    def languages(self) -> Languages:
        """The languages of the first posts."""
        first = next(self._unnumbered(self.request(()), Notes(), "Reading"), None)
        return Languages.of(pl.Series(dtype=pl.String) if first is None else first["text"])

    def settled_date_order(self) -> str | None:
        """What comes first in dates such as `01/02/2020`, for workers that each see only some."""
        order = DateOrder(self.date_order)
        for file in self.files:
            with file.opened() as (stream, _):
                for batch in formats.file_batches(file, stream, self.request(["date"])):
                    dates = batch.get_column("date", default=pl.Series(dtype=pl.String))
                    if order.study(dates, batch["line"], file.name):
                        break
            if order.order:
                break
        return order.order

    def early_day(self) -> date | None:
        """The last day among the first posts of some files, if that can be read."""
        if self.is_standard_input:
            return None
        with suppress(KgtopicError):
            for batch in self._unnumbered(self.request(["date"]), Notes(), "Reading"):
                return last_day(batch)
        return None

    def lacks(self, field: str) -> KgtopicError:
        """The error for posts that all lack a field."""
        found = self.columns_found()
        return KgtopicError(
            f"{self.name}: no post has a {field} that can be read"
            + (f" (columns found: {listed(found, 30)})" if found else "")
            + f". If a column holds it, name that with --column {field}=NAME."
            + " Tweets are dated by their ids if you name the column of those." * (field == "date")
        )

    def columns_found(self, fields: Sequence[str] = ()) -> list[str]:
        """The names of the columns, if the first posts can be read with `fields`."""
        request = self.request(fields)
        next(self._unnumbered(request, Notes(), "Reading"), None)
        return request.header

    @cached_property
    def _spool(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="kgtopic-")

    def _numbered(
        self, batches: Iterator[pl.DataFrame], notes: Notes
    ) -> Generator[pl.DataFrame, None, int]:
        """Yield the batches with ids, warn of their faults, and return how many posts they held."""
        count, ids = 0, [np.zeros(0, np.uint64)]
        for batch in batches:
            if count < MAX_IDS_COMPARED:
                ids.append(batch["id"].drop_nulls().hash().to_numpy())
            yield numbered(batch, count)
            count += batch.height
        repeats = sum(map(len, ids)) - len(distinct(np.concatenate(ids)))
        if repeats and (self.name, "ids") not in self._told:
            self._told.add((self.name, "ids"))
            logger.warning(
                "%s: %s repeat the id of an earlier post.", self.name, counted(repeats, "row")
            )
        self.tell(notes)
        return count

    def _unnumbered(self, request: Request, notes: Notes, doing: str) -> Iterator[pl.DataFrame]:
        return cleaned(self._cells(request, doing), request.fields, self.date_order, notes)

    def _cells(self, request: Request, doing: str) -> Iterator[tuple[str, pl.DataFrame]]:
        """Batches as they are written, each with the name of its file."""
        if not self.files:
            source = self._source
            read = formats.frame_batches if hasattr(source, "columns") else formats.list_batches
            with progress.task(doing, len(source)) as advance:
                for batch in read(source, request):
                    yield self.name, batch
                    advance(batch.height)
            return
        paths = dict.fromkeys(file.path for file in self.files)
        with progress.task(doing, sum(path.stat().st_size for path in paths)) as advance:
            for file in self.files:
                with file.opened() as (stream, position):
                    cells = formats.file_batches(file, stream, request)
                    done = position() if file.member else 0
                    for batch in cells:
                        yield file.name, batch
                        advance(max(position() - done, 0))
                        done = max(position(), done)


def numbered(batch: pl.DataFrame, posts_before: int) -> pl.DataFrame:
    """Give each post without an id its number among the posts, counting from 1."""
    numbers = pl.int_range(pl.len()) + posts_before + 1
    return batch.with_columns(pl.col("id").fill_null(numbers.cast(pl.String)))


def read_posts(source: Posts, **options: Any) -> pd.DataFrame:
    """Read posts into a data frame, with the fields that they have, `hashtags` and `mentions`.

    `options` are those of `PostReader`. Rows that cannot be used are left out, with a warning.

    >>> kgtopic.read_posts("posts.csv").columns.tolist()
    ['id', 'text', 'date', 'labels', 'hashtags', 'mentions']
    """
    reader = PostReader(source, **options) if options else PostReader.of(source)
    cells = reader.cells(FIELDS).filter("usable").drop("usable", "line")
    posts = reader.with_labels(cells)
    posts = posts.select(
        name for name in posts.columns if posts[name].is_not_null().any() or name == "text"
    )
    posts = posts.with_columns(
        hashtags=hashtags_in(pl.col("text")), mentions=mentions_in(pl.col("text"))
    )
    frame = posts.to_pandas()
    for name in posts.columns:
        if name in _PARSERS or posts[name].dtype == pl.List:
            frame[name] = _values(posts[name])
    if "labels" in frame:
        is_list = cells["labels"].str.contains(r"[\x1f\[]").fill_null(False)
        frame["labels"] = [
            BlankLabels() if labels == [] and not written else labels
            for labels, written in zip(frame["labels"], is_list, strict=True)
        ]
    return frame


def post_records(reader: PostReader) -> list[dict[str, Any]]:
    """All posts, usable or not, as dictionaries of their fields."""
    posts = reader.table(FIELDS)
    return [
        dict(zip(FIELDS, row, strict=True))
        for row in zip(*(_values(posts[name]) for name in FIELDS), strict=True)
    ]


def _values(column: pl.Series) -> list[Any]:
    parse = _PARSERS.get(column.name)
    return [parse(cell) if parse and cell is not None else cell for cell in column.to_list()]


def last_day(posts: pl.DataFrame) -> date | None:
    """The day of the last post, if any has a date."""
    return posts.select(pl.col("date").dt.date().max()).item() if "date" in posts else None

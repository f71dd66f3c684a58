"""Telling a file's format, and reading it as batches of cells under the fields' names."""

import codecs
import io
import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts import tables
from kgtopic.posts.batches import BATCH_POSTS, Batcher, batched
from kgtopic.posts.cells import as_cells, column_of
from kgtopic.posts.fields import header_score, match_columns, no_text_column
from kgtopic.posts.files import PostFile, line_chunks
from kgtopic.posts.json_values import OPENING, json_values
from kgtopic.posts.records import Records

logger = logging.getLogger(__name__)

FORMATS = ("table", "json", "lines")
_OPENING_BYTES = 1 << 16
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Request:
    """The fields to read, what the user has said of the layout, and the last header met."""

    fields: Collection[str]
    chosen: Mapping[str, str]
    format: str | None = None
    header: list[str] = field(default_factory=list)

    def positions(self, header: list[str], name: str) -> dict[str, int]:
        """Where each field is among a table's columns."""
        self.header[:] = filter(None, header)
        positions = match_columns(header, self.fields, self.chosen, name)
        if "text" not in positions:
            raise no_text_column(name, header)
        return positions


def opening_of(file: PostFile) -> bytes:
    """The first bytes of a file, unpacked."""
    with file.opened() as (stream, _):
        return stream.read(_OPENING_BYTES)


def file_batches(file: PostFile, stream: IO[bytes], request: Request) -> Iterator[pl.DataFrame]:
    """Batches with the fields found, `line`, and perhaps a `problem`."""
    first_bytes = opening_of(file)
    if first_bytes.startswith(b"PAR1"):
        return parquet_batches(stream, file.name, request)
    if first_bytes.startswith(_WORKBOOKS):
        return _workbook_batches(stream, file.name, request)
    opening = codecs.getincrementaldecoder("utf-8-sig")().decode(first_bytes)
    if "\0" in opening[:4]:
        raise KgtopicError(f"{file.name} is not UTF-8 text. Save it as UTF-8.")
    if not opening.strip():
        return iter(())
    format_ = request.format or format_of(opening, file.suffix, request.chosen)
    if format_ == "json":
        records = Records(request.fields, request.chosen, file.name, request.header)
        return records.batches(json_values(stream, opening, file.name))
    chunks = line_chunks(stream, file.name)
    if format_ == "lines":
        return line_batches(chunks)
    delimiter = tables.delimiter_of(opening, request.chosen) or tables.even_delimiter(opening)
    rows = tables.delimited_rows(chunks, delimiter or ",")
    return _table_batches(*tables.split_header(rows, request.chosen, file.name), file.name, request)


def parquet_batches(
    source: Any, name: str, request: Request, row_groups: range | None = None
) -> Iterator[pl.DataFrame]:
    """The batches of a Parquet file, or of some of its row groups."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        header = parquet.schema_arrow.names
        names = {key: header[at] for key, at in request.positions(header, name).items()}
        skipped = range(row_groups.start if row_groups else 0)
        line = 1 + sum(parquet.metadata.row_group(group).num_rows for group in skipped)
        for batch in parquet.iter_batches(
            BATCH_POSTS, row_groups, list(set(names.values())), False
        ):
            frame = pl.DataFrame(batch)
            yield _numbered(
                {key: as_cells(frame.get_column(name)) for key, name in names.items()}, line
            )
            line += frame.height
    except pa.ArrowException as error:
        raise KgtopicError(f"Cannot read {name} as Parquet: {error}") from error


def frame_batches(frame: Any, request: Request) -> Iterator[pl.DataFrame]:
    """The batches of a pandas or Polars data frame."""
    positions = request.positions(list(map(str, frame.columns)), "The data frame")
    for start in range(0, len(frame), BATCH_POSTS):
        if isinstance(frame, pl.DataFrame):
            rows = frame.slice(start, BATCH_POSTS)
            columns = {key: as_cells(rows.to_series(at)) for key, at in positions.items()}
        else:
            part = frame.iloc[start : start + BATCH_POSTS]
            columns = {key: _pandas_cells(part.iloc[:, at]) for key, at in positions.items()}
        yield _numbered(columns, start + 1)


def _pandas_cells(column: Any) -> pl.Series:
    if column.dtype == object or column.dtype == "category":
        values = column.astype(object).where(column.notna(), None).tolist()
        return as_cells(pl.Series(values, dtype=pl.Object))
    return as_cells(pl.Series(column))


def format_of(opening: str, suffix: str, chosen: Mapping[str, str]) -> str:
    """One of `FORMATS`, from the first lines of a text file and the ending of its name."""
    if OPENING.match(opening) or suffix in ("json", "jsonl", "ndjson", "js"):
        return "json"
    if suffix in ("csv", "tsv", "tab") or chosen.get("text"):
        return "table"
    # Among plain lines, one that happens to read `post` is no header.
    rows = (
        row for d in tables.DELIMITERS for _, row in islice(tables.delimited_rows([opening], d), 10)
    )
    has_header = any(header_score(row, chosen) > 1 for row in rows)
    opens_with_header = header_score(opening.splitlines()[:1], chosen)
    delimiter = tables.even_delimiter(opening)
    is_even = delimiter is not None and f"{delimiter} " not in opening.partition("\n")[0]
    return "table" if has_header or opens_with_header or is_even else "lines"


def line_batches(chunks: Iterator[str], batcher: Batcher = batched) -> Iterator[pl.DataFrame]:
    """The batches of a text with one post on each line."""
    lines = enumerate(chain.from_iterable(io.StringIO(chunk, newline=None) for chunk in chunks), 1)
    filled = ((number, line.rstrip("\n")) for number, line in lines if line.strip())
    for batch in batcher(filled, lambda row: len(row[1])):
        yield pl.DataFrame(batch, schema={"line": pl.Int64, "text": pl.String}, orient="row")


def _workbook_batches(stream: IO[bytes], name: str, request: Request) -> Iterator[pl.DataFrame]:
    errors, read = [], []
    for sheet, rows in tables.sheets(stream, name):
        try:
            header, below = tables.split_header(rows, request.chosen, name)
        except KgtopicError as error:
            errors.append(error)
            continue
        read.append(sheet)
        yield from _table_batches(header, below, name, request)
    if errors and not read:
        raise errors[0]
    if len(read) + len(errors) > 1:
        logger.info("%s: read the sheets that hold posts: %s.", name, ", ".join(read))


def _table_batches(
    header: list[str], rows: Iterator[tables.Row], name: str, request: Request
) -> Iterator[pl.DataFrame]:
    return tables.row_batches(header, rows, request.positions(header, name))


def list_batches(texts: list[Any], request: Request) -> Iterator[pl.DataFrame]:
    """The batches of a list of texts, or of dictionaries."""
    if texts and isinstance(texts[0], dict):
        records = Records(request.fields, request.chosen, "The input", request.header)
        yield from records.batches(enumerate(texts, 1))
        return
    for start in range(0, len(texts), BATCH_POSTS):
        yield _numbered({"text": column_of(texts[start : start + BATCH_POSTS])}, start + 1)


def _numbered(columns: dict[str, pl.Series], first_line: int) -> pl.DataFrame:
    return pl.DataFrame(columns).with_columns(line=pl.int_range(pl.len()) + first_line)

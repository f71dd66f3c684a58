"""Telling a file's format, and reading it as batches of cells under the fields' names."""

import codecs
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts import headers, tables
from kgtopic.posts.batches import BATCH_POSTS, Batcher, batched
from kgtopic.posts.cells import as_cells, cell_of, column_of
from kgtopic.posts.fields import Sample, header_score
from kgtopic.posts.files import PostFile, encoding_of, line_chunks, undecodable
from kgtopic.posts.json_values import OPENING, json_values
from kgtopic.posts.label_shapes import FASTTEXT_LABEL
from kgtopic.posts.records import Records
from kgtopic.posts.request import Request

logger = logging.getLogger(__name__)

FORMATS = ("table", "json", "lines")
_OPENING_BYTES = 1 << 16
_SAMPLED_ROWS = 50
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
    encoding = encoding_of(first_bytes, request.encoding)
    opening = codecs.getincrementaldecoder(encoding)().decode(first_bytes)
    if "\0" in opening[:20]:
        raise undecodable(file.name, encoding)
    if not opening.strip():
        return iter(())
    format_ = request.format or format_of(opening, file.suffix, request.chosen)
    if format_ == "json":
        records = Records(request, file.name, _long_tweets(file))
        return records.batches(json_values(stream, opening, file.name, encoding))
    chunks = line_chunks(stream, file.name, encoding)
    if format_ == "lines":
        return line_batches(chunks)
    rows = tables.delimited_rows(chunks, headers.delimiter_of(opening, request.chosen))
    return table_batches(*headers.split_header(rows, request.chosen, file.name), file.name, request)


def _long_tweets(file: PostFile) -> list[Any]:
    """A Twitter archive cuts long tweets short, and has them whole in a file of their own."""
    notes = (
        file.beside("note-tweet.js") if re.search(r"tweets?(-part\d+)?\.js$", file.name) else None
    )
    if not notes or notes.name == file.name:
        return []
    with notes.opened() as (stream, _):
        opening = opening_of(notes).decode(errors="ignore")
        return [value for _, value in json_values(stream, opening, notes.name, "utf-8-sig")]


def parquet_batches(
    source: Any, name: str, request: Request, row_groups: range | None = None
) -> Iterator[pl.DataFrame]:
    """The batches of a Parquet file, or of some of its row groups."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        header = parquet.schema_arrow.names
        sample = pl.DataFrame(
            next(parquet.iter_batches(_SAMPLED_ROWS), parquet.schema_arrow.empty_table())
        )
        positions = _positions(header, sample.rows(), name, request)
        skipped = range(row_groups.start if row_groups else 0)
        line = 1 + sum(parquet.metadata.row_group(group).num_rows for group in skipped)
        if positions is None:
            batches = parquet.iter_batches(BATCH_POSTS, row_groups, use_threads=False)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            yield from Records(request, name).batches(enumerate(rows, line))
            return
        names = {key: header[at] for key, at in positions.items()}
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
    header, name = list(map(str, frame.columns)), "The data frame"
    positions = _positions(header, list(_rows_of(frame.head(_SAMPLED_ROWS))), name, request)
    if positions is None:
        records = (dict(zip(header, row, strict=True)) for row in _rows_of(frame))
        yield from Records(request, name).batches(enumerate(records, 1))
        return
    for start in range(0, len(frame), BATCH_POSTS):
        if isinstance(frame, pl.DataFrame):
            rows = frame.slice(start, BATCH_POSTS)
            columns = {key: as_cells(rows.to_series(at)) for key, at in positions.items()}
        else:
            part = frame.iloc[start : start + BATCH_POSTS]
            columns = {key: _pandas_cells(part.iloc[:, at]) for key, at in positions.items()}
        yield _numbered(columns, start + 1)


def _rows_of(frame: Any) -> Iterator[Sequence[Any]]:
    if isinstance(frame, pl.DataFrame):
        return frame.iter_rows()
    return frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


def _positions(
    header: list[str], rows: Sequence[Sequence[Any]], name: str, request: Request
) -> dict[str, int] | None:
    """Where the fields are in a typed table; nothing if they lie inside its nested columns."""
    request.header[:] = filter(None, header)
    nested = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, dict | list)}
    if nested and any("." in path and path not in header for path in request.chosen.values()):
        return None
    sample = [list(map(cell_of, row)) for row in rows]
    positions = request.positions(header, name, sample)
    if nested and positions.get("text", min(nested)) in nested:
        return None
    if "text" not in positions:
        raise headers.no_text_column(name, header, sample)
    return positions


def _pandas_cells(column: Any) -> pl.Series:
    if column.dtype == object or column.dtype == "category":
        values = column.astype(object).where(column.notna(), None).tolist()
        return as_cells(pl.Series(values, dtype=pl.Object))
    return as_cells(pl.Series(column))


def format_of(opening: str, suffix: str, chosen: Mapping[str, str]) -> str:
    """One of `FORMATS`, from the first lines of a text file and the ending of its name."""
    if OPENING.match(opening) or suffix in ("json", "jsonl", "ndjson", "js"):
        return "json"
    if re.match(rf"\s*(?:{FASTTEXT_LABEL}[ \t])+", opening):
        return "lines"
    if suffix in ("csv", "tsv", "tab") or chosen.get("text"):
        return "table"
    # Among plain lines, one that happens to read `post` is no header.
    rows = (
        row
        for d in headers.DELIMITERS
        for _, row in islice(tables.delimited_rows([opening], d), 10)
    )
    has_header = any(header_score(row, chosen) > 1 for row in rows)
    opens_with_header = header_score(opening.splitlines()[:1], chosen)
    delimiter = headers.even_delimiter(opening)
    is_even = delimiter is not None and f"{delimiter} " not in opening.partition("\n")[0]
    return "table" if has_header or opens_with_header or is_even else "lines"


def line_batches(chunks: Iterator[str], batcher: Batcher = batched) -> Iterator[pl.DataFrame]:
    """The batches of a text with one post on each line, perhaps with fastText's labels."""
    for batch in batcher(_numbered_lines(chunks), lambda row: len(row[1])):
        posts = pl.DataFrame(batch, schema={"line": pl.Int64, "text": pl.String}, orient="row")
        text = pl.col("text").str.replace_all(tables.BARE_RETURN, "\r", literal=True)
        if posts["text"].str.contains("__label__", literal=True).any():
            labels = pl.col("text").str.extract_all(FASTTEXT_LABEL).list.join(" ")
            posts = posts.with_columns(labels=labels)
            text = text.str.replace_all(rf"{FASTTEXT_LABEL}\s*(?:,\s*)?", "").str.strip_chars()
        yield posts.with_columns(text=text)


def _numbered_lines(chunks: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Blank lines keep their rows, since labels may lie in a parallel file; but not at the end."""
    done = 0
    for number, line in enumerate(chain.from_iterable(tables.lines_in(chunks)), 1):
        if line.strip():
            if number > done + 1:
                yield from ((blank, "") for blank in range(done + 1, number))
            yield (done := number), line.rstrip("\r\n")


def _workbook_batches(stream: IO[bytes], name: str, request: Request) -> Iterator[pl.DataFrame]:
    errors, read = [], []
    for sheet, rows in tables.sheets(stream, name):
        try:
            table = headers.split_header(rows, request.chosen, name)
            batches = table_batches(*table, name, request)
        except KgtopicError as error:
            errors.append(error)
            continue
        read.append(sheet)
        yield from batches
    if errors and not read:
        raise errors[0]
    if len(read) + len(errors) > 1:
        logger.info("%s: read the sheets that hold posts: %s.", name, ", ".join(read))


def table_batches(
    header: list[str],
    sample: Sample,
    rows: Iterator[tables.Row],
    name: str,
    request: Request,
    batcher: Batcher = batched,
) -> Iterator[pl.DataFrame]:
    """The batches of the rows below a header."""
    request.header[:] = filter(None, header)
    positions = request.positions(header, name, sample)
    if "text" not in positions:
        raise headers.no_text_column(name, header, sample)
    return tables.row_batches(header, rows, positions, batcher)


def list_batches(texts: list[Any], request: Request) -> Iterator[pl.DataFrame]:
    """The batches of a list of texts, or of dictionaries."""
    if texts and isinstance(texts[0], dict):
        yield from Records(request, "The input").batches(enumerate(texts, 1))
        return
    for start in range(0, len(texts), BATCH_POSTS):
        yield _numbered({"text": column_of(texts[start : start + BATCH_POSTS])}, start + 1)


def _numbered(columns: dict[str, pl.Series], first_line: int) -> pl.DataFrame:
    return pl.DataFrame(columns).with_columns(line=pl.int_range(pl.len()) + first_line)

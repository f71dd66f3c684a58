"""Reading rows of cells: delimited text and spreadsheets, whose header may follow a title."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts.batches import Batcher, batched
from kgtopic.posts.cells import cell_of, column_of
from kgtopic.posts.fields import header_score, match_columns, no_text_column
from kgtopic.posts.files import LONGEST_LINE

Row = tuple[int, Sequence[Any]]

DELIMITERS = ",\t;|"
ROWS_SEARCHED = 50


def delimiter_of(opening: str, chosen: Mapping[str, str]) -> str | None:
    """The delimiter under which one of the first rows is most like a header, if any is."""
    scores = {
        delimiter: max(
            (header_score(row, chosen) for row in _first_rows(opening, delimiter)), default=0
        )
        for delimiter in DELIMITERS
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else None


def even_delimiter(opening: str) -> str | None:
    """The delimiter that cuts all of the first rows into as many cells, if there is one."""
    for delimiter in DELIMITERS:
        widths = [len(row) for row in _first_rows(opening, delimiter) if row]
        if len(widths) > 1 and len(set(widths)) == 1 and widths[0] > 1:
            return delimiter
    return None


def delimited_rows(chunks: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Each row with the number of its first line. A line with stray quotes is read as it stands."""
    # Under the module's own limit, a very long post of several lines would fall apart into rows.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    lines: list[str] = []
    before = 0
    for chunk in chain(chunks, [None]):
        lines += io.StringIO(chunk, newline="")
        done = 0
        while done < len(lines):
            start = done
            reader = csv.reader(
                map(lines.__getitem__, range(start, len(lines))),
                delimiter=delimiter,
                strict=True,
                skipinitialspace=delimiter != "\t",
            )
            try:
                for row in reader:
                    yield before + done + 1, row
                    done = start + reader.line_num
            except csv.Error as error:
                if chunk is not None and "end of data" in str(error):
                    break
                yield before + done + 1, _with_stray_quotes(lines[done], delimiter)
                done += 1
        before += done
        del lines[:done]


def sheets(stream: IO[bytes], name: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """The rows of each visible sheet of a workbook."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        for about in workbook.sheets_metadata:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if about.visible == SheetVisibleEnum.Visible and sheet.height:
                rows = ([cell_of(value) or "" for value in row] for row in sheet.iter_rows())
                yield about.name, enumerate(rows, 1)
    except CalamineError as error:
        raise KgtopicError(f"Cannot read {name} as a spreadsheet: {error}") from error


def split_header(
    rows: Iterator[Row], chosen: Mapping[str, str], name: str, searched: int = ROWS_SEARCHED
) -> tuple[list[str], Iterator[Row]]:
    """The header, and the rows below it."""
    first = list(islice(rows, searched))
    scores = [header_score(cells, chosen) for _, cells in first]
    if not any(scores):
        widest = max((cells for _, cells in first), key=len, default=[])
        match_columns(widest, ["text"], chosen, name)
        raise no_text_column(name, widest)
    at = scores.index(max(scores))
    return [cell.strip() for cell in first[at][1]], chain(first[at + 1 :], rows)


def row_batches(
    header: list[str], rows: Iterator[Row], positions: Mapping[str, int], batcher: Batcher = batched
) -> Iterator[pl.DataFrame]:
    """The wanted fields of the rows that are neither blank nor the header again."""
    width, text = len(header), positions["text"]
    for batch in batcher(rows, lambda row: len(row[1][text]) if len(row[1]) > text else 0):
        lines, problems, kept = [], [], []
        for line, cells in batch:
            problem = None
            if len(cells) != width or not cells[text].strip() or cells[text] == header[text]:
                filled = [cell.strip() for cell in cells if cell.strip()]
                if filled in ([], ["```"], list(filter(None, header))):
                    continue
                if width == 1:
                    # With one column, a comma can only be part of the text.
                    cells = [", ".join(cells)]
                if "".join(cells[width:]).strip():
                    problem = (
                        f"more cells than the header's {width} (quote text that holds the "
                        "separator)"
                    )
                cells = [*cells, *[""] * width]
            lines.append(line)
            problems.append(problem)
            kept.append(cells)
        columns = {
            field: column_of([cells[at] for cells in kept]) for field, at in positions.items()
        }
        yield pl.DataFrame(
            {**columns, "line": pl.Series(lines, dtype=pl.Int64), "problem": column_of(problems)}
        )


def _first_rows(opening: str, delimiter: str) -> Iterator[Sequence[str]]:
    return (cells for _, cells in islice(delimited_rows([opening], delimiter), ROWS_SEARCHED))


def _with_stray_quotes(line: str, delimiter: str) -> list[str]:
    cells = line.rstrip("\r\n").split(delimiter)
    return [
        cell[1:-1]
        if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1]
        else cell
        for cell in cells
    ]

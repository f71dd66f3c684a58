"""Reading rows of cells: delimited text and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import IO, Any

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts.batches import Batcher, batched
from kgtopic.posts.cells import cell_of, column_of
from kgtopic.posts.files import LONGEST_LINE, too_long

Row = tuple[int, Sequence[Any]]

# Stands for a carriage return inside a line. It is no character, so no text holds it.
BARE_RETURN = "\uffff"


def lines_in(chunks: Iterable[str]) -> Iterator[list[str]]:
    """Runs of lines. Where the first ends in a line feed, a bare carriage return ends none."""
    rest, ends_in_feed = "", None
    for chunk in chunks:
        if ends_in_feed is None:
            ends_in_feed = not re.match(r"[^\r\n]*+\r++(?!\n)", chunk)
        if ends_in_feed and (rest or "\r" in chunk):
            whole, feed, rest = (rest + chunk).rpartition("\n")
            chunk = re.sub(r"\r++(?!\n)", lambda run: BARE_RETURN * len(run[0]), whole + feed)
            if len(rest) > LONGEST_LINE:
                raise too_long("The input")
        yield list(io.StringIO(chunk, newline=""))
    if rest:
        yield [rest.rstrip("\r").replace("\r", BARE_RETURN)]


def delimited_rows(chunks: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Each row with the number of its first line. A line with stray quotes is read as it stands."""
    # Under the module's own limit, a very long post of several lines would fall apart into rows.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    lines: list[str] = []
    before = 0
    for chunk in chain(lines_in(chunks), [None]):
        lines += chunk or []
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
                    end = start + reader.line_num
                    if end > done + 1 and _are_rows(lines[done:end], delimiter, len(row)):
                        raise csv.Error
                    yield before + done + 1, row
                    done = end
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


def row_batches(
    header: list[str], rows: Iterator[Row], positions: Mapping[str, int], batcher: Batcher = batched
) -> Iterator[pl.DataFrame]:
    """The wanted fields of the rows that are neither blank nor the header again."""
    width, text = len(header), positions["text"]
    for batch in batcher(rows, lambda row: len(row[1][text]) if len(row[1]) > text else 0):
        lines, problems, kept, is_padded = [], [], [], None
        for line, cells in batch:
            problem = None
            if len(cells) != width or not cells[text].strip() or cells[text] == header[text]:
                filled = [cell.strip() for cell in cells if cell.strip()]
                if filled in ([], ["```"], list(filter(None, header))):
                    continue
                if width == 1:
                    # With one column, a comma can only be part of the text.
                    cells = [", ".join(cells)]
                if len(cells) > width and is_padded is None:
                    is_padded = _is_padded([row for _, row in batch], width, text)
                if "".join(cells[width:]).strip() or (len(cells) > width and not is_padded):
                    problem = (
                        f"more cells than the header's {width} (quote text that holds the "
                        "separator)"
                    )
                cells = [*cells, *[""] * width]
            if cells[text][:1] == "“" and _closes_later(cells[text:]):
                problem = "the text is in curly quotes, and holds the separator"
            lines.append(line)
            problems.append(problem)
            kept.append(cells)
        columns = {
            field: column_of([cells[at] for cells in kept]) for field, at in positions.items()
        }
        columns["text"] = columns["text"].str.replace_all(BARE_RETURN, "\r", literal=True)
        yield pl.DataFrame(
            {**columns, "line": pl.Series(lines, dtype=pl.Int64), "problem": column_of(problems)}
        )


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether lines that two quotes would join are each a whole row, and the quotes are strays."""
    if width == 1 or any(line.count(delimiter) != width - 1 for line in lines):
        return False
    # Prose has commas too, but puts a space or three digits after them.
    is_prose = re.search(rf"{re.escape(delimiter)}(?: |\d{{3}}\b)", "".join(lines))
    return delimiter == "\t" or (len(lines) * (width - 1) > 2 and not is_prose)


def _is_padded(rows: Sequence[Sequence[str]], width: int, text: int) -> bool:
    """Whether empty cells past the header are padding, and not pushed there by a text's commas."""
    usual = [cells for cells in rows if len(cells) == width and any(cells)]
    is_rare = sum(len(cells) > width for cells in rows) <= len(usual)
    return text == width - 1 or not is_rare or all(cells[-1].strip() for cells in usual)


def _closes_later(cells: Sequence[str]) -> bool:
    text, *others = cells
    return "”" not in text and any(cell.endswith("”") and "“" not in cell for cell in others)


def _with_stray_quotes(line: str, delimiter: str) -> list[str]:
    cells = line.rstrip("\r\n").split(delimiter)
    return [
        cell[1:-1]
        if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1]
        else cell
        for cell in cells
    ]

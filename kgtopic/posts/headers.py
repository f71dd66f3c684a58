"""Finding a table's delimiter and its header, which may follow a title or be missing."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from statistics import mode

from kgtopic.errors import KgtopicError, listed
from kgtopic.posts.fields import KNOWN_NAMES, Sample, header_score, plain, position_in, values_at
from kgtopic.posts.tables import Row, delimited_rows

DELIMITERS = ",\t;|"
ROWS_SEARCHED = 50
_NAME = re.compile(r"[A-Za-z_][\w.-]{0,40}")
# A number, a date, a fastText label or a sentence, which no header has.
_VALUE = re.compile(r"__label__|\d{4}|\d\d?[-/]\d|(?:\S+ ){4}|.{50}")


def delimiter_of(opening: str, chosen: Mapping[str, str]) -> str:
    """The one under which one of the first rows is most like a header; else the likeliest."""
    scores = {
        delimiter: max(
            (header_score(row, chosen) for row in first_rows(opening, delimiter)), default=0
        )
        for delimiter in DELIMITERS
    }
    best = max(scores, key=scores.__getitem__)
    has_tab = "\t" in opening.lstrip().partition("\n")[0]
    return best if scores[best] else "\t" if has_tab else even_delimiter(opening) or ","


def even_delimiter(opening: str) -> str | None:
    """The delimiter that cuts nearly all of the first rows into as many cells, if there is one."""
    for delimiter in DELIMITERS:
        rows = list(filter(None, first_rows(opening, delimiter)))
        if len(rows) > 1 and _even_width(rows) > 1:
            return delimiter
    return None


def first_rows(opening: str, delimiter: str) -> Iterator[Sequence[str]]:
    """The rows that are searched for a header."""
    return (cells for _, cells in islice(delimited_rows([opening], delimiter), ROWS_SEARCHED))


def split_header(
    rows: Iterator[Row], chosen: Mapping[str, str], name: str, searched: int = ROWS_SEARCHED
) -> tuple[list[str], Sample, Iterator[Row]]:
    """The header, or else `#1`, `#2` and so on; some of the rows below it; and all of them."""
    first = list(islice(rows, searched))
    table = [cells for _, cells in first]
    filled = [cells for cells in table if any(cells)]
    scores = [0 if _is_data(cells, table) else header_score(cells, chosen) for cells in table]
    if (text := position_in(chosen.get("text", ""))) is not None:
        # A title above the table does not reach to the text's column.
        top = next((at for at, cells in enumerate(table) if values_at([cells], text)), 0)
        if not (any(scores[top : top + 3]) or _is_header(table[top:], text)):
            return [f"#{at + 1}" for at in range(_usual_width(filled))], filled, chain(first, rows)
        at = scores.index(max(scores)) if any(scores) else top
    elif any(scores):
        at = scores.index(max(scores))
    else:
        at = max(range(len(table)), key=lambda at: sum(map(bool, table[at])), default=0)
        is_alone = at > 0 and all(len(row) != len(table[at]) for row in table[at + 1 :])
        if not filled or is_alone or _has_values(table[at], table):
            raise _no_header(name, filled or [[]])
    header = [cell.strip() for cell in table[at]]
    if _has_row_names(header, table[at + 1 :]):
        header = ["", *header]
    return header, table[at + 1 :], chain(first[at + 1 :], rows)


def no_text_column(where: str, header: Sequence[str], sample: Sample) -> KgtopicError:
    """The error for a table whose text cannot be found."""
    names = listed((repr(name[:40]) for name in header if name), 30)
    unnamed = [at for at, name in enumerate(header) if plain(name) not in KNOWN_NAMES]
    advice = " Add one, or name it with --column text=NAME."
    if (at := _longest(sample, unnamed)) is not None:
        cell = values_at(sample, at)[0][:40]
        option = shlex.quote(f"text={header[at] or f'#{at + 1}'}")
        advice = f" If it is the one with {cell!r}, give --column {option}."
    return KgtopicError(f"{where} has no column with the posts' text. Found: {names}.{advice}")


def _usual_width(rows: Sample) -> int:
    return mode(sorted(map(len, rows))) if rows else 0


def _even_width(rows: Sample) -> int:
    """How many cells nine rows in ten have, but for empty ones beyond them; else 0."""
    width = _usual_width(rows)
    even = sum(len(row) >= width and not any(row[width:]) for row in rows)
    return width if even >= 0.9 * len(rows) else 0


def _has_values(cells: Sequence[str], table: Sample) -> bool:
    """Whether a row has a cell that is no column's name, or that another row has too."""
    others = [row for row in table if row != cells]
    return any(_VALUE.match(cell) or cell in values_at(others, at) for at, cell in enumerate(cells))


def _is_data(cells: Sequence[str | None], table: Sample) -> bool:
    """Whether a row's names, such as `tweet`, are values: others have them, beside a sentence."""
    named = [at for at, cell in enumerate(cells) if plain((cell or "")[:40]) in KNOWN_NAMES]
    alike = [row for row in table if named and all(row[at:][:1] == cells[at:][:1] for at in named)]
    has_sentence = any(_VALUE.match(cell or "") for row in alike for cell in row)
    return has_sentence and any(row != cells for row in alike)


def _has_row_names(header: Sequence[str], rows: Sample) -> bool:
    """Whether each row opens with its number, which has no cell in the header, as R writes it."""
    return (
        bool(rows and header)
        and not re.search("id$|^$", plain(header[0]))
        and all(len(row) == len(header) + 1 and row[-1] and str(row[0]).isdigit() for row in rows)
    )


def _is_header(rows: Sample, text: int) -> bool:
    """Whether the first row has a field's name, or a lone word where the others have texts."""
    top, *others = values_at(rows, text) or [""]
    has_name = any(plain(cell or "") in KNOWN_NAMES for row in rows[:1] for cell in row)
    is_name = bool(_NAME.fullmatch(top)) and not any(map(_NAME.fullmatch, others[:3]))
    return is_name or (has_name and not _VALUE.match(top) and not _is_data(rows[0], rows))


def _no_header(where: str, rows: Sample) -> KgtopicError:
    if not (width := _even_width(rows[: ROWS_SEARCHED - 1])):
        return KgtopicError(
            f"{where} has no header row that names the posts' text. Add one; or, if each line is "
            "a post and nothing else, give --format lines."
        )
    columns = [values_at(rows, at) or [""] for at in range(width)]
    guesses = {"text": _longest(rows, range(width)) or 0}
    for field, pattern in (("id", r"\W?\d{12,}\W?$"), ("date", r"\d{1,4}[-/.]\d\d?[-/.]\d")):
        if fitting := [at for at, cells in enumerate(columns) if re.match(pattern, cells[0])]:
            guesses.setdefault(field, fitting[0])
    others = [at for at in range(width) if at not in guesses.values()]
    repeating = [at for at in others if len(set(columns[at])) < len(columns[at])]
    labels = repeating or [at for at in others if len(others) == 1 and not columns[at][0].isdigit()]
    if len(labels) == 1:
        guesses["label"] = labels[0]
    shown = listed(f"#{at + 1} {cells[0][:30]!r}" for at, cells in enumerate(columns))
    options = " ".join(f"--column {field}=#{at + 1}" for field, at in guesses.items())
    return KgtopicError(
        f"{where} has no header row. Its columns are {shown}. "
        f"Name them by position, as in {options}"
    )


def _longest(sample: Sample, columns: Iterable[int]) -> int | None:
    """The column with the most letters and spaces, of those with words and no structure."""

    def size(at: int) -> int:
        texts = (cell for cell in values_at(sample, at) if not cell.startswith(("{", "[", "http")))
        return sum(len(re.findall(r"[^\W\d]", cell)) + 5 * cell.count(" ") for cell in texts)

    return max(filter(size, columns), key=size, default=None)

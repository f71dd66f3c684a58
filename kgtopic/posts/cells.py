"""Cells: every value that is read becomes text, and a list becomes text that splits again."""

import ast
import html
import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

# Opens a cell that was a list, and parts its items.
ITEM_MARK = "\x1f"
LARGEST_EXACT_FLOAT = 2**53
# The cell of a `BlankLabels`. It is white space, and no file is likely to hold it.
BLANK = "\u2007"


class BlankLabels(list[str]):
    """The labels that `read_posts` gives an empty cell, so that it can be told from a true `[]`."""


def cell_of(value: Any) -> str | None:
    """A value from JSON, a spreadsheet or a data frame, as text."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        if math.isnan(value):
            return None
        is_whole = value.is_integer() and abs(value) < LARGEST_EXACT_FLOAT
        return str(int(value)) if is_whole else str(value)
    if isinstance(value, BlankLabels) and not value:
        return BLANK
    if isinstance(value, list | tuple | set | np.ndarray):
        return ITEM_MARK + ITEM_MARK.join(filter(None, map(cell_of, value)))
    if isinstance(value, Mapping):
        return json.dumps(value, default=str)
    return str(value)


def column_of(values: Sequence[Any]) -> pl.Series:
    """Values as a column of cells."""
    try:
        return pl.Series(values, dtype=pl.String)
    except TypeError, UnicodeError, pl.exceptions.PolarsError:
        cells = map(cell_of, values)
        # JSON may hold half of a surrogate pair, which no Unicode text can.
        whole = [cell and re.sub("[\ud800-\udfff]", "\ufffd", cell) for cell in cells]
        return pl.Series(whole, dtype=pl.String)


def as_cells(column: pl.Series) -> pl.Series:
    """A typed column as a column of cells."""
    if column.dtype.is_temporal():
        return column.dt.to_string("iso:strict")
    if column.dtype.is_nested() or column.dtype.is_float() or column.dtype == pl.Object:
        return column_of(list(map(cell_of, column.to_list())))
    return column.cast(pl.String)


def without_markup(markup: str | None) -> str:
    """The text that some HTML shows."""
    with_breaks = re.sub(
        r"<br\s*/?>|</(?:p|li|h\d|blockquote|pre|div)>|(?<!>)<[uo]l>", "\n", markup or ""
    )
    return html.unescape(re.sub(r"<[^<>]*>", "", with_breaks)).strip()


def listed_items(cell: str) -> list[str] | None:
    """The items of a cell that holds a list, also as JSON or Python prints one; else None."""
    text = cell.strip(" ")
    if text.startswith("[") and text.endswith("]"):
        # NumPy prints no commas between items, and Python would join its strings.
        gap = r"""(?<=['"])\s+(?=['"])""" if re.search("['\"]", text) else r"(?<=\d)\s+(?=\d)"
        with_commas = re.sub(gap, ", ", text)
        for parse, source in ((json.loads, text), (ast.literal_eval, with_commas)):
            with suppress(ValueError, SyntaxError, RecursionError, TypeError, MemoryError):
                return listed_items(cell_of(parse(source)) or "")
    if text.startswith(ITEM_MARK):
        return [item.strip() for item in text.split(ITEM_MARK) if item.strip()]
    return None


def items_of(cell: str | None) -> list[str]:
    """The items of a list, or of a cell that parts them with `;` or `|`."""
    items = listed_items(cell or "")
    if items is None:
        return [item.strip() for item in re.split("[;|]", cell or "") if item.strip()]
    return items


def links_of(cell: str) -> list[dict[str, Any]]:
    """The links that a post brings: each an entity's name, or a record with an `entity`."""
    links = []
    for item in items_of(cell):
        link = {"entity": item}
        if item.startswith("{"):
            with suppress(ValueError):
                link = json.loads(item)
        links.append(link)
    return links

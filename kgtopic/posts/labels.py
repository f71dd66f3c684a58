"""Turning label cells into lists of labels, which takes the whole column to decide."""

import logging
import re
import unicodedata
from collections import Counter
from itertools import pairwise

import polars as pl

from kgtopic.posts.cells import listed_items

logger = logging.getLogger(__name__)

# What spreadsheets and pandas write for an empty cell; and what R, Python and SQL write for one,
# which could also be a topic's name.
_EMPTY = ["#N/A", "<NA>"]
_PERHAPS_EMPTY = {"NA", "NaN", "nan", "NULL", "null"}


def label_key(label: str) -> str:
    """Labels that differ only in case, spaces, Unicode form or a closing `.` or `.0` are one."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return re.sub(r"^(\d+)\.0$", r"\1", plain).removesuffix(".")


def parse_labels(cells: pl.Series, separator: str | None = None) -> pl.Series:
    """Each cell's labels, in their commonest spelling.

    An empty cell is null, an unlabelled post, unless some post has several labels: then it is
    an empty list, a post of no topic. Where cells hold lists, only an empty list means that.
    """
    cells = cells.replace(_EMPTY, "")
    counts = Counter(cells.drop_nulls().to_list())
    for cell in sorted(_PERHAPS_EMPTY & counts.keys()):
        logger.warning("Read %r as a label. If it means no label, empty those cells.", cell)
    lists = {cell: listed_items(cell) for cell in counts}
    labels = _split([cell for cell, items in lists.items() if items is None], separator)
    labels |= {cell: items for cell, items in lists.items() if items is not None}

    spellings: Counter[str] = Counter()
    for cell, count in counts.items():
        spellings.update(dict.fromkeys(labels[cell], count))
    ranked = sorted(spellings, key=lambda label: (-spellings[label], label), reverse=True)
    usual = {label_key(label): " ".join(label.split()) for label in ranked}
    final = {
        cell: list(dict.fromkeys(usual[label_key(label)] for label in items))
        for cell, items in labels.items()
    }
    has_several = any(len(items) > 1 for items in final.values())
    has_lists = any(items is not None for items in lists.values())
    empty = cells.null_count() + sum(counts[cell] for cell, items in final.items() if not items)
    if has_several and not has_lists and empty:
        logger.info(
            "Some posts have several labels, so the %s with none count as posts of no topic. "
            "If they are only unlabelled, take them out.",
            f"{empty:,}",
        )
    values = [
        items if items or (has_several and not has_lists) or lists[cell] is not None else None
        for cell, items in final.items()
    ]
    table = pl.Series(
        [*values, [] if has_several and not has_lists else None], dtype=pl.List(pl.String)
    )
    rows = cells.replace_strict(
        list(final), range(len(final)), default=len(final), return_dtype=pl.Int64
    )
    return table.gather(rows.fill_null(len(final))).alias("labels")


def _split(cells: list[str], separator: str | None) -> dict[str, list[str]]:
    if separator is None and not any(re.search("[;|\n]", cell) for cell in cells):
        parts = _split_at_commas(cells)
    else:
        pattern = "[;|\n]" if separator is None else re.escape(separator) or "$^"
        parts = {cell: re.split(pattern, cell) for cell in cells}
    labels = {cell: [part.strip() for part in parts[cell] if part.strip()] for cell in cells}
    example = next((cell for cell in cells if len(labels[cell]) > 1), None)
    if example and separator is None:
        logger.info("Read %r as several labels; --label-separator changes that.", example)
    return labels


def _split_at_commas(cells: list[str]) -> dict[str, list[str]]:
    """Split at commas, but for those of labels like `Film, TV`, whose parts never occur apart."""
    parts = {cell: cell.split(",") for cell in cells}
    alone = Counter(label_key(part) for pieces in parts.values() for part in pieces)
    together = Counter(
        (label_key(left), label_key(right))
        for pieces in parts.values()
        for left, right in pairwise(pieces)
        if right.startswith(" ")
    )
    joined = {}
    for cell, pieces in parts.items():
        joined[cell] = pieces[:1]
        for left, right in pairwise(pieces):
            pair = label_key(left), label_key(right)
            if together[pair] == alone[pair[0]] == alone[pair[1]]:
                joined[cell][-1] += f",{right}"
            else:
                joined[cell].append(right)
    return joined

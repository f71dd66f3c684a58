"""Turning label cells into lists of labels, which takes the whole column to decide."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import filterfalse, pairwise

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kgtopic.posts.cells import BLANK, listed_items
from kgtopic.posts.label_shapes import is_no_value, plain_cells

logger = logging.getLogger(__name__)

# What spreadsheets and pandas write for an empty cell; and what R, Python and SQL write for one,
# which could also be a topic's name.
_EMPTY = ["#N/A", "<NA>"]
_PERHAPS_EMPTY = {"NA", "NaN", "nan", "NULL", "null", "None"}
# doccano parts labels with `#`.
_SEPARATOR = r"[;|\n]|(?<=\w)#(?=[^\W\d])|(?<=\d)#(?=\d)"
_TIMES_COMMONER = 5
# Where fewer of the labelled posts have several labels, those cells are taken for slips.
MIN_MULTILABEL_SHARE = 0.01


def label_key(label: str) -> str:
    """Labels that differ only in case, spaces, Unicode form or a closing `.` or `.0` are one."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return re.sub(r"^(\d+)\.0$", r"\1", plain).removesuffix(".")


def parse_labels(
    cells: pl.Series, separator: str | None = None, is_training: pl.Series | None = None
) -> pl.Series:
    """Each cell's labels, in their commonest spelling.

    An empty cell is null, an unlabelled post, unless posts have several labels: then it is
    an empty list, a post of no topic. Where cells hold lists, only an empty list means that.
    Given `is_training`, those cells alone decide this, and how they themselves are read.
    """
    cells = cells.replace(_EMPTY, "").fill_null("")
    training = cells if is_training is None else cells.filter(is_training)
    changes = plain_cells(cells.unique().to_list(), training.unique().to_list())
    cells = cells.replace(changes) if changes else cells
    counts = Counter(cells.to_list())
    deciding = counts if is_training is None else Counter(cells.filter(is_training).to_list())
    for cell in sorted(_PERHAPS_EMPTY & counts.keys()):
        logger.warning("Read %r as a label. If it means no label, empty those cells.", cell)
    labels = _labels_in(counts, separator) | _labels_in(deciding, separator)
    # Beside `+`, a minus is a label.
    unknown = set() if "+" in deciding else {c for c in labels if any(map(is_no_value, labels[c]))}
    labels |= {cell: list(filterfalse(is_no_value, labels[cell])) for cell in unknown}
    usual = _usual_spellings(labels, counts) | _usual_spellings(labels, deciding)
    final = {
        cell: list(dict.fromkeys(usual[label_key(label)] for label in items))
        for cell, items in labels.items()
    }
    lists = {cell for cell in counts if listed_items(cell) is not None}
    is_multilabel = has_several([len(final[cell]) for cell in deciding], list(deciding.values()))
    several = next((cell for cell in deciding if len(final[cell]) > 1 and is_multilabel), None)
    if several and several not in lists and separator is None:
        logger.info("Read %r as several labels; --label-separator changes that.", several)
    empty = [cell for cell, items in final.items() if not items and cell not in lists]
    no_topic = [cell for cell in empty if several and (cell == BLANK or lists.isdisjoint(deciding))]
    no_topic = [cell for cell in no_topic if cell not in unknown]
    if no_topic:
        logger.info(
            "Some posts have several labels, so the %s with none count as posts of no topic. "
            "If they are only unlabelled, take them out.",
            f"{sum(counts[cell] for cell in no_topic):,}",
        )
    unlabelled = set(empty) - set(no_topic) | {cell for cell in unknown if not final[cell]}
    values = [None if cell in unlabelled else items for cell, items in final.items()]
    rows = cells.replace_strict(list(final), range(len(final)), return_dtype=pl.Int64)
    return pl.Series("labels", values, pl.List(pl.String)).gather(rows.cast(pl.Int64))


def has_several(sizes: ArrayLike, counts: ArrayLike = 1) -> bool:
    """Whether more than a stray few posts have several labels; `counts` have each of `sizes`."""
    sizes, counts = np.broadcast_arrays(sizes, counts)
    return bool(counts[sizes > 1].sum() > MIN_MULTILABEL_SHARE * counts[sizes > 0].sum())


def nearly_alike(sizes: Mapping[str, int]) -> list[tuple[str, str]]:
    """Each rare label that is one slip of the hand from a far commoner one, with that one."""
    pairs = []
    for rare, size in sizes.items():
        common = [label for label in sizes if sizes[label] >= _TIMES_COMMONER * size]
        pairs += [(rare, label) for label in common if _is_slip(rare, label)][:1]
    return pairs


def _is_slip(one: str, other: str) -> bool:
    """Whether taking at most one letter from each makes them equal: `Wra` and `War`."""
    first, second = (
        {key, *(key[:at] + key[at + 1 :] for at in range(len(key)) if not key[at].isdigit())}
        for key in (label_key(one), label_key(other))
    )
    return min(len(one), len(other)) > 2 and not first.isdisjoint(second)


def _labels_in(cells: Iterable[str], separator: str | None) -> dict[str, list[str]]:
    lists = {cell: listed_items(cell) for cell in cells}
    labels = _split([cell for cell, items in lists.items() if items is None], separator)
    return labels | {cell: items for cell, items in lists.items() if items is not None}


def _usual_spellings(labels: Mapping[str, list[str]], counts: Counter[str]) -> dict[str, str]:
    spellings: Counter[str] = Counter()
    for cell, count in counts.items():
        spellings.update(dict.fromkeys(labels[cell], count))
    ranked = sorted(spellings, key=lambda label: (-spellings[label], label), reverse=True)
    return {label_key(label): " ".join(label.split()) for label in ranked}


def _split(cells: list[str], separator: str | None) -> dict[str, list[str]]:
    if separator is None and not any(re.search(_SEPARATOR, cell) for cell in cells):
        parts = _split_at_commas(cells)
    else:
        pattern = _SEPARATOR if separator is None else re.escape(separator) or "$^"
        parts = {cell: re.split(pattern, cell) for cell in cells}
    return {cell: [part.strip() for part in parts[cell] if part.strip()] for cell in cells}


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

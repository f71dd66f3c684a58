"""Labels as 0/1 vectors, maps of scores, records or prefixed words, brought to plain lists."""

import ast
import json
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from kgtopic.errors import KgtopicError
from kgtopic.posts.cells import ITEM_MARK, cell_of

logger = logging.getLogger(__name__)

FASTTEXT_LABEL = r"__label__[^\s,]+"
_SCORE = r"(?:0\.\d*(?:e-\d+)?|1\.0*|[01]|[Tt]rue|[Ff]alse)"
VECTOR = rf"^[\x1f\[(\s]*{_SCORE}(?:[\x1f,;|\s]+{_SCORE})+[\])\s]*$"
_NO_VALUE = re.compile(r"(?i)\s*(?:n/a|n\.a\.?|[-–—?]+)\s*")
_STRUCTURE = re.compile(r"""^\s*[\x1f\[]?\s*\{\s*['"}]|^\s*\[\s*\[|\x1f\x1f""")
_NAME_KEYS = ("choices", "taxonomy", "label", "name")


def plain_cells(cells: Collection[str], deciding: Collection[str]) -> dict[str, str | None]:
    """What to read in place of each cell of another shape."""
    changes = {}
    filled = [cell for cell in deciding if cell.strip() and not is_no_value(cell)]
    are_vectors = bool(filled) and all(re.match(VECTOR, cell) for cell in filled)
    if are_vectors:
        if len({len(re.findall(_SCORE, cell)) for cell in filled}) > 1:
            raise KgtopicError("The labels are 0/1 vectors of different lengths.")
        logger.info("Read the labels as 0/1 vectors: each topic is named by its position, from 0.")
    for cell in cells:
        if are_vectors and re.match(VECTOR, cell):
            changes[cell] = cell_of(_best(dict(enumerate(re.findall(_SCORE, cell)))))
        elif names := re.findall(FASTTEXT_LABEL, cell.replace(ITEM_MARK, " ")):
            changes[cell] = cell_of([name.removeprefix("__label__") for name in names])
        elif _STRUCTURE.search(cell):
            changes[cell] = cell_of(_names_of_cell(cell))
    return changes


def is_no_value(label: str) -> bool:
    """Whether a label is `N/A`, `-`, `?` or the like."""
    return bool(_NO_VALUE.fullmatch(label))


def names_in(value: Any) -> list[str]:
    """The topics in a record of labels or in a map of scores. Other shapes raise `ValueError`."""
    if isinstance(value, list):
        return [name for item in value for name in names_in(item)]
    if isinstance(value, str):
        return [value]
    if not isinstance(value, dict) or "start" in value:
        raise ValueError(value)
    if key := next((key for key in _NAME_KEYS if isinstance(value.get(key), str | list)), None):
        return names_in(value[key]) if _number(value.get("score", 1)) >= 0.5 else []
    return _best(value)


def _names_of_cell(cell: str) -> list[str]:
    items = [item for item in cell.split(ITEM_MARK) if item]
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, TypeError, MemoryError):
            return names_in([parse(item.strip()) for item in items])
    shown = cell.replace(ITEM_MARK, " ").strip()[:80]
    raise KgtopicError(
        f"The label {shown!r} is a structure, such as a span, and no topic. Labels are names, "
        "lists of names, 0/1 vectors or maps from name to score. If they lie inside it, give "
        "their path, as in --column label=meta.topic. With --column label= none are read."
    )


def _best(scores: dict[Any, Any]) -> list[str]:
    """The names that score a half or more; or, of scores that add up to 1, the best."""
    numbers = {str(name): _number(score) for name, score in scores.items()}
    is_choice = abs(sum(numbers.values()) - 1) < 0.01
    least = max(numbers.values()) if is_choice else 0.5
    return [name for name, number in numbers.items() if number >= least]


def _number(score: Any) -> float:
    word = str(score).lower()
    return float({"true": 1, "false": 0, "none": 0}.get(word, word))

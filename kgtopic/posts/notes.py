"""Counting what was wrong with rows, to tell the user once."""

import logging
from collections import Counter, defaultdict

import polars as pl

from kgtopic.errors import listed

logger = logging.getLogger(__name__)

LINES_SHOWN = 5


class Notes:
    """How many rows of each file have each fault, and the first lines that do."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self._lines: dict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, name: str, reason: str, lines: pl.Series) -> None:
        """Note the given lines of a file."""
        if len(lines):
            self.counts[name, reason] += len(lines)
            self._keep((name, reason), lines.head(LINES_SHOWN).to_list())

    def merge(self, other: Notes) -> None:
        """Take in the notes on later rows."""
        self.counts.update(other.counts)
        for key, lines in other._lines.items():
            self._keep(key, lines)

    def log(self) -> None:
        """Warn of each fault."""
        for (name, reason), count in self.counts.items():
            lines = listed(dict.fromkeys(self._lines[name, reason])) + (
                ", ..." if count > LINES_SHOWN else ""
            )
            rows = f"{count:,} rows (lines {lines})" if count > 1 else f"1 row (line {lines})"
            logger.warning("%s: %s: %s.", name, rows, reason)

    def _keep(self, key: tuple[str, str], lines: list[int]) -> None:
        self._lines[key] = (self._lines[key] + lines)[:LINES_SHOWN]

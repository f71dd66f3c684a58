"""Gathering the rows of the name index, in parts that are small enough to sort."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kgtopic.arrays import distinct, opens_run

PART_BITS = 4
# Rows wait to be added up until they are this many more than twice the total so far.
PENDING_ROWS = 500_000


class NameTable:
    """Rows made by `name_rows`, by the first bits of their keys. Repeats add up their `uses`."""

    def __init__(self) -> None:
        self._parts: list[list[pl.DataFrame]] = [[] for _ in range(1 << PART_BITS)]
        self._merged_rows = [0] * len(self._parts)
        self._openings = [np.zeros(0, np.uint64)]

    def add(self, rows: pl.DataFrame) -> None:
        """Take more rows."""
        self._openings.append(distinct(rows.select("^opening_.*$").to_numpy().ravel()))
        if sum(map(len, self._openings)) > 2 * len(self._openings[0]) + PENDING_ROWS:
            self._openings = [self.take_openings()]
        numbers = rows["key"].to_numpy() >> np.uint64(64 - PART_BITS)
        parted = rows.drop("^opening_.*$").with_columns(part=numbers.astype(np.uint8))
        for (at,), part in parted.partition_by("part", as_dict=True, include_key=False).items():
            self._parts[at].append(part)
            # Merging only when the rows have doubled keeps the total time linear.
            if sum(map(len, self._parts[at])) > 2 * self._merged_rows[at] + PENDING_ROWS:
                merged = pl.concat(self._parts[at]).group_by(pl.exclude("uses")).sum()
                self._parts[at], self._merged_rows[at] = [merged], len(merged)

    def take_openings(self) -> np.ndarray:
        """Hand over the keys of the names' opening tokens."""
        keys, self._openings = np.concatenate(self._openings), []
        keys.sort()
        return keys[opens_run(keys)]

    def take_parts(self) -> Iterator[pl.DataFrame]:
        """Hand over the rows, a part at a time and in the order of their keys."""
        while self._parts:
            if part := self._parts.pop(0):
                yield pl.concat(part)

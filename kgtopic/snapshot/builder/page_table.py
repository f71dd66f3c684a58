"""Numbering the pages of a dump, of which half may be only the targets of links."""

import threading

import numpy as np
import polars as pl
import pyarrow as pa

from kgtopic.arrays import distinct
from kgtopic.snapshot.builder.link_counts import padded

# The table grows when it is this full.
MAX_LOAD = 0.7
_MOVED_AT_ONCE = 1 << 20


class PageTable:
    """Gives each title an id from 1, by its 64-bit hash, and keeps only the titles that are needed.

    Among English Wikipedia's titles, the chance that any two share a hash is 1 in 10,000.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._hashes, self._ids = np.zeros(1 << 16, np.uint64), np.zeros(1 << 16, np.int32)
        self._count = 0
        self._has_title = np.zeros(0, bool)
        self._titles: list[pa.Array] = []
        self._titled: list[np.ndarray] = []

    def ids(self, titles: pl.Series, is_needed: np.ndarray) -> np.ndarray:
        """The id of each title. Safe to call from several threads."""
        hashes = titles.hash().to_numpy() | np.uint64(1)
        with self._lock:
            while self._count + len(hashes) > MAX_LOAD * len(self._hashes):
                self._grow()
            slots = self._slots(hashes)
            new = distinct(slots[self._ids[slots] == 0])
            self._ids[new] = np.arange(1, len(new) + 1) + self._count
            self._count += len(new)
            ids = self._ids[slots]
            self._has_title = padded(self._has_title, len(self._hashes))
            untitled = np.flatnonzero(is_needed & ~self._has_title[ids])
            self._has_title[ids[untitled]] = True
        kept = titles.gather(untitled).to_arrow(compat_level=pl.CompatLevel.oldest())
        with self._lock:
            self._titles.append(kept)
            self._titled.append(ids[untitled])
        return ids

    def take_titles(self) -> pl.Series:
        """Hand over the title of each id, or an empty one where it was not needed."""
        del self._hashes, self._ids
        places = np.zeros(self._count + 1, np.uint32)
        titled = np.concatenate([np.zeros(1, np.int32), *self._titled])
        places[titled] = np.arange(len(titled))
        titles = pl.concat([pl.Series([""]), *map(pl.Series, self._titles)], rechunk=True)
        self._titles, self._titled = [], []
        return titles.gather(places)

    def _slots(self, hashes: np.ndarray) -> np.ndarray:
        """Where each hash is in the table, or is now put, by linear probing."""
        size = len(self._hashes)
        slots = ((hashes >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)).view(np.int64)
        waiting = np.arange(len(hashes))
        while len(waiting):
            tried, wanted = slots[waiting], hashes[waiting]
            is_free = self._hashes[tried] == 0
            self._hashes[tried[is_free]] = wanted[is_free]
            waiting = waiting[self._hashes[tried] != wanted]
            slots[waiting] = (slots[waiting] + 1) % size
        return slots

    def _grow(self) -> None:
        hashes, ids, size = self._hashes, self._ids, len(self._hashes) * 3 // 2
        self._hashes, self._ids = np.zeros(size, np.uint64), np.zeros(size, np.int32)
        for start in range(0, len(ids), _MOVED_AT_ONCE):
            used = start + np.flatnonzero(ids[start : start + _MOVED_AT_ONCE])
            self._ids[self._slots(hashes[used])] = ids[used]

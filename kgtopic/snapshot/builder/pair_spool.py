"""Keeping a load's pairs of ids on disk until they are needed."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import numpy as np


class PairSpool:
    """Packed (page, value) pairs by role, such as `categories`. Threads may read at once."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = threading.Lock()
        # The offset in the file, and the number of pairs, of each piece.
        self._pieces: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def add(self, role: str, pairs: np.ndarray) -> None:
        """Write one more piece."""
        self._pieces[role].append((self._file.seek(0, os.SEEK_END), len(pairs)))
        self._file.write(np.ascontiguousarray(pairs, np.int64).data)

    def count(self, role: str) -> int:
        """How many pairs a role has."""
        return sum(size for _, size in self._pieces[role])

    def pieces(self, role: str) -> Iterator[np.ndarray]:
        """A role's pairs, a piece at a time, as they were added."""
        for offset, size in self._pieces[role]:
            with self._lock:
                self._file.seek(offset)
                piece = self._file.read(8 * size)
            yield np.frombuffer(piece, np.int64)

    def whole(self, role: str) -> np.ndarray:
        """All of a role's pairs."""
        return np.concatenate([np.zeros(0, np.int64), *self.pieces(role)])

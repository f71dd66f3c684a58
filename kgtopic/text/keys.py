"""Keys: 64-bit hashes of letters, by which names and words are looked up.

A key ignores case, accents, spaces and punctuation, so `Milton Keynes` and `#miltonkeynes` share
one. It is a polynomial hash, so running sums give the key of any span in constant time.
Snapshots store keys: changing them changes the snapshot format.
"""

from functools import lru_cache

import numpy as np

_BASE = 0x9E3779B97F4A7C15


class SpanKeys:
    """The keys of all spans of a sequence of folded letters."""

    def __init__(self, letters: np.ndarray) -> None:
        powers, self._inverse_powers = _powers(len(letters).bit_length())
        self._sums = np.zeros(len(letters) + 1, np.uint64)
        np.multiply(letters, powers[: len(letters)], out=self._sums[1:])
        np.cumsum(self._sums, out=self._sums)

    def between(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The key of `letters[start:end]` for each pair of positions."""
        return (self._sums[end] - self._sums[start]) * self._inverse_powers[start]


@lru_cache(maxsize=8)
def _powers(bits: int) -> tuple[np.ndarray, np.ndarray]:
    powers = np.full(1 << bits, _BASE, np.uint64).cumprod()
    inverses = np.full(1 << bits, pow(_BASE, -1, 1 << 64), np.uint64).cumprod()
    return powers, inverses * np.uint64(_BASE)

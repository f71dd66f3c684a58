"""NumPy idioms for runs and ranges, shared by the vectorised stages."""

import numpy as np


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs starts, followed by the total."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def expand(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges `start..start + size`; return each element's range and its value."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    shifts = starts - offsets_of(sizes)[:-1]
    return owners, np.arange(len(owners)) + shifts[owners]


def opens_run(values: np.ndarray) -> np.ndarray:
    """Mark each value that differs from the one before it."""
    opens = np.ones(len(values), bool)
    opens[1:] = values[1:] != values[:-1]
    return opens


def distinct(values: np.ndarray) -> np.ndarray:
    """The sorted distinct values; several times faster than `np.unique`, which hashes."""
    ordered = np.sort(values)
    return ordered[opens_run(ordered)]


def pack(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Join two 32-bit ids into one number that sorts by the first, then the second."""
    return (high.astype(np.int64) << 32) | low


def unpack(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Undo `pack`."""
    return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


def narrowed(values: np.ndarray) -> np.ndarray:
    """Non-negative integers in the smallest type that holds them."""
    dtype = np.min_scalar_type(int(values.max(initial=0)))
    return values.astype(np.int64 if dtype.itemsize == 8 else dtype, copy=False)


def positions_in(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position of each value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1)
    positions = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[positions] == values, positions, -1)


def numbered_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys in order. Return each key's number, and a place of each number."""
    order = np.argsort(keys)
    opens = opens_run(keys[order])
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = np.cumsum(opens) - 1
    return numbers, order[opens]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1. Rows of zeros stay so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

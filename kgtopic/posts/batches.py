"""Cutting posts into batches, by their number and their length, so that memory is bounded."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from kgtopic.arrays import opens_run

# `batched`, or another function like it.
Batcher = Callable[[Iterable[Any], Callable[[Any], int]], Iterator[list[Any]]]

BATCH_POSTS = 4096
# Linking takes about 150 bytes for each character.
BATCH_CHARACTERS = 1_200_000


def batches_of(posts: pl.DataFrame) -> list[pl.DataFrame]:
    """Consecutive slices of a table with a `text`; one slice if it is empty."""
    sizes = posts["text"].str.len_bytes().fill_null(0).to_numpy()
    if len(posts) <= BATCH_POSTS and sizes.sum() <= 1.25 * BATCH_CHARACTERS:
        return [posts]
    sizes = np.maximum(sizes, BATCH_CHARACTERS / BATCH_POSTS)
    starts = np.flatnonzero(opens_run((np.cumsum(sizes) - sizes) // BATCH_CHARACTERS)).tolist()
    return [posts[start:stop] for start, stop in pairwise([*starts, len(posts)])]


def batched[Item](items: Iterable[Item], characters: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Runs of the rows or records of a file, as they are read."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += characters(item)
        if len(batch) >= BATCH_POSTS or total >= BATCH_CHARACTERS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch

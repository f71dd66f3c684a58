"""Sampling a stream by a hash of each text, which gives the same posts however it is batched."""

import zlib
from collections.abc import Iterable

import numpy as np
import polars as pl


def draws(texts: pl.Series, seed: int) -> pl.Series:
    """A number from 0 to 1 for each text, as if drawn at random."""
    numbers = np.fromiter(map(zlib.crc32, texts.cast(pl.Binary).to_list()), np.uint64, len(texts))
    numbers += np.uint64(seed % 2**32) << np.uint64(32)
    for _ in range(2):
        numbers = (numbers ^ (numbers >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93)
    return pl.Series("draw", (numbers >> np.uint64(11)) / 2.0**53)


def lowest_draws(batches: Iterable[pl.DataFrame], count: int) -> pl.DataFrame:
    """The `count` rows with the lowest `draw`, in the stream's order."""

    def lowest(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(parts).filter(pl.col("draw").rank("ordinal") <= count)

    kept: list[pl.DataFrame] = []
    for batch in batches:
        kept.append(batch)
        if sum(map(len, kept)) > 4 * count:
            kept = [lowest(kept)]
    return lowest(kept)

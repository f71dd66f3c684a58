"""Counting how the dump's own text writes each word, to tell names from ordinary words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kgtopic.archive import Arrays
from kgtopic.parallel import in_threads
from kgtopic.text.characters import FULL_STOP
from kgtopic.text.tokens import tokenise


def word_use_arrays(prose: pl.Series, titles: pl.Series) -> Arrays:
    """Count words in lower case and capitalised. Titles capitalise freely, so give only lower."""

    def batches() -> Iterator[tuple[pl.Series, bool]]:
        for texts, size, is_prose in ((prose, 2_000, True), (titles, 20_000, False)):
            for start in range(0, max(len(texts), 1), size):
                yield texts.slice(start, size), is_prose

    uses = pl.concat(in_threads(lambda batch: _uses(*batch), batches()))
    counts = uses.group_by("word").agg(lower=pl.col("lower").sum(), all=pl.len()).sort("word")

    def with_last_for_unknown(column: pl.Series) -> np.ndarray:
        values = column.to_numpy()
        return np.append(values, values.dtype.type(0))

    return {
        "word": with_last_for_unknown(counts["word"]),
        "lower_uses": with_last_for_unknown(counts["lower"]),
        "capital_uses": with_last_for_unknown(counts["all"] - counts["lower"]),
        "words_counted": np.array([uses.height]),
    }


def _uses(texts: pl.Series, is_prose: bool) -> pl.DataFrame:
    tokens = tokenise(texts.to_list())
    lower = ~tokens.is_capitalised
    telling = lower | (is_prose & ((tokens.gap & FULL_STOP) == 0))
    telling &= ~tokens.is_number
    return pl.DataFrame({"word": tokens.key[telling], "lower": lower[telling]})

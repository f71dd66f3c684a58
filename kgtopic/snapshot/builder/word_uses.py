"""Counting how the dump's own text writes words and phrases, to tell names from ordinary words."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kgtopic.archive import Arrays
from kgtopic.arrays import offsets_of
from kgtopic.parallel import in_threads
from kgtopic.snapshot.tables import KeyFilter
from kgtopic.text.characters import FULL_STOP
from kgtopic.text.languages import Language
from kgtopic.text.tokens import Tokens, tokenise

PHRASE_SIZES = (2, 3)


class WordUses:
    """Counts in lower case and capitalised. Titles capitalise freely, so give only lower."""

    def __init__(self, prose: pl.Series, titles: pl.Series, language: Language) -> None:
        def batches() -> Iterator[tuple[pl.Series, bool]]:
            for texts, size, is_prose in ((prose, 2_000, True), (titles, 20_000, False)):
                for start in range(0, max(len(texts), 1), size):
                    yield texts.slice(start, size), is_prose

        def uses(batch: tuple[pl.Series, bool]) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
            texts, is_prose = batch
            tokens = language.cut(tokenise(texts.to_list()))
            return _words(tokens, is_prose), [_phrases(tokens, n) for n in PHRASE_SIZES * is_prose]

        words, phrases = zip(*in_threads(uses, batches()), strict=True)
        self._phrases = [part for parts in phrases for part in parts]
        all_words = pl.concat(words)
        self.arrays = _counted(all_words, "word", "lower_uses", "capital_uses")
        self.arrays["words_counted"] = np.array([len(all_words)])

    def phrase_arrays(self, names: KeyFilter) -> Arrays:
        """The counts of those phrases that are names."""
        named = (part.filter(names.may_hold(part["key"].to_numpy())) for part in self._phrases)
        return _counted(pl.concat(named), "phrase", "phrase_lower", "phrase_capital")


def _words(tokens: Tokens, is_prose: bool) -> pl.DataFrame:
    lower = ~tokens.is_capitalised
    telling = lower | (is_prose & ((tokens.gap & FULL_STOP) == 0))
    telling &= ~tokens.is_number
    return pl.DataFrame({"key": tokens.key[telling], "lower": lower[telling]})


def _phrases(tokens: Tokens, size: int) -> pl.DataFrame:
    """Each run of tokens with no pause inside. It is in lower case if its last token is."""
    breaks = offsets_of(tokens.gap != 0)
    first = np.flatnonzero(breaks[size:] == breaks[1 : max(len(breaks) - size + 1, 1)])
    lower = ~tokens.is_capitalised[first + size - 1]
    return pl.DataFrame({"key": tokens.span_keys(first, first + size), "lower": lower})


def _counted(uses: pl.DataFrame, *names: str) -> Arrays:
    """Keys, uses in lower case and other uses, each ending in a 0 for the unknown keys."""
    counts = uses.group_by("key").agg(pl.col("lower").sum(), capital=(~pl.col("lower")).sum())
    columns = (column.to_numpy() for column in counts.sort("key"))
    return {name: np.pad(values, (0, 1)) for name, values in zip(names, columns, strict=True)}

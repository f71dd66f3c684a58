"""English stop words. They ship with kgtopic, so no upgrade of spaCy can change a model."""

from functools import cache
from pathlib import Path

import numpy as np

from kgtopic.arrays import distinct
from kgtopic.text.tokens import text_keys

# What is left of contractions once the apostrophe splits them, and the marks of a retweet.
_FRAGMENTS = (
    "t don didn doesn isn aren wasn weren hasn haven hadn couldn wouldn shouldn ain rt mt"
).split(" ")


@cache
def stop_words() -> frozenset[str]:
    """The stop words, in lower case."""
    _credit, words = Path(__file__).with_name("stop_words_en.txt").read_text("utf-8").split("\n", 1)
    return frozenset([*words.split(), *_FRAGMENTS])


@cache
def _stop_keys() -> np.ndarray:
    return distinct(text_keys(sorted(stop_words())))


@cache
def _stop_table() -> np.ndarray:
    """A collision-free hash table, which is many times faster than a binary search."""
    keys = _stop_keys()
    bits = next(n for n in range(12, 30) if len(distinct(keys >> np.uint64(64 - n))) == len(keys))
    table = np.ones(1 << bits, np.uint64)
    table[keys >> np.uint64(64 - bits)] = keys
    return table


def is_stop_word(keys: np.ndarray) -> np.ndarray:
    """Whether each key is that of a stop word."""
    table = _stop_table()
    return table[(keys >> np.uint64(65 - len(table).bit_length())).view(np.int64)] == keys

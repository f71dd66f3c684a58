"""The views of words: Porter stems, without links, punctuation, numbers and stop words."""

from collections.abc import Sequence

import numpy as np
import Stemmer

from kgtopic.arrays import numbered_keys
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.snapshot.interface import Snapshot
from kgtopic.text.stop_words import is_stop_word
from kgtopic.text.tokens import Tokens, text_keys, tokenise


class BagOfWords(View):
    """The stems of a post. A hashtag or a handle is one word."""

    def count(self, inputs: Inputs) -> Counts:
        return Counts.stacked(inputs.by_batch(self._count_batch))

    def keys(self, names: list[str], snapshot: Snapshot | None) -> np.ndarray:
        return text_keys(names)

    def _count_batch(self, batch: Inputs) -> Counts:
        return word_counts(batch.tokens)


class SplitWords(BagOfWords):
    """The stems of a post, with hashtags and handles split into their words."""

    def _count_batch(self, batch: Inputs) -> Counts:
        return word_counts(batch.words.tokens)


class Terms(BagOfWords):
    """The stems of a post, without its hashtags and handles."""

    def _count_batch(self, batch: Inputs) -> Counts:
        return word_counts(batch.tokens, with_tags=False)


class Spellings(BagOfWords):
    """Every word of a post as it is spelled, but for case and accents, with tags split."""

    def _count_batch(self, batch: Inputs) -> Counts:
        tokens = batch.words.tokens
        number, example = numbered_keys(tokens.key)
        keys, words = tokens.key[example], tokens.folded(example)
        return Counts.of_occurrences(tokens.text, number, tokens.text_count, keys, words)


WORDS, SPLIT_WORDS, SPELLINGS = BagOfWords("BoW"), SplitWords("split-words"), Spellings("spellings")


def word_counts(tokens: Tokens, *, with_tags: bool = True) -> Counts:
    """Count the stems in each text, with or without its hashtags and handles."""
    is_word = _is_word(tokens)
    words = np.flatnonzero(is_word if with_tags else is_word & (tokens.sigil == 0))
    number, stems = _stems(tokens, words)
    return Counts.of_occurrences(
        tokens.text[words], number, tokens.text_count, text_keys(stems), stems
    )


def stem_keys(tokens: Tokens) -> np.ndarray:
    """The key of each token's stem."""
    number, stems = _stems(tokens, np.arange(len(tokens)))
    return text_keys(stems)[number]


def stems_of(texts: Sequence[str]) -> list[list[str]]:
    """The stems of each text, in order, numbers among them."""
    tokens = tokenise(texts)
    words = np.flatnonzero(_is_word(tokens) | tokens.is_number)
    number, stems = _stems(tokens, words)
    found: list[list[str]] = [[] for _ in texts]
    for text, stem in zip(tokens.text[words].tolist(), number.tolist(), strict=True):
        found[text].append(stems[stem])
    return found


def _is_word(tokens: Tokens) -> np.ndarray:
    return ~tokens.is_number & ~is_stop_word(tokens.key) & (np.diff(tokens.letter_offsets) > 1)


def _stems(tokens: Tokens, chosen: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The stems of the distinct chosen tokens, and which of them each token has."""
    number, example = numbered_keys(tokens.key[chosen])
    # A stemmer of its own, because one cannot be shared between threads.
    return number, Stemmer.Stemmer("porter", 0).stemWords(tokens.folded(chosen[example]))

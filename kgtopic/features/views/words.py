"""The views of words: stems, without links, punctuation, numbers and stop words.

Where words are not spaced, each pair of neighbouring characters stands for one.
"""

from collections.abc import Sequence

import numpy as np

from kgtopic.arrays import numbered_keys
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.snapshot.interface import Snapshot
from kgtopic.text.characters import is_unspaced
from kgtopic.text.languages import Language
from kgtopic.text.tokens import Tokens, text_keys, tokenise


class BagOfWords(View):
    """The stems of a post. A hashtag or a handle is one word."""

    def count(self, inputs: Inputs) -> Counts:
        return Counts.stacked(inputs.by_batch(self._count_batch))

    def keys(self, names: list[str], snapshot: Snapshot | None) -> np.ndarray:
        return text_keys(names)

    def _count_batch(self, batch: Inputs) -> Counts:
        return word_counts(batch.tokens, batch.language)


class SplitWords(BagOfWords):
    """The stems of a post, with hashtags and handles split into their words."""

    def _count_batch(self, batch: Inputs) -> Counts:
        return word_counts(batch.words.tokens, batch.language)


class Terms(BagOfWords):
    """The stems of a post, without its hashtags and handles."""

    def _count_batch(self, batch: Inputs) -> Counts:
        return word_counts(batch.tokens, batch.language, with_tags=False)


class Spellings(BagOfWords):
    """Every word of a post as it is spelled, but for case and accents, with tags split."""

    def _count_batch(self, batch: Inputs) -> Counts:
        tokens = batch.words.tokens
        number, example = numbered_keys(tokens.key)
        keys, words = tokens.key[example], tokens.folded(example)
        return Counts.of_occurrences(tokens.text, number, tokens.text_count, keys, words)


WORDS, SPLIT_WORDS, SPELLINGS = BagOfWords("BoW"), SplitWords("split-words"), Spellings("spellings")


def word_counts(tokens: Tokens, language: Language, *, with_tags: bool = True) -> Counts:
    """Count the stems in each text, with or without its hashtags and handles."""
    cut = language.cut(tokens)
    is_wanted = np.ones(len(cut), bool)
    if not with_tags:
        is_wanted = tokens.sigil[np.searchsorted(tokens.start, cut.start, side="right") - 1] == 0
    words = np.flatnonzero(_is_word(cut, language) & is_wanted)
    number, stems = _stems(cut, words, language)
    if not language.rules.is_spaced:
        firsts, pair_number, pairs = _character_pairs(cut, is_wanted)
        order = np.argsort(words := np.append(words, firsts), kind="stable")
        words, number = words[order], np.append(number, pair_number + len(stems))[order]
        stems += pairs
    return Counts.of_occurrences(cut.text[words], number, cut.text_count, text_keys(stems), stems)


def stem_keys(tokens: Tokens, language: Language) -> np.ndarray:
    """The key of each token's stem."""
    number, stems = _stems(tokens, np.arange(len(tokens)), language)
    return text_keys(stems)[number]


def stems_of(texts: Sequence[str], language: Language) -> list[list[str]]:
    """The stems of each text, in order, numbers and unspaced characters among them."""
    tokens = language.cut(tokenise(texts))
    is_character = is_unspaced(tokens.characters.codes[tokens.start])
    words = np.flatnonzero(_is_word(tokens, language) | tokens.is_number | is_character)
    number, stems = _stems(tokens, words, language)
    found: list[list[str]] = [[] for _ in texts]
    for text, stem in zip(tokens.text[words].tolist(), number.tolist(), strict=True):
        found[text].append(stems[stem])
    return found


def _is_word(tokens: Tokens, language: Language) -> np.ndarray:
    is_long = np.diff(tokens.letter_offsets) > 1
    return is_long & ~tokens.is_number & ~language.is_stop_word(tokens.key)


def _stems(tokens: Tokens, chosen: np.ndarray, language: Language) -> tuple[np.ndarray, list[str]]:
    """The stems of the distinct chosen tokens, and which of them each token has."""
    number, example = numbered_keys(tokens.key[chosen])
    return number, language.stems(tokens.folded(chosen[example]))


def _character_pairs(
    tokens: Tokens, is_wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The first token of each pair of unspaced characters, which pair it is, and those pairs."""
    is_character = is_wanted & is_unspaced(tokens.characters.codes[tokens.start])
    touches = tokens.end[:-1] == tokens.start[1:]
    firsts = np.flatnonzero(is_character[:-1] & is_character[1:] & touches)
    number, example = numbered_keys(tokens.span_keys(firsts, firsts + 2))
    halves = zip(tokens.folded(firsts[example]), tokens.folded(firsts[example] + 1), strict=True)
    return firsts, number, list(map("".join, halves))

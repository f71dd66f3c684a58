"""Splitting hashtags and handles into words: `#PrayForBoston`, `#prayforboston`, `@bbc_news`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgtopic.arrays import distinct, expand
from kgtopic.snapshot.names import NameIndex
from kgtopic.text.characters import DIGIT, SILENT, UPPER
from kgtopic.text.detection import post_languages
from kgtopic.text.languages import Language
from kgtopic.text.tokens import Tokens

SHORTEST_SEGMENTED, LONGEST_SEGMENTED = 7, 32
LONGEST_WORD = 14
# Costs are in nats. A letter of an unknown word costs about a third of a rare word.
_UNKNOWN_WORD_COST, _UNKNOWN_LETTER_COST = 12.0, 1.5
_UNDERSCORE = ord("_")


@dataclass(frozen=True)
class Words:
    """Tokens with tags cut into words. `sigil` is the `#` or `@` of each token's tag, else 0."""

    tokens: Tokens
    sigil: np.ndarray
    # The language that the posts are expected to be in.
    language: Language

    @cached_property
    def languages(self) -> np.ndarray:
        """The code of each post's language."""
        return post_languages(self.tokens, self.language)

    def cut_by(self, language: Language) -> Words:
        """With the tokens that the names of a language are made of."""
        if (tokens := language.cut(self.tokens)) is self.tokens:
            return self
        owners = np.searchsorted(self.tokens.start, tokens.start, side="right") - 1
        return Words(tokens, self.sigil[owners], self.language)


def split_tags(tokens: Tokens, names: NameIndex | None, language: Language) -> Words:
    """Cut tags at capitals, digits and underscores and, given a name index, at known words."""
    tags = np.flatnonzero(tokens.sigil)
    start, size = tokens.start[tags], tokens.end[tags] - tokens.start[tags]
    owner, at = expand(start + 1, size - 1)
    flags, codes = tokens.characters.flags, tokens.characters.codes
    before, here, after = flags[at - 1], flags[at], flags[at + 1]
    opens_word = ((here & UPPER) != 0) & (
        ((before & UPPER) == 0)
        | (((after & (UPPER | DIGIT | SILENT)) == 0) & (at + 1 < (start + size)[owner]))
    )
    is_cut = opens_word | (((before ^ here) & DIGIT) != 0) | (codes[at - 1] == _UNDERSCORE)
    is_cut &= (here & SILENT) == 0

    letters = np.diff(tokens.letter_offsets)[tags]
    is_one_piece = (np.bincount(owner[is_cut], minlength=len(tags)) == 0) & (letters == size)
    is_one_piece &= (size >= SHORTEST_SEGMENTED) & (size <= LONGEST_SEGMENTED)
    cuts = at[is_cut]
    if names and is_one_piece.any():
        cuts = distinct(np.concatenate([cuts, _word_starts(tokens, tags[is_one_piece], names)]))
    added = np.bincount(np.searchsorted(tokens.start, cuts) - 1, minlength=len(tokens))
    return Words(tokens.cut_at(cuts), np.repeat(tokens.sigil, added + 1), language)


def _word_starts(tokens: Tokens, tags: np.ndarray, names: NameIndex) -> np.ndarray:
    """Where words start inside tags that do not show it: the likeliest split, by Viterbi."""
    _, first, kinds = np.unique(tokens.key[tags], return_index=True, return_inverse=True)
    offset = tokens.letter_offsets[tags[first]]
    size = tokens.letter_offsets[tags[first] + 1] - offset
    longest = int(size.max(initial=0))

    tag, end = expand(np.ones(len(size), np.int64), size)
    ends, length = expand(np.full(len(end), 2), np.minimum(end, LONGEST_WORD) - 1)
    tag, end = tag[ends], end[ends]
    keys = tokens.characters.keys.between(offset[tag] + end - length, offset[tag] + end)
    uses = np.add(*names.word_uses(keys), dtype=float)
    uses[names.language.is_stop_word(keys)] += 1 + names.words_counted / 2000
    known = uses > 0
    # A name that the dump's text never uses is a word too.
    unseen_name = ~known & (length > 4) & names.names.may_hold(keys)
    costs = np.full((longest + 1, len(size), longest + 1), np.inf)
    costs[:, :, 1:] = _UNKNOWN_WORD_COST + _UNKNOWN_LETTER_COST * np.arange(1, longest + 1)
    costs[end[unseen_name], tag[unseen_name], length[unseen_name]] = _UNKNOWN_WORD_COST + 5
    costs[end[known], tag[known], length[known]] = np.log((names.words_counted + 100) / uses[known])

    best = np.zeros((len(size), longest + 1))
    steps = np.zeros((len(size), longest + 1), np.int64)
    for stop in range(1, longest + 1):
        options = best[:, stop - 1 :: -1] + costs[stop, :, 1 : stop + 1]
        steps[:, stop] = options.argmin(axis=1) + 1
        best[:, stop] = options.min(axis=1)

    starts = [np.zeros(0, np.int64)]
    at = size[kinds]
    while at.any():
        at = at - steps[kinds, at]
        starts.append((tokens.start[tags] + at)[at > 0])
    return np.concatenate(starts)

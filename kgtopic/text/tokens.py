"""Splitting a batch of texts into tokens, as arrays, with no Python loop over tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from kgtopic.arrays import expand, offsets_of
from kgtopic.text.characters import DIGIT, FULL_STOP, PAUSE, SILENT, UPPER, WALL, WORD, describe
from kgtopic.text.keys import SpanKeys

# Each pattern opens with a literal, which lets `re` skip ahead.
_NOT_TEXT = {
    "://": re.compile(r"https?://\S*"),
    "HTTP": re.compile(r"HTTPS?://\S*"),
    "www.": re.compile(r"www\.(?<!\wwww\.)\S+"),
    "pic.": re.compile(r"pic\.twitter\.com/\S+"),
}
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d+);")


@dataclass(frozen=True)
class Characters:
    """Texts joined by line breaks, with links blanked so that every offset stays true."""

    joined: str
    text_starts: np.ndarray
    codes: np.ndarray
    flags: np.ndarray
    silent: np.ndarray
    letters: np.ndarray
    keys: SpanKeys

    @classmethod
    def of(cls, texts: Sequence[str]) -> Characters:
        """Describe the characters of `texts`."""
        # The padding lets every token look at its neighbours without a bounds check.
        joined = "\n\n" + "\n".join(texts) + "\n\n\n"
        for hint, pattern in _NOT_TEXT.items():
            if hint in joined:
                joined = pattern.sub(lambda match: "\n" * len(match[0]), joined)
        joined = _ESCAPE.sub(lambda match: "&".ljust(len(match[0])), joined)
        codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        entries = describe(codes)
        if "++" in joined:
            _keep_double_plus(joined, entries)
        flags = entries.astype(np.uint8)
        letters = entries >> 8
        letters = letters.compress(letters != 0)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        return cls(
            joined=joined,
            text_starts=offsets_of(lengths + 1) + 2,
            codes=codes,
            flags=flags,
            silent=np.flatnonzero((flags & SILENT) != 0),
            letters=letters,
            keys=SpanKeys(letters),
        )


@dataclass(frozen=True)
class Tokens:
    """Runs of letters and digits. Offsets count code points in `characters.joined`."""

    characters: Characters
    start: np.ndarray
    end: np.ndarray

    def __len__(self) -> int:
        return len(self.start)

    @property
    def text_count(self) -> int:
        """How many texts were tokenised."""
        return len(self.characters.text_starts) - 1

    @cached_property
    def text_offsets(self) -> np.ndarray:
        """The first token of each text, followed by the number of tokens."""
        return np.searchsorted(self.start, self.characters.text_starts)

    @cached_property
    def text(self) -> np.ndarray:
        """The text that each token is in."""
        return np.repeat(np.arange(self.text_count), np.diff(self.text_offsets))

    @cached_property
    def letter_offsets(self) -> np.ndarray:
        """How many letters come before each token, followed by the total."""
        letters = self.end - self.start
        owners = np.searchsorted(self.start, self.characters.silent, side="right") - 1
        np.subtract.at(letters, owners, 1)
        return offsets_of(letters)

    @cached_property
    def key(self) -> np.ndarray:
        """The key of each token."""
        return self.characters.keys.between(self.letter_offsets[:-1], self.letter_offsets[1:])

    def span_keys(self, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """The key of the tokens from `first` up to, but without, `stop`."""
        return self.characters.keys.between(self.letter_offsets[first], self.letter_offsets[stop])

    @cached_property
    def opening(self) -> np.ndarray:
        """The flags of each token's first character."""
        return self.characters.flags[self.start]

    @cached_property
    def is_capitalised(self) -> np.ndarray:
        """Whether each token opens with a capital."""
        return (self.opening & UPPER) != 0

    @cached_property
    def is_upper(self) -> np.ndarray:
        """Whether each token opens and closes with a capital, as `NATO` and `I` do."""
        return self.is_capitalised & ((self.characters.flags[self.end - 1] & (UPPER | DIGIT)) != 0)

    @cached_property
    def is_number(self) -> np.ndarray:
        """Whether each token opens with a digit."""
        return (self.opening & DIGIT) != 0

    @cached_property
    def sigil(self) -> np.ndarray:
        """The code point of the `#` or `@` that makes a token a hashtag or a handle, else 0."""
        before = self.characters.codes[self.start - 1]
        stands_free = (self.characters.flags[self.start - 2] & WORD) == 0
        return np.where(((before == ord("#")) | (before == ord("@"))) & stands_free, before, 0)

    @cached_property
    def gap(self) -> np.ndarray:
        """The pauses and walls between each token and the one before it, as flags."""
        flags = self.characters.flags
        previous_end = np.concatenate([[0], self.end])[:-1]
        widths = self.start - previous_end
        # A lone mark between letters, as in `U.S.`, joins them.
        gap = np.where(widths == 1, flags[self.start - 1], 0).astype(np.uint8)
        gap[(gap & WALL) == 0] = 0
        wide = np.flatnonzero(widths > 1)
        if len(wide):
            _, positions = expand(previous_end[wide], widths[wide])
            gap[wide] = np.bitwise_or.reduceat(flags[positions], offsets_of(widths[wide])[:-1])
        return gap & (PAUSE | FULL_STOP | WALL)

    def cut_at(self, positions: np.ndarray) -> Tokens:
        """Split tokens at distinct positions inside them."""
        start, end = (
            np.sort(np.concatenate([edges, positions]), kind="stable")
            for edges in (self.start, self.end)
        )
        return Tokens(self.characters, start, end)

    def texts_without(self, is_hidden: np.ndarray) -> list[str]:
        """The texts, with some tokens and all links taken out."""
        codes = self.characters.codes.copy()
        codes[expand(self.start[is_hidden], (self.end - self.start)[is_hidden])[1]] = ord(" ")
        joined = codes.tobytes().decode("utf-32-le")
        return [" ".join(joined[a:b].split()) for a, b in pairwise(self.characters.text_starts)]

    def folded(self, tokens: np.ndarray) -> list[str]:
        """The given tokens in lower case and without accents."""
        start = self.letter_offsets[tokens]
        sizes = self.letter_offsets[tokens + 1] - start
        letters = self.characters.letters[expand(start, sizes)[1]]
        parted = np.insert(letters, sizes.cumsum(), 0)
        return parted.tobytes().decode("utf-32-le").split("\0")[:-1]


def tokenise(texts: Sequence[str]) -> Tokens:
    """Split texts into tokens, leaving out links and HTML escapes."""
    characters = Characters.of(texts)
    in_word = characters.flags & WORD
    edges = np.flatnonzero(in_word[1:] != in_word[:-1]) + 1
    return Tokens(characters, edges[0::2].copy(), edges[1::2].copy())


def text_keys(texts: Sequence[str]) -> np.ndarray:
    """The key of each whole text."""
    tokens = tokenise(texts)
    return tokens.span_keys(tokens.text_offsets[:-1], tokens.text_offsets[1:])


def _keep_double_plus(joined: str, entries: np.ndarray) -> None:
    """Make `++` part of the word before it, so that `C++` is not `C`."""
    for match in re.finditer(r"\+\+(?<=[A-Za-z]\+\+)", joined):
        entries[match.start() : match.end()] = WORD | ord("+") << 8

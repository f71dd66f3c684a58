"""Working out the language of posts, with CLD2."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
import pycld2

from kgtopic.arrays import offsets_of
from kgtopic.text.languages import ENGLISH, Language, language_named
from kgtopic.text.tokens import Tokens

SAMPLED_POSTS = 2000
# A language other than English is believed only if this share of the posts is surely in it.
MIN_SHARE = 0.2
COMMON_SHARE = 0.05
# A post with this share of a language's longer stop words is in that language. That spares most
# posts the detector, which would take as long as linking them.
NATIVE_SHARE = 0.12
_CHARACTERS_READ = 1000
# Links and handles are in no language, and CLD2 refuses control characters.
_NOT_LANGUAGE = r"https?://\S+|@\w+|\p{C}"
_ISO_CODES = {"un": "", "xxx": "", "iw": "he", "jw": "jv", "zh-Hant": "zh"}


@dataclass(frozen=True)
class Languages:
    """The share of some posts that is surely in each language, by code, the commonest first."""

    shares: dict[str, float]

    @classmethod
    def of(cls, texts: pl.Series) -> Languages:
        """From an even sample of the posts."""
        sample = texts.drop_nulls().gather_every(len(texts) // SAMPLED_POSTS + 1)
        counts = Counter(filter(None, _detected(sample)))
        return cls({code: count / len(sample) for code, count in counts.most_common()})

    @property
    def main(self) -> Language:
        """The commonest; English if too few posts tell."""
        code = next(iter(self.shares), ENGLISH.code)
        return language_named(code) if self.shares.get(code, 0) >= MIN_SHARE else ENGLISH

    @property
    def common(self) -> list[str]:
        """The codes of those that a model can learn something of."""
        return [code for code, share in self.shares.items() if share >= COMMON_SHARE]

    @property
    def is_mostly_english(self) -> bool:
        """Whether an English encoder can read most of the posts."""
        others = sum(share for code, share in self.shares.items() if code != ENGLISH.code)
        return self.main is ENGLISH and others < 0.5


def post_languages(tokens: Tokens, usual: Language) -> np.ndarray:
    """The code of each post's language: the usual one, unless it is surely another."""
    codes = np.full(tokens.text_count, usual.code, object)
    if not is_detectable(usual.code):
        return codes
    is_telling = usual.is_stop_word(tokens.key) & (np.diff(tokens.letter_offsets) > 2)
    telling = np.diff(offsets_of(is_telling)[tokens.text_offsets])
    doubtful = np.flatnonzero(telling < NATIVE_SHARE * np.diff(tokens.text_offsets))
    joined, starts = tokens.characters.joined, tokens.characters.text_starts
    spans = zip(starts[doubtful].tolist(), starts[doubtful + 1].tolist(), strict=True)
    texts = pl.Series([joined[start:end] for start, end in spans], dtype=pl.String)
    found = np.array(_detected(texts), object)
    others = np.flatnonzero((found != "") & (found != usual.code))
    # Told what to expect, the detector no longer takes Spanish for Galician.
    others = others[np.array(_detected(texts.gather(others), usual.code), object) != usual.code]
    codes[doubtful[others]] = found[others]
    return codes


def is_detectable(code: str) -> bool:
    """Whether the detector knows a language."""
    return code in _names()


def language_name(code: str) -> str:
    """The English name of a language, or else its code."""
    return _names().get(code, code).title() if is_detectable(code) else code


@cache
def _names() -> dict[str, str]:
    known = set(pycld2.DETECTED_LANGUAGES)
    pairs = reversed(pycld2.LANGUAGES)
    return {_ISO_CODES.get(code, code): name for name, code in pairs if name in known}


def _detected(texts: pl.Series, likely: str | None = None) -> Sequence[str]:
    """The code of each text's language, or an empty one where it is unsure."""
    hint = likely and _names()[likely]
    plain = texts.str.head(_CHARACTERS_READ).str.replace_all(_NOT_LANGUAGE, " ")
    answers = (pycld2.detect(text, isPlainText=True, hintLanguage=hint) for text in plain)
    codes = (best[0][1] if is_sure else "" for is_sure, _, best in answers)
    return [_ISO_CODES.get(code, code) if not code.startswith("xx-") else "" for code in codes]

"""What a language is: its stop words, its stemmer, how its text is cut, and the linker's cues."""

import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import Stemmer

from kgtopic.arrays import distinct, expand
from kgtopic.records import record
from kgtopic.text.characters import SILENT, is_unspaced
from kgtopic.text.tokens import Tokens, text_keys


@dataclass(frozen=True)
class Rules:
    """What is particular to a language. One that has no line in `RULES` does without."""

    # Words before a mention that say something of it, and words that mark a post as chat.
    articles: str = ""
    prepositions: str = ""
    chat: str = "rt"
    # Patterns for the end of a noun, each with what replaces it in the plural.
    plurals: Sequence[tuple[str, str]] = ()
    demonym_endings: Sequence[str] = ()
    # Letters of titles, each with another way to write it.
    respellings: Sequence[tuple[str, str]] = ()
    is_spaced: bool = True
    has_capitals: bool = True
    # Whether a word may follow an apostrophe, as in `l'Italie`.
    elides: bool = False


_PLURAL_S = [("[aeo]$", "${0}s")]
_UNSPACED, _CASELESS = Rules(is_spaced=False, has_capitals=False), Rules(has_capitals=False)
RULES = {
    "en": Rules(
        articles="a an the",
        prepositions="in at from near",
        chat="i you my your me u lol rt",
        plurals=[
            ("([^aeiou])y$", "${1}ies"),
            ("(?:ch|sh|x)$", "${0}es"),
            ("(?:[aeiou]y|[^cs]h|^[yh]|[a-gi-rt-wz])$", "${0}s"),
        ],
        demonym_endings="n an ian ese ish i ns ans ians is".split(),
    ),
    "de": Rules(
        articles="der die das den dem des ein eine",
        prepositions="in im aus bei nach",
        chat="ich du mein rt",
        respellings=[("ß", "ss"), ("ä", "ae"), ("ö", "oe"), ("ü", "ue")],
    ),
    "es": Rules("el la los las un una", "en desde", "yo tu mi te rt", _PLURAL_S),
    "fr": Rules("le la les l un une", "en au dans", "je j tu mon rt", _PLURAL_S, elides=True),
    "it": Rules("il lo la l i gli le un una", "in a da", "io tu mio rt", elides=True),
    "pt": Rules("o a os as um uma", "em no na", "eu tu meu rt", _PLURAL_S),
    **dict.fromkeys(["ja", "zh", "th", "lo", "km", "my"], _UNSPACED),
    **dict.fromkeys("ar fa ur he hi bn mr ta te ml kn gu ne si am ka ko".split(), _CASELESS),
}
# What is left of contractions once the apostrophe splits them, and the marks of a retweet.
_FRAGMENTS = "t don didn doesn isn aren wasn weren hasn haven hadn couldn wouldn shouldn ain rt mt"
_SPACY_CODES = {"no": "nb"}


@record("Language")
class Language:
    """A model holds one, so that no upgrade of a library changes its stop words."""

    code: str
    stop_words: list[str]
    # The name or the code of a Snowball algorithm.
    stemmer: str | None

    @property
    def rules(self) -> Rules:
        return RULES.get(self.code, Rules())

    def is_stop_word(self, keys: np.ndarray) -> np.ndarray:
        """Whether each key is that of a stop word."""
        table = self._stop_table
        return table[(keys >> np.uint64(65 - len(table).bit_length())).view(np.int64)] == keys

    def stems(self, words: list[str]) -> list[str]:
        """The stem of each word, or the word itself if there is no stemmer."""
        # A stemmer of its own, because one cannot be shared between threads.
        return Stemmer.Stemmer(self.stemmer, 0).stemWords(words) if self.stemmer else words

    def cut(self, tokens: Tokens) -> Tokens:
        """Where words are not spaced, make a token of each character."""
        if self.rules.is_spaced:
            return tokens
        _, inside = expand(tokens.start + 1, tokens.end - tokens.start - 1)
        codes, flags = tokens.characters.codes, tokens.characters.flags
        is_edge = is_unspaced(codes[inside]) | is_unspaced(codes[inside - 1])
        return tokens.cut_at(inside[is_edge & ((flags[inside] & SILENT) == 0)])

    @cached_property
    def _stop_table(self) -> np.ndarray:
        """A collision-free hash table, which is many times faster than a binary search."""
        keys = distinct(text_keys(self.stop_words))
        keys = keys[keys > 0]
        bits = next(
            n for n in range(12, 30) if len(distinct(keys >> np.uint64(64 - n))) == len(keys)
        )
        table = np.ones(1 << bits, np.uint64)
        table[keys >> np.uint64(64 - bits)] = keys
        return table


@cache
def language_named(code: str) -> Language:
    """The language of an ISO 639 code, with spaCy's stop words and Snowball's stemmer, if any."""
    if code == "en":
        listed = Path(__file__).with_name("stop_words_en.txt").read_text("utf-8")
        _credit, words = listed.split("\n", 1)
        return Language(code, sorted({*words.split(), *_FRAGMENTS.split()}), "porter")
    return Language(code, sorted({*_spacy_stop_words(code), "rt"}), _stemmer_of(code))


def _stemmer_of(code: str) -> str | None:
    try:
        Stemmer.Stemmer(code)
    except KeyError:
        return None
    return code


def _spacy_stop_words(code: str) -> set[str]:
    # The one file is run, because importing spaCy takes seconds.
    spacy = find_spec("spacy")
    folder = Path(str(spacy and spacy.origin)).with_name("lang") / _SPACY_CODES.get(code, code)
    path = folder / "stop_words.py"
    return runpy.run_path(str(path))["STOP_WORDS"] if path.is_file() else set()


ENGLISH = language_named("en")

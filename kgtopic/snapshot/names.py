"""The name index: all that the linker asks of a snapshot."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

import numpy as np

from kgtopic.archive import Arrays
from kgtopic.arrays import pack, positions_in
from kgtopic.snapshot.tables import KeyFilter
from kgtopic.text.languages import Language

LONGEST_NAME = 12
MAX_CANDIDATES = 6
# A count is stored in a byte, as this many times the logarithm of one more.
COUNT_STEPS = 16


class Origin(IntFlag):
    """Why a name may mean an entity."""

    TITLE = 1
    REDIRECT = 2
    ANCHOR = 4
    UNQUALIFIED = 8  # `Mercury` for `Mercury (planet)`, `Columbus` for `Columbus, Ohio`
    DISAMBIGUATION = 16
    SHORTENED = 32  # `Arsenal` for `Arsenal F.C.`
    PLURAL = 64
    DEMONYM = 128
    GUESSED_DEMONYM = 256
    ACRONYM = 512
    INITIALS = 1024
    LAST_WORD = 2048


class Shape(IntFlag):
    """How a name is written. The low four bits hold its number of tokens."""

    TOKENS = 15
    LATER_CAPITAL = 16
    UPPER = 32
    PAUSE = 64


class Kind(IntEnum):
    """The broad kind of an entity."""

    UNTYPED = 0
    OTHER = 1
    PERSON = 2
    PLACE = 3
    COUNTRY = 4
    ORGANISATION = 5
    TEAM = 6
    WORK = 7
    BAND = 8
    EVENT = 9


class Casing(IntEnum):
    """Whether an entity's title is written as a proper name in running text."""

    UNKNOWN = 0
    PROPER = 1
    COMMON = 2


@dataclass(frozen=True)
class Candidates:
    """Entities for a batch of keys; `name` is the position of each one's key in the batch."""

    name: np.ndarray
    entity: np.ndarray
    source: np.ndarray
    shape: np.ndarray
    anchor_share: np.ndarray
    anchor_count: np.ndarray


class NameIndex:
    """Names to candidates, and what is known of entities and words to choose between them."""

    def __init__(self, arrays: Arrays, language: Language) -> None:
        self.language = language
        self._arrays = arrays
        self.names = KeyFilter(arrays["name_filter"])
        self.openings = KeyFilter(arrays["opening_filter"])
        self._related = KeyFilter(arrays["related_filter"])
        self.kind = arrays["kind"]
        self.casing = arrays["casing"]

    def candidates(self, keys: np.ndarray) -> Candidates:
        """The candidates of each key. Sorted keys are looked up fastest."""
        known = self._arrays["key"]
        nearby = np.searchsorted(known, keys)[:, None] + np.arange(MAX_CANDIDATES)
        is_match = (known.take(nearby, mode="clip") == keys[:, None]) & (nearby < len(known))
        name, rows = np.nonzero(is_match)[0], nearby[is_match]
        return Candidates(
            name=name,
            entity=self._arrays["entity"][rows].astype(np.int64),
            source=self._arrays["source"][rows],
            shape=self._arrays["shape"][rows],
            anchor_share=self._arrays["anchor_share"][rows] / 255,
            anchor_count=np.expm1(self._arrays["anchor_count"][rows] / COUNT_STEPS),
        )

    def rank(self, measure: str, entities: np.ndarray) -> np.ndarray:
        """log10 of each entity's rank by `links` or `redirects`, whatever the dump's size."""
        return self._arrays[f"{measure}_rank"][entities] / 32

    def word_uses(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How often the dump's text has each word in lower case, and capitalised mid-sentence."""
        # A key of 0 with no uses comes last, where -1 finds it.
        rows = positions_in(self._arrays["word"][:-1], keys)
        return self._arrays["lower_uses"][rows], self._arrays["capital_uses"][rows]

    def phrase_uses(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `word_uses`, for names of a few tokens."""
        rows = positions_in(self._arrays["phrase"][:-1], keys)
        return self._arrays["phrase_lower"][rows], self._arrays["phrase_capital"][rows]

    @property
    def has_phrases(self) -> bool:
        """Whether phrases were counted. They were not in a snapshot of format 1."""
        return len(self._arrays["phrase"]) > 1

    @property
    def anchors_counted(self) -> int:
        """How many links the anchor texts were counted in; 0 if they have no counts."""
        return int(self._arrays["anchors_counted"][0])

    @property
    def words_counted(self) -> int:
        """How many words of text the uses were counted in."""
        return int(self._arrays["words_counted"][0])

    def are_related(self, entities: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether a property joins each pair, in either direction."""
        return self._related.may_hold(relation_keys(entities, others))


def relation_keys(entities: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A well-mixed key for each unordered pair of entities."""
    keys = pack(np.minimum(entities, others), np.maximum(entities, others)).view(np.uint64)
    for _ in range(2):
        keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93)
    return keys

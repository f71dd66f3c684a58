"""What each Unicode character means to the tokeniser, as a lookup table."""

import sys
import unicodedata

import numpy as np

from kgtopic.arrays import distinct

# A table entry holds these flags in its low byte, and the folded letter above them.
WORD = 1
UPPER = 2
DIGIT = 4
SILENT = 8  # inside a word, but not part of its key: an underscore or a combining accent
PAUSE = 16
FULL_STOP = 32
WALL = 64  # no name reaches across it
SEEN = 128

_ACCENTS = range(0x300, 0x370)
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
# The starts and ends of Thai and Lao, Myanmar, Khmer, kana and Han.
_UNSPACED_RANGES = np.array(
    [0xE00, 0xF00, 0x1000, 0x10A0, 0x1780, 0x1800, 0x3005, 0x3100, 0x3400, 0xA000], np.uint32
)
_UNDECOMPOSED = str.maketrans("øłđıħ", "oldih")

# Filled as characters are met: describing all of Unicode would take a second at each start.
_table = np.zeros(sys.maxunicode + 1, np.uint32)


def describe(codes: np.ndarray) -> np.ndarray:
    """Look up the table entry of each code point."""
    entries = _table.take(codes)
    if not entries.all():
        for code in distinct(codes[entries == 0]).tolist():
            _table[code] = _entry(chr(code)) | SEEN
        entries = _table.take(codes)
    return entries


def is_unspaced(codes: np.ndarray) -> np.ndarray:
    """Whether each code point is of a script that puts no spaces between words."""
    return np.searchsorted(_UNSPACED_RANGES, codes, side="right") % 2 == 1


def _entry(character: str) -> int:
    category = unicodedata.category(character)
    if character == "_" or ord(character) in _ACCENTS:
        return WORD | SILENT
    is_letter = category[0] in "LN" or category in ("Mn", "Mc")
    if is_letter and ord(character) not in _VARIATION_SELECTORS:
        plain = unicodedata.normalize("NFKC", character)[0]
        flags = WORD | UPPER * plain.isupper() | DIGIT * (category[0] == "N")
        return flags | ord(_folded(plain)) << 8
    if character in "\n\r|" or category == "So":
        return WALL | FULL_STOP
    if character in '.!?:…"“':
        return PAUSE | FULL_STOP
    return PAUSE * (character in ",;()[]{}”—")


def _folded(character: str) -> str:
    """Lower-case a letter and take its accents off."""
    base, *marks = list(unicodedata.normalize("NFD", character.lower()))
    only_accents = all(ord(mark) in _ACCENTS for mark in marks)
    return (base if only_accents else character.lower()[0]).translate(_UNDECOMPOSED)

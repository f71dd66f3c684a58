"""Finding the spans of a batch of posts that may be names, and noting how each is written."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cache

import numpy as np

from kgtopic.arrays import offsets_of
from kgtopic.linking.tag_splitting import Words
from kgtopic.snapshot.names import LONGEST_NAME, NameIndex
from kgtopic.text.characters import FULL_STOP, PAUSE, WALL
from kgtopic.text.detection import is_detectable
from kgtopic.text.languages import Language, Rules, language_named
from kgtopic.text.tokens import Tokens, text_keys

_OPENING_TOKENS = 3
_APOSTROPHES = (ord("'"), ord("’"))


class Case(IntEnum):
    """What a mention's capitals say."""

    LOWER = 0
    CAPITAL = 1
    MIXED = 2
    OPENING = 3  # a capital that the start of a sentence explains
    HEADLINE = 4  # capitals in a post that capitalises most words
    UPPER = 5
    HASHTAG = 6
    HANDLE = 7


class Context(IntFlag):
    """What surrounds a mention."""

    IN_PROSE = 1  # the post is whole sentences, without tags or links
    NO_CAPITALS = 2
    AFTER_CAPITAL = 4
    BEFORE_CAPITAL = 8
    AFTER_ARTICLE = 16
    AFTER_PREPOSITION = 32
    PART_OF_TAG = 64
    HAS_PAUSE = 128
    STOP_WORD_EDGE = 256
    ONLY_STOP_WORDS = 512


@dataclass(frozen=True)
class Mentions:
    """Spans of tokens, from `first` up to `stop`, that the name index may know."""

    tokens: Tokens
    first: np.ndarray
    stop: np.ndarray
    key: np.ndarray
    case: np.ndarray
    context: np.ndarray


def find_mentions(
    words: Words, names: NameIndex, spans: np.ndarray | None = None, *, by_language: bool = True
) -> Mentions:
    """All possible mentions, which may overlap; or only the given (start, end) spans.

    With `by_language`, a post in another language than the snapshot's has only its names linked.
    """
    language, rules = names.language, names.language.rules
    languages = words.languages if by_language and is_detectable(language.code) else None
    words = words.cut_by(language)
    tokens, in_tag = words.tokens, words.sigil != 0
    continues_tag = in_tag & (tokens.start == np.roll(tokens.end, 1))
    is_stop, is_foreign = _stop_words(tokens, language, languages)
    if spans is None:
        first, stop = _name_spans(tokens, names, is_stop, in_tag, continues_tag)
    else:
        first = np.searchsorted(tokens.start, spans[:, 0])
        stop = np.searchsorted(tokens.start, spans[:, 1])
        first, stop = first[first < stop], stop[first < stop]
    last = stop - 1

    def count(marks: np.ndarray) -> np.ndarray:
        sums = offsets_of(marks)
        return sums[stop] - sums[first]

    is_word = ~is_stop & ~tokens.is_number
    word_count, capitals = count(is_word), count(is_word & tokens.is_capitalised)
    is_upper = count(tokens.is_upper) == stop - first
    is_headline, style = _styles(tokens, is_word & ~in_tag, in_tag, rules)
    post = tokens.text[first]
    sigil = words.sigil[first]
    case = np.select(
        [
            sigil == ord("#"),
            sigil == ord("@"),
            is_upper & ~is_headline[post],
            (capitals == 0) & (not rules.has_capitals),
            (capitals == 0) & ~is_upper,
            is_headline[post],
            ((tokens.gap[first] & FULL_STOP) != 0) & (capitals == tokens.is_capitalised[first]),
            capitals < word_count,
        ],
        [
            Case.HASHTAG,
            Case.HANDLE,
            Case.UPPER,
            Case.HEADLINE,
            Case.LOWER,
            Case.HEADLINE,
            Case.OPENING,
            Case.MIXED,
        ],
        Case.CAPITAL,
    )

    before, after = _neighbours(tokens, is_word & ~in_tag, continues_tag, rules)
    pauses = (tokens.gap & PAUSE) != 0
    context = (
        style[post]
        | before[first]
        | after[last]
        | (count(pauses) > pauses[first]) * int(Context.HAS_PAUSE)
        | (is_stop[first] | is_stop[last]) * int(Context.STOP_WORD_EDGE)
        | (word_count == 0) * int(Context.ONLY_STOP_WORDS)
    )
    is_bare_phrase = (case == Case.LOWER) & (word_count < 2) & (is_stop[first] | is_stop[last])
    letters = tokens.letter_offsets[stop] - tokens.letter_offsets[first]
    # `US` and `WHO` are names, and `us`, `the way` and `2011` never are.
    may_be_name = np.where(word_count > 0, ~is_bare_phrase, is_upper & ~is_headline[post]) & (
        letters > 1
    )
    is_word_like = (capitals == 0) & (sigil == 0) | (case == Case.OPENING) & (stop - first == 1)
    may_be_name &= ~(is_foreign[post] & is_word_like)
    first, stop = first[may_be_name], stop[may_be_name]
    return Mentions(
        tokens, first, stop, tokens.span_keys(first, stop), case[may_be_name], context[may_be_name]
    )


def _stop_words(
    tokens: Tokens, language: Language, languages: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each token is a stop word, also in its post's language; and each post foreign."""
    is_stop = language.is_stop_word(tokens.key)
    if languages is None:
        return is_stop, np.zeros(tokens.text_count, bool)
    is_foreign = languages != language.code
    for code in set(languages[is_foreign]):
        own = np.flatnonzero((languages == code)[tokens.text])
        is_stop[own] |= language_named(code).is_stop_word(tokens.key[own])
    return is_stop, is_foreign


def _name_spans(
    tokens: Tokens,
    names: NameIndex,
    is_stop: np.ndarray,
    in_tag: np.ndarray,
    continues_tag: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Grow spans a token at a time, for as long as some name opens that way."""
    follows_apostrophe = np.isin(tokens.characters.codes[tokens.start - 1], _APOSTROPHES)
    follows_apostrophe &= tokens.start - 1 == np.roll(tokens.end, 1)
    follows_apostrophe &= not names.language.rules.elides
    # Nothing joins the last token to what follows, and a tag joins only its own words.
    is_joined = ((tokens.gap & WALL) == 0) & (continues_tag | (~in_tag & ~np.roll(in_tag, 1)))
    is_joined = np.append(is_joined, False)
    may_end = ~np.append(follows_apostrophe & (tokens.key == _keys("t")[0]), False)[1:]
    continues_tag = np.append(continues_tag, False)

    is_letter = np.diff(tokens.letter_offsets) == 1
    first, keys = np.flatnonzero(~follows_apostrophe), tokens.key[~follows_apostrophe]
    firsts, stops = [], []
    for size in range(1, LONGEST_NAME + 1):
        stop = first + size
        is_name = names.names.may_hold(keys) & may_end[stop - 1]
        if size == 1:
            is_name &= (~is_stop | tokens.is_upper)[first]
        firsts.append(first.compress(is_name))
        stops.append(firsts[-1] + size)
        grows = is_joined[stop]
        if size <= _OPENING_TOKENS:
            grows &= names.openings.may_hold(keys) | continues_tag[stop] | is_letter[stop - 1]
        first = first.compress(grows)
        if not len(first):
            break
        keys = tokens.span_keys(first, first + size + 1)
    return np.concatenate(firsts), np.concatenate(stops)


def _styles(
    tokens: Tokens, is_word: np.ndarray, in_tag: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each post is capitalised like a headline, and its `Context` flags."""

    def by_post(marks: np.ndarray) -> np.ndarray:
        return np.diff(offsets_of(marks)[tokens.text_offsets])

    words = by_post(is_word)
    capitals = by_post(is_word & tokens.is_capitalised)
    inner_capitals = by_post(is_word & tokens.is_capitalised & ((tokens.gap & FULL_STOP) == 0))
    codes, starts = tokens.characters.codes, tokens.characters.text_starts
    is_prose = (
        (by_post(in_tag) == 0)
        & (by_post((tokens.gap & WALL) != 0) == 1)
        & (by_post(np.isin(tokens.key, _keys(rules.chat))) == 0)
        & (by_post(~tokens.is_capitalised & ~tokens.is_number & ((tokens.gap & WALL) != 0)) == 0)
        & (codes[starts[1:] - 2] == ord("."))
        & (codes[starts[1:] - 3] != ord("."))
    )
    style = is_prose * int(Context.IN_PROSE) | (inner_capitals == 0) * int(Context.NO_CAPITALS)
    return (words > 3) & (capitals >= 0.9 * words), style


def _neighbours(
    tokens: Tokens, is_word: np.ndarray, continues_tag: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """The `Context` flags that each token gets from the one before it, and the one after it."""
    is_capital = is_word & tokens.is_capitalised
    touches = tokens.gap == 0
    gives = (
        (is_capital & ((tokens.gap & FULL_STOP) == 0)) * int(Context.AFTER_CAPITAL)
        | np.isin(tokens.key, _keys(rules.articles)) * int(Context.AFTER_ARTICLE)
        | np.isin(tokens.key, _keys(rules.prepositions)) * int(Context.AFTER_PREPOSITION)
    )
    in_tag = continues_tag * int(Context.PART_OF_TAG)
    before = np.roll(gives, 1) * touches | in_tag
    after = np.roll((is_capital & touches) * int(Context.BEFORE_CAPITAL) | in_tag, -1)
    return before, after


@cache
def _keys(words: str) -> np.ndarray:
    return text_keys(words.split())

"""The forms that an entity's name takes in posts, worked out from the dump alone.

Each function takes and yields tables with a `page` id and a `text`.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kgtopic.arrays import offsets_of
from kgtopic.snapshot.names import LONGEST_NAME, Casing, Kind, Origin, Shape
from kgtopic.text.characters import PAUSE
from kgtopic.text.languages import Language
from kgtopic.text.tokens import tokenise

Form = tuple[pl.DataFrame, Origin]

_TEXT = pl.col("text")
_KIND = pl.col("kind")
_BRACKETED = r" \([^()]*\)$"
_DROPPED_IN_SPEECH = (
    r"^(?:The|\d{4}(?:[–-]\d+)?) |"
    r",? (?:A?\.?F\.?C\.?|C\.?F\.?|S\.?C\.?|Inc\.?|Ltd\.?|plc|Corporation|Company|Group|"
    r"Province|Governorate|Region|State|District|County|Oblast)$"
)
_DEMONYM_STEM = r"(?:istan|ey|ia|and|en|on|[aeoy])$"


def name_rows(names: pl.DataFrame, source: Origin, language: Language) -> pl.DataFrame:
    """Replace each text by its key and shape, and list the keys of its opening tokens."""
    tokens = language.cut(tokenise(names["text"].to_list()))
    first, stop = tokens.text_offsets[:-1], tokens.text_offsets[1:]
    sizes = stop - first

    def after_first(marks: np.ndarray) -> np.ndarray:
        sums = offsets_of(marks)
        return sums[stop] - sums[np.minimum(first + 1, stop)]

    upper = offsets_of(tokens.is_upper)
    shape = (
        np.minimum(sizes, Shape.TOKENS)
        | (after_first(tokens.is_capitalised) > 0) * int(Shape.LATER_CAPITAL)
        | (upper[stop] - upper[first] == sizes) * int(Shape.UPPER)
        | (after_first((tokens.gap & PAUSE) != 0) > 0) * int(Shape.PAUSE)
    )
    # The keys of a name's first one and two tokens tell the linker when to read on.
    openings = {
        f"opening_{size}": np.where(
            sizes > size, tokens.span_keys(first, np.minimum(first + size, stop)), 0
        )
        for size in (1, 2, 3)
    }
    rows = pl.DataFrame(
        {
            "key": tokens.span_keys(first, stop),
            "page": names["page"].cast(pl.Int32),
            "source": np.full(len(sizes), source, np.uint16),
            "shape": shape.astype(np.uint8),
            "uses": names.get_column("uses", default=pl.zeros(len(sizes), pl.UInt32, eager=True)),
            **openings,
        }
    )
    return rows.filter((sizes > 0) & (sizes <= LONGEST_NAME))


def titles(entities: pl.DataFrame) -> Iterator[Form]:
    """Titles, whole and without what only tells them from namesakes."""
    yield entities, Origin.TITLE
    yield _rewritten(entities, _BRACKETED, ""), Origin.UNQUALIFIED
    maybe_places = entities.filter(_KIND.is_in([Kind.UNTYPED, Kind.PLACE]))
    yield _rewritten(maybe_places, r", \p{Lu}.*$", ""), Origin.UNQUALIFIED


def respelled(entities: pl.DataFrame, language: Language) -> Iterator[Form]:
    """Titles as capitals and hashtags write them: `GIESSEN`, `#Koeln`."""
    if spellings := dict(language.rules.respellings):
        names = unqualified(entities.filter(_TEXT.str.contains_any(list(spellings))))
        yield names.with_columns(_TEXT.str.replace_many(spellings)), Origin.REDIRECT


def redirects(pages: pl.DataFrame) -> Iterator[Form]:
    """The titles of redirects."""
    is_qualified = _TEXT.str.ends_with(")")
    yield pages.filter(~is_qualified), Origin.REDIRECT
    yield unqualified(pages.filter(is_qualified)), Origin.DISAMBIGUATION


def unqualified(pages: pl.DataFrame) -> pl.DataFrame:
    """Titles without the bracket that tells them from namesakes."""
    return pages.with_columns(_TEXT.str.replace(_BRACKETED, ""))


def nicknames(well_known: pl.DataFrame, language: Language) -> Iterator[Form]:
    """What posts call an entity that their readers know already."""
    entities = unqualified(well_known)
    proper = entities.filter(pl.col("casing") != Casing.COMMON)
    yield _rewritten(entities, _DROPPED_IN_SPEECH, ""), Origin.SHORTENED
    by_last_word = proper.filter(_KIND.is_in([Kind.PERSON, Kind.TEAM]))
    yield _rewritten(by_last_word, r"^.* (\p{Lu}\p{Ll}{2}\S*)$", "$1"), Origin.LAST_WORD

    bodies = proper.filter(_KIND.is_in([Kind.UNTYPED, Kind.ORGANISATION, Kind.COUNTRY]))
    initials = bodies.with_columns(_TEXT.str.extract_all(r"\b\p{Lu}").list.join(""))
    yield initials.filter(_TEXT.str.len_chars().is_between(2, 6)), Origin.INITIALS

    nouns = entities.filter(pl.col("casing") != Casing.PROPER)
    for ending, plural in language.rules.plurals:
        yield _rewritten(nouns, ending, plural), Origin.PLURAL

    countries = entities.filter(_KIND == Kind.COUNTRY)
    stemmed = _rewritten(countries, _DEMONYM_STEM, "").filter(_TEXT.str.len_chars() > 2)
    for ending in language.rules.demonym_endings:
        yield pl.concat([countries, stemmed]).with_columns(_TEXT + ending), Origin.GUESSED_DEMONYM


def acronyms(descriptions: pl.DataFrame) -> Iterator[Form]:
    """Acronyms as first sentences give them: `The National Football League (NFL) is`."""
    pattern = r"^[^.(]{8,90}\((?:[^()]{0,60}[ ;])?(\p{Lu}{2,6})[);,]"
    yield descriptions.with_columns(_TEXT.str.extract(pattern)).drop_nulls(), Origin.ACRONYM


def demonyms(descriptions: pl.DataFrame, countries: pl.DataFrame) -> Iterator[Form]:
    """Words such as `French`, from the `country` of most pages that say `is a French ...`."""
    pattern = r" (?:is|was) an? ((?:(?:North|South|New|Sri) )?\p{Lu}\p{Ll}+) \p{Ll}"
    said = descriptions.with_columns(_TEXT.str.extract(pattern)).drop_nulls()
    votes = said.join(countries, on="page").group_by("text", "country").len()
    agreed = votes.filter(
        pl.col("len") >= 3, pl.col("len") > 0.4 * pl.col("len").sum().over("text")
    )
    yield agreed.select("text", page="country"), Origin.DEMONYM


def _rewritten(names: pl.DataFrame, pattern: str, replacement: str) -> pl.DataFrame:
    """The names that match a pattern, with the match replaced."""
    matching = names.filter(_TEXT.str.contains(pattern))
    return matching.with_columns(_TEXT.str.replace(pattern, replacement))

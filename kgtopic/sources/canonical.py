"""Triples with every IRI in the one spelling that holds for all releases."""

from collections.abc import Iterable, Sequence

import polars as pl

from kgtopic.sources.escapes import decoded, unescaped
from kgtopic.sources.iris import HOST, KEPT_ELSEWHERE, UNSAFE, full

_ESCAPES = {character: f"%{ord(character):02X}" for character in UNSAFE}
_FORBIDDEN = {c: escape for c, escape in _ESCAPES.items() if c not in KEPT_ELSEWHERE}
_NAMESPACE = f"^{HOST}(?:resource|property)/"


def canonical_iris(iris: pl.Series) -> pl.Series:
    """Respell the IRIs of resources and of infobox properties, as `iris.canonical` does one."""
    result = unescaped(iris).clone()
    # An escape may spell a character that no IRI can hold, and that no server would take.
    spelled = iris.str.contains(r"[\\^`{|}]").arg_true()
    if len(spelled):
        result = result.scatter(spelled, result.gather(spelled).str.replace_many(_FORBIDDEN))
    rows = iris.str.contains(rf"(?s){_NAMESPACE}.*[%\\#?\[\]^`{{|}}]").arg_true()
    if len(rows):
        own = iris.gather(rows)
        names = escaped(decoded(own.str.replace(_NAMESPACE, "")))
        result = result.scatter(rows, own.str.extract(_NAMESPACE, 0) + names)
    return result


def escaped(titles: pl.Series) -> pl.Series:
    """Titles as they stand in canonical IRIs."""
    return titles.str.replace_many(_ESCAPES)


def quoted(texts: pl.Expr) -> pl.Expr:
    """Texts as N-Triples writes them."""
    inner = texts.str.replace_many(["\\", '"', "\n", "\r"], ["\\\\", '\\"', "\\n", "\\r"])
    return pl.format('"{}"', inner)


def hierarchy_triples(hierarchy: Iterable[Sequence[str]]) -> pl.DataFrame:
    """Triples that say of each class that it implies another."""
    rows = [
        (f"<{narrow}>", f"<{full('rdfs:subClassOf')}>", f"<{wide}>") for narrow, wide in hierarchy
    ]
    columns = dict.fromkeys(["subject", "predicate", "object"], pl.String)
    return pl.DataFrame(rows, columns, orient="row")


def lines_of(triples: pl.DataFrame) -> pl.Series:
    """A line of N-Triples for each triple."""
    return triples.select(pl.format("{} {} {} .\n", "subject", "predicate", "object")).to_series()

"""Parsing N-Triples and N-Quads lines in bulk. A bad line is reported and costs only itself."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgtopic.sources.escapes import decoded, unescaped

_CODE_POINT = r"\\u[0-9A-Fa-f]{4}|\\U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4}"
_IRI = rf'<(?:[^\x00-\x20<>"\\\x{{FFFD}}]|{_CODE_POINT})+>'
_LITERAL = rf""""(?:[^"\\]|\\[tbnrf"'\\]|{_CODE_POINT})*"(?:@[A-Za-z][A-Za-z0-9-]*|\^\^{_IRI})?"""
_BLANK = r"_:[A-Za-z0-9_.-]+"
_FROM_OBJECT = rf"(?:{_IRI}|{_LITERAL}|{_BLANK})[ \t]*(?:{_IRI}[ \t]*)?\.[ \t\r]*(?:#.*)?$"
_HARMLESS = rf"^\s*(?:#|$)|^{_BLANK}[ \t]*{_IRI}[ \t]*{_FROM_OBJECT}"


@dataclass(frozen=True)
class Triples:
    """The triples among some lines.

    In `terms`, `subject` and `predicate` are IRIs as spelled, each in its `<` and `>`, and
    `rest` is the line from the object on. `bad_lines` counts from 0.
    """

    terms: pl.DataFrame
    line_count: int
    bad_lines: list[int]


def parse_triples(chunk: bytes) -> Triples:
    """Split whole lines into terms."""
    lines = _lines(chunk.removeprefix(b"\xef\xbb\xbf"))
    terms = _split(lines)
    is_triple = _is_valid(terms)
    if is_triple.all():
        return Triples(terms, len(lines), [])
    others = np.flatnonzero(~is_triple)
    # The few lines with other white space are brought to the usual form.
    respaced = lines.gather(others).str.replace(r"^[ \t]*(<[^>]*>)[ \t]*(<[^>]*>)[ \t]*", "$1 $2 ")
    is_triple[others] = is_mended = _is_valid(_split(respaced))
    if is_mended.any():
        terms = _split(lines.scatter(others, respaced))
    bad_lines = others[~is_mended & ~respaced.str.contains(_HARMLESS).to_numpy()]
    return Triples(terms.filter(is_triple), len(lines), bad_lines.tolist())


def is_resource(terms: pl.Series, namespace: str) -> pl.Series:
    """Whether each term is in a namespace of resources."""
    return terms.str.starts_with(f"<{namespace}")


def titles_in(terms: pl.Series, namespace: str) -> pl.Series:
    """The title of each resource."""
    return decoded(_before_closing(terms.str.strip_prefix(f"<{namespace}")))


def iris_in(terms: pl.Series) -> pl.Series:
    """The IRI that each term opens with, as spelled."""
    return _before_closing(terms.str.strip_prefix("<"))


def is_literal(rests: pl.Series, language: str) -> pl.Series:
    """Whether each object is a literal that is not marked as another language."""
    return rests.str.contains(rf'^"(?:[^"\\]|\\.)*"(?:[^@]|@(?i:{language})[^A-Za-z])')


def literals_in(rests: pl.Series) -> pl.Series:
    """The text of each literal."""
    quoted = rests.str.extract(r'^"(?:[^"\\]|\\.)*"', 0)
    return unescaped(quoted.str.strip_prefix('"').str.strip_suffix('"'))


def _split(lines: pl.Series) -> pl.DataFrame:
    terms = lines.str.splitn(" ", 3).struct.unnest().fill_null("")
    terms.columns = ["subject", "predicate", "rest"]
    return terms


def _is_valid(terms: pl.DataFrame) -> np.ndarray:
    """Subjects come in runs and predicates are few, so each is checked once."""
    runs, predicates = terms["subject"].rle().struct.unnest(), terms["predicate"].unique()
    is_valid = np.repeat(runs["value"].str.contains(f"^{_IRI}$").to_numpy(), runs["len"].to_numpy())
    if len(invalid := predicates.filter(~predicates.str.contains(f"^{_IRI}$"))):
        is_valid &= ~terms["predicate"].is_in(invalid.implode()).to_numpy()
    return is_valid & terms["rest"].str.contains(f"^{_FROM_OBJECT}").to_numpy()


def _before_closing(terms: pl.Series) -> pl.Series:
    return terms.str.splitn(">", 2).struct.field("field_0")


def _lines(chunk: bytes) -> pl.Series:
    try:
        return pl.read_lines(chunk).to_series()
    except pl.exceptions.ComputeError:
        # A byte that is not UTF-8 becomes U+FFFD, which makes a bad line of an IRI that holds it.
        return pl.read_lines(chunk.decode(errors="replace").encode()).to_series()

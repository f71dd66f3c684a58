"""Parsing N-Triples and N-Quads lines in bulk. A bad line is reported and costs only itself."""

from dataclasses import dataclass

import polars as pl

from kgtopic.dumps.escapes import decoded, unescaped
from kgtopic.dumps.iris import RESOURCE

_CODE_POINT = r"\\u[0-9A-Fa-f]{4}|\\U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4}"
_IRI = rf'<(?:[^\x00-\x20<>"\\\x{{FFFD}}]|{_CODE_POINT})+>'
_LITERAL = rf""""(?:[^"\\]|\\[tbnrf"'\\]|{_CODE_POINT})*"(?:@[A-Za-z][A-Za-z0-9-]*|\^\^{_IRI})?"""
_BLANK = r"_:[A-Za-z0-9_.-]+"
_AFTER_SUBJECT = (
    rf"[ \t]*{_IRI}[ \t]*(?:{_IRI}|{_LITERAL}|{_BLANK})[ \t]*(?:{_IRI}[ \t]*)?\.[ \t\r]*(?:#.*)?$"
)
_TRIPLE = rf"^[ \t]*{_IRI}{_AFTER_SUBJECT}"
_HARMLESS = rf"^\s*(?:#|$)|^{_BLANK}{_AFTER_SUBJECT}"


@dataclass(frozen=True)
class Triples:
    """The triples among some lines.

    In `terms`, `subject` and `predicate` are IRIs as spelled, each with its opening `<`, and
    `rest` is the line from the object on. `bad_lines` counts from 0.
    """

    terms: pl.DataFrame
    line_count: int
    bad_lines: list[int]


def parse_triples(chunk: bytes) -> Triples:
    """Split whole lines into terms."""
    lines = _lines(chunk.removeprefix(b"\xef\xbb\xbf"))
    is_triple = lines.str.contains(_TRIPLE)
    others = (~is_triple).arg_true()
    bad_lines = others.filter(~lines.gather(others).str.contains(_HARMLESS))
    # An IRI cannot hold `>`, so the first two end the subject and the predicate.
    terms = lines.filter(is_triple).str.splitn(">", 3).struct.unnest()
    terms.columns = ["subject", "predicate", "rest"]
    return Triples(terms.select(pl.all().str.strip_chars_start()), len(lines), bad_lines.to_list())


def is_resource(terms: pl.Series) -> pl.Series:
    """Whether each term is in DBpedia's resource namespace."""
    return terms.str.starts_with(f"<{RESOURCE}")


def titles_in(terms: pl.Series) -> pl.Series:
    """The title of each resource."""
    return decoded(_before_closing(terms.str.strip_prefix(f"<{RESOURCE}")))


def iris_in(terms: pl.Series) -> pl.Series:
    """The IRI that each term opens with, as spelled."""
    return _before_closing(terms.str.strip_prefix("<"))


def is_english_literal(rests: pl.Series) -> pl.Series:
    """Whether each object is a literal that is not marked as another language."""
    return rests.str.contains(r'^"(?:[^"\\]|\\.)*"(?:[^@]|@(?i:en)[^A-Za-z])')


def literals_in(rests: pl.Series) -> pl.Series:
    """The text of each literal."""
    quoted = rests.str.extract(r'^"(?:[^"\\]|\\.)*"', 0)
    return unescaped(quoted.str.strip_prefix('"').str.strip_suffix('"'))


def _before_closing(terms: pl.Series) -> pl.Series:
    return terms.str.splitn(">", 2).struct.field("field_0")


def _lines(chunk: bytes) -> pl.Series:
    # A byte that is not UTF-8 becomes U+FFFD, which makes a bad line of an IRI that holds it.
    text = chunk if chunk.isascii() else chunk.decode(errors="replace").encode()
    return pl.read_lines(text).to_series()

"""The queries of `sparql/`, and binding their parameters as RDF terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.sources.iris import (
    CATEGORY,
    CATEGORY_PREFIX,
    ENGLISH_EDITION,
    KEPT_ELSEWHERE,
    PROPERTY,
    RESOURCE,
    Edition,
    canonical,
    full,
    iri_of,
    is_infobox,
    title_of,
)

_VALUES = re.compile(r"VALUES \?(\w+) \{[^{}\n]*\}")
_NUMBERS = {"depth": ("0", "1", "2"), "whole": ("0", "1")}


@dataclass(frozen=True)
class Query:
    """A query, whose parameters are its `VALUES` clauses. `text` is what to send."""

    name: str
    source: str
    bound: tuple[tuple[str, str], ...] = ()
    form: str = "SELECT"
    edition: Edition = ENGLISH_EDITION

    @property
    def purpose(self) -> str:
        """What it finds."""
        return " ".join(self.source.partition("\n# Parameters")[0].replace("#", "").split())

    @property
    def parameters(self) -> list[str]:
        """The variables that can be bound."""
        described = self.source.partition("# Parameters")[2].partition("# Columns")[0]
        names = dict.fromkeys(_VALUES.findall(self.source))
        return [name for name in names if f"?{name}" in described or not described]

    @property
    def names_graphs(self) -> bool:
        """Whether it says itself which graphs it reads."""
        return bool(re.search(r"(?im)^(?!\s*#).*\b(GRAPH|FROM( NAMED)?)\s*[?$<]", self.text))

    @property
    def text(self) -> str:
        """The query, with its examples replaced by what has been bound."""
        terms = dict(self.bound)
        return _VALUES.sub(
            lambda m: f"VALUES ?{m[1]} {{ {terms[m[1]]} }}" if m[1] in terms else m[0], self.source
        )

    def in_edition(self, edition: Edition) -> Query:
        """For the graph of another language, with its namespaces in place of the English ones."""
        own = {CATEGORY: edition.category, RESOURCE: edition.resource}
        own |= {PROPERTY: edition.infobox_property, '"en")': f'"{edition.language}")'}
        # Only whole namespaces, so that an IRI which is written out stays as it is.
        pattern = rf"""(?:{CATEGORY}|{RESOURCE}|{PROPERTY})(?=[>"])|(?<=\), )"en"\)"""
        source = re.sub(pattern, lambda found: own[found[0]], self.source)
        return replace(self, source=source, edition=edition)

    def bind(self, **values: Any) -> Query:
        """Give parameters a value or a list of values, which can never become part of the query.

        A string is an IRI, a prefixed name such as `dbo:Weapon`, or a page's title. An rdflib
        term is taken as it is, and a number is a literal.
        """
        bound = dict(self.bound)
        for name, value in values.items():
            if name not in self.parameters:
                raise KgtopicError(
                    f"The query {self.name} has no parameter {name}. It has: "
                    f"{listed(self.parameters)}."
                )
            items = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
            bound[name] = " ".join(_term(item, name, self.edition) for item in items)
        return replace(self, bound=tuple(bound.items()))


def query_names() -> list[str]:
    """The names of all queries."""
    return sorted(path.stem for path in _folder().glob("*.rq"))


@cache
def load_query(name: str) -> Query:
    """A query of the library, such as `entity-classes`.

    >>> "resource/Berlin>" in kgtopic.load_query("entity-classes").bind(entity="Berlin").text
    True
    """
    name = name.removesuffix(".rq").lower().replace("_", "-")
    if name not in query_names():
        raise KgtopicError(
            f"There is no query {name}.{suggestion(name, query_names())} See `kgtopic sparql list`."
        )
    return Query(name, (_folder() / f"{name}.rq").read_text("utf-8"))


def _folder() -> Path:
    shipped = Path(__file__).with_name("sparql")
    return shipped if shipped.exists() else Path(__file__).parents[3] / "sparql"


def _term(value: Any, parameter: str, edition: Edition) -> str:
    from rdflib import Literal, URIRef

    if isinstance(value, URIRef):
        return f"<{iri_of(value, '', keep=KEPT_ELSEWHERE)}>"
    if allowed := _NUMBERS.get(parameter):
        if str(value) not in allowed:
            raise KgtopicError(f"A query's {parameter} is one of {listed(allowed)}, not {value!r}.")
        return str(value)
    if isinstance(value, Literal) or not isinstance(value, str):
        # Servers undo \u escapes before parsing, so a backslash must not be followed by a `u`.
        return re.sub(r"(?<=\\\\)[uU]", lambda m: f"\\u{ord(m[0]):04X}", Literal(value).n3())
    name = full(
        value.strip().removeprefix("<").removesuffix(">")
        if value.strip().startswith("<")
        else value.strip()
    )
    if re.match("https?://|urn:", title_of(name)):
        return _term(URIRef(canonical(name)), parameter, edition)
    title = title_of(name)
    if parameter in ("root", "category") and not is_infobox(name):
        title = title.removeprefix(CATEGORY_PREFIX).removeprefix(edition.category_prefix)
        return f"<{iri_of(title, edition.category)}>"
    return f"<{iri_of(title, edition.resource)}>"

"""A user's own query, which is parsed here so that nothing but a read reaches a store."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyparsing import ParseBaseException, ParseResults
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from kgtopic.errors import KgtopicError
from kgtopic.snapshot.endpoint.queries import Query
from kgtopic.sources.iris import PREFIXES

_USUAL_PREFIXES = PREFIXES | {
    "dcterms": PREFIXES["dct"],
    "dc": "http://purl.org/dc/elements/1.1/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "geo": "http://www.w3.org/2003/01/geo/wgs84_pos#",
    "georss": "http://www.georss.org/georss/",
    "prov": "http://www.w3.org/ns/prov#",
    "yago": "http://dbpedia.org/class/yago/",
}
_UPDATE = re.compile(
    r"(?im)(^|[>;}])\s*(insert|delete|drop|clear|load|create|with|copy|move|add)\s"
)
# Through these, a SELECT can run any of Virtuoso's procedures.
_PROCEDURES = re.compile(r"(?i)(sql|bif):|https?://www\.openlinksw\.com/schemas?/(sql|bif)")


def read_query(path: str) -> Query:
    """The query in a file or, for `-`, on standard input. DBpedia's prefixes are known."""
    name = "standard input" if path == "-" else path
    try:
        source = (sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()).decode(
            "utf-8-sig"
        )
        prologue, body = parseQuery(source)
    except UnicodeDecodeError as error:
        raise KgtopicError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    except (ParseBaseException, RecursionError, ValueError) as error:
        if _UPDATE.search(source):
            raise KgtopicError(f"{name} is an update, and an update is never run.") from error
        place = re.sub(r"^.*?(?=found )|\(at char \d+\), ", "", str(error))
        raise KgtopicError(f"{name} is no query of SPARQL 1.1, or has a typo: {place}.") from error
    declared = {line.prefix: str(line.iri) for line in prologue if line.name == "PrefixDecl"}
    nodes = list(_nodes(body))
    for node in nodes:
        if node.name == "ServiceGraphPattern":
            raise KgtopicError(f"{name} has a SERVICE clause. Ask that server with --endpoint URL.")
        if node.name == "Function" and _PROCEDURES.match(called := _iri(node.iri, declared)):
            raise KgtopicError(f"{name} calls the server's procedure {called}, which could write.")
    used = {node.prefix for node in nodes if node.name == "pname"}
    if unknown := sorted(filter(None, used - {*declared, *_USUAL_PREFIXES})):
        raise KgtopicError(f"{name} uses {unknown[0]}:, so it needs PREFIX {unknown[0]}: <...>.")
    # On the first line, so that a server's messages name the right ones.
    needed = used - set(declared)
    usual = (f"PREFIX {p}: <{iri}> " for p, iri in _USUAL_PREFIXES.items() if p in needed)
    return Query(name, "".join(usual) + source, form=body.name.removesuffix("Query").upper())


def _iri(term: Any, declared: dict[str, str]) -> str:
    if not isinstance(term, CompValue):
        return str(term)
    return declared.get(term.prefix, f"{term.prefix}:") + (term.localname or "")


def _nodes(tree: Any) -> Iterator[CompValue]:
    if isinstance(tree, CompValue):
        yield tree
        tree = list(tree.values())
    for part in tree if isinstance(tree, list | ParseResults) else ():
        yield from _nodes(part)

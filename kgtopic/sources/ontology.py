"""The class hierarchy."""

from collections.abc import Iterable
from pathlib import Path

import networkx as nx
import pyoxigraph

from kgtopic.errors import KgtopicError
from kgtopic.sources.files import chunks_of
from kgtopic.sources.iris import full

# DBpedia's own transitive type files follow both, so direct types must too to give equal classes.
IMPLIES_CLASS = (full("rdfs:subClassOf"), full("owl:equivalentClass"))


def read_statements(path: Path) -> bytes:
    """An ontology in RDF/XML, as lines of N-Triples."""
    content = b"".join(chunk for chunk, _ in chunks_of(path))
    try:
        quads = pyoxigraph.parse(content, pyoxigraph.RdfFormat.RDF_XML, lenient=True)
        return "".join(f"{quad.triple} .\n" for quad in quads).encode() or b"\n"
    except SyntaxError as error:
        raise KgtopicError(f"{path} is not an ontology in RDF/XML: {error}") from error


def implied_classes(
    classes: Iterable[str], hierarchy: Iterable[tuple[str, str]]
) -> dict[str, set[str]]:
    """Map each class to itself and all the classes that it implies."""
    graph = nx.DiGraph(list(hierarchy))
    return {iri: {iri, *(nx.descendants(graph, iri) if iri in graph else ())} for iri in classes}

"""An entity's meta graph and a topic graph, as RDF and as networkx graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kgtopic import defaults
from kgtopic.errors import KgtopicError
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.snapshot.diff import entity_facts
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.snapshot.store import open_snapshot
from kgtopic.sources.iris import PREFIXES, full, short
from kgtopic.topics import Topic

if TYPE_CHECKING:
    import networkx as nx
    import rdflib

_PREDICATES = {Facet.CLASS: full("rdf:type"), Facet.CATEGORY: full("dct:subject")}


@dataclass(frozen=True)
class Subgraph:
    """Triples of IRIs. A snapshot keeps no property's value, so such an object is `None`."""

    triples: list[tuple[str, str, str | None]]

    def to_rdflib(self) -> rdflib.Graph:
        """The triples, with a blank node for a value that is not kept."""
        import rdflib

        graph = rdflib.Graph(bind_namespaces="none")
        for prefix, namespace in PREFIXES.items():
            graph.bind(prefix, namespace)
        for subject, predicate, object_ in self.triples:
            value = rdflib.URIRef(object_) if object_ else rdflib.BNode()
            graph.add((rdflib.URIRef(subject), rdflib.URIRef(predicate), value))
        return graph

    def to_networkx(self) -> nx.DiGraph:
        """Nodes are IRIs with a `label`, and edges have a `predicate`. A property is a node."""
        import networkx as nx

        graph = nx.DiGraph()
        for subject, predicate, object_ in self.triples:
            graph.add_edge(subject, object_ or predicate, predicate=predicate)
        nx.set_node_attributes(graph, {iri: short(iri) for iri in graph}, "label")
        return graph


def meta_graph(dump: str | Snapshot, entity: str) -> Subgraph:
    """An entity's classes, categories and properties.

    >>> kgtopic.meta_graph("demo-2010", "Averil").triples[0][0]
    'http://dbpedia.org/resource/Port_Averil'
    """
    snapshot = open_snapshot(dump)
    facts = entity_facts(snapshot, entity)
    if not facts[Facet.ENTITY]:
        raise KgtopicError(f"Snapshot {snapshot.name} has no entity {entity}.")
    subject = facts[Facet.ENTITY][0]
    triples: list[tuple[str, str, str | None]] = [
        (subject, predicate, iri)
        for facet, predicate in _PREDICATES.items()
        for iri in facts.get(facet, [])
    ]
    stated = {predicate for _, predicate, _ in triples}
    return Subgraph(
        triples + [(subject, iri, None) for iri in facts[Facet.PROPERTY] if iri not in stated]
    )


def topic_graph(
    dump: str | Snapshot, roots: Topic | str | Sequence[str], *, depth: int = defaults.DEPTH
) -> Subgraph:
    """A topic's categories, and its entities with the facts that put them in it.

    >>> kgtopic.topic_graph("demo-2010", "War").to_networkx().number_of_edges()
    20
    """
    snapshot = open_snapshot(dump)
    graph = TopicGraph(
        snapshot, roots if isinstance(roots, Topic) else Topic.of_roots(roots, depth=depth)
    )
    categories = snapshot.topic_categories(graph.roots)
    edges = [
        (
            Facet.CATEGORY,
            categories,
            full("skos:broader"),
            Facet.CATEGORY,
            snapshot.parents(categories),
            categories,
        )
    ]
    for facet, inside in (
        (Facet.CATEGORY, categories),
        (Facet.CLASS, np.array(graph.roots.classes, np.int64)),
    ):
        matrix = snapshot.features(facet, graph.entities)
        edges.append((Facet.ENTITY, graph.entities, _PREDICATES[facet], facet, matrix, inside))
    triples: list[tuple[str, str, str | None]] = []
    for subject_facet, subjects, predicate, facet, matrix, inside in edges:
        rows, columns = matrix.nonzero()
        kept = np.isin(columns, inside)
        ends = (
            snapshot.iris(subject_facet, subjects[rows[kept]]),
            snapshot.iris(facet, columns[kept]),
        )
        triples += [(subject, predicate, object_) for subject, object_ in zip(*ends, strict=True)]
    return Subgraph(triples)

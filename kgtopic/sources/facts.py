"""Facts as every source hands them to the builder: batches of (role, page, value)."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kgtopic.sources.iris import full

LONGEST_DESCRIPTION = 500

# What a snapshot uses each predicate for. The first of a role is the one that is written.
PREDICATES = {
    role: list(map(full, predicates))
    for role, predicates in {
        "labels": ["rdfs:label"],
        "types": ["rdf:type"],
        "categories": ["dct:subject", "skos:subject"],
        "broader": ["skos:broader"],
        "redirects": ["dbo:wikiPageRedirects"],
        "disambiguations": ["dbo:wikiPageDisambiguates"],
        "page_links": ["dbo:wikiPageWikiLink"],
        "in_link_counts": ["dbo:wikiPageInLinkCount"],
        "anchors": ["dbo:wikiPageWikiLinkText"],
        "descriptions": ["rdfs:comment"],
        "long_descriptions": ["dbo:abstract"],
        "demonyms": ["dbp:demonym", "dbo:demonym"],
    }.items()
}
TEXT_ROLES = {"labels", "anchors", "demonyms", "in_link_counts"}
TEXT_ROLES |= {"descriptions", "long_descriptions"}
# DBpedia's own transitive type files follow both, so direct types must too to give equal classes.
IMPLIES_CLASS = (full("rdfs:subClassOf"), full("owl:equivalentClass"))
_ROLES = {predicate: role for role, own in PREDICATES.items() for predicate in own}


def is_bookkeeping(predicate: str) -> bool:
    """Whether a predicate describes the Wikipedia page and not the entity."""
    return predicate.replace("#", "/").rpartition("/")[2].startswith("wikiPage")


def role_of(predicate: str) -> str:
    """What a load uses a predicate's triples for."""
    return _ROLES.get(predicate, "ignored" if is_bookkeeping(predicate) else "related")


@dataclass
class FactBatch:
    """Some facts. A page is a position in `titles`, and a predicate one in `predicates`.

    By role, `links` pairs pages with pages, and `texts` pairs pages with texts or, for `types`,
    with the IRIs of classes. `properties` pairs pages with the predicates that they have.
    """

    titles: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    predicates: list[str] = field(default_factory=list)
    properties: tuple[np.ndarray, np.ndarray] = (np.zeros(0, int), np.zeros(0, int))
    links: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    texts: dict[str, tuple[np.ndarray, pl.Series]] = field(default_factory=dict)
    # Classes, each with one that it implies.
    hierarchy: list[tuple[str, str]] = field(default_factory=list)
    opens_file: bool = False

    def pages(self, titles: pl.Series) -> np.ndarray:
        """Add titles, and return their positions."""
        first = len(self.titles)
        self.titles = pl.concat([self.titles, titles])
        return np.arange(first, len(self.titles))

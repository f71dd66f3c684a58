"""A topic's graph in one snapshot, and the four weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgtopic import defaults
from kgtopic.arrays import distinct
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.linking.linker import Linker
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.interface import Facet, Roots, Snapshot
from kgtopic.snapshot.store import open_snapshot
from kgtopic.sources.iris import CATEGORY, DBO, iri_of, short
from kgtopic.topics import Topic

if TYPE_CHECKING:
    import pandas as pd


class TopicGraph:
    """The part of a snapshot that stands for a topic."""

    def __init__(self, snapshot: Snapshot, topic: Topic) -> None:
        self.snapshot = snapshot
        self.topic = topic
        categories = [iri_of(title, CATEGORY) for title in topic.categories]
        self.roots = Roots(
            self._ids(Facet.CATEGORY, categories),
            self._ids(Facet.CLASS, topic.classes),
            topic.depth,
        )
        self.entities = snapshot.topic_entities(self.roots)
        self._weights: dict[str, np.ndarray] = {}
        if not len(self.entities):
            near = "".join(_near_names(snapshot, Facet.CATEGORY, iri) for iri in categories)
            raise KgtopicError(
                f"The topic {topic.name} has no entities in snapshot {snapshot.name} within "
                f"{topic.depth} steps of "
                f"{listed(topic.categories) if categories else 'its roots'}. "
                f"Raise the depth, or add a root.{near}"
            )

    def weights(self, facet: Facet, features: np.ndarray) -> np.ndarray:
        """The weight of each of a view's features, before the square root."""
        if facet == Facet.ENTITY:
            categorised = self.snapshot.counts["entities with a category"]
            return self.snapshot.sharing_counts(features) / max(categorised, 1)
        if facet not in self._weights:
            counts = self.snapshot.topic_counts(facet, self.roots, self.entities)
            totals = len(self.entities) if facet == Facet.CATEGORY else self.snapshot.totals(facet)
            self._weights[facet] = counts / np.maximum(totals, 1)
        return self._weights[facet][features]

    def table(self, entities: np.ndarray | None = None) -> pl.DataFrame:
        """All weights but zeros, highest first. `Res` is for `entities`, or the topic's own."""
        parts = []
        for facet in filter(
            self.snapshot.has, (Facet.CLASS, Facet.CATEGORY, Facet.PROPERTY, Facet.ENTITY)
        ):
            if facet == Facet.ENTITY:
                features = self.entities if entities is None else entities
            else:
                features = np.arange(self.snapshot.width(facet))
            weights = self.weights(facet, features)
            iris = pl.Series(self.snapshot.iris(facet, features[weights > 0]), dtype=pl.String)
            part = pl.DataFrame({"feature": iris, "weight": weights[weights > 0]})
            parts.append(
                part.select(pl.lit(facet.value).alias("view"), pl.all()).sort(
                    -pl.col("weight"), "feature"
                )
            )
        return pl.concat(parts)

    def _ids(self, facet: Facet, iris: Sequence[str]) -> tuple[int, ...]:
        if iris:
            self.snapshot.require(facet)
        ids = self.snapshot.find(facet, iris).tolist()
        if -1 in ids:
            unknown = iris[ids.index(-1)]
            raise KgtopicError(
                f"Snapshot {self.snapshot.name} has no {facet.name.lower()} "
                f"{short(unknown).removeprefix('dbc:')}."
                f"{_near_names(self.snapshot, facet, unknown)}"
            )
        return tuple(ids)


def weight_table(
    dump: str | Snapshot,
    roots: Topic | str | Sequence[str],
    posts: "Posts | None" = None,
    depth: int = defaults.DEPTH,
) -> pl.DataFrame:
    """`topic_weights`, as a Polars table."""
    topic = roots if isinstance(roots, Topic) else Topic.of_roots(roots, depth=depth)
    graph = TopicGraph(open_snapshot(dump), topic)
    if posts is None:
        return graph.table()
    entities = np.zeros(0, np.int64)
    for links in map_batches(
        Linker(graph.snapshot).link_batch, PostReader.of(posts), ["links"], "Linking"
    ):
        entities = distinct(np.concatenate([entities, links.entity]))
    return graph.table(entities)


def topic_weights(
    dump: str | Snapshot,
    roots: str | Sequence[str],
    *,
    posts: "Posts | None" = None,
    depth: int = defaults.DEPTH,
) -> "pd.DataFrame":
    """The `view`, `feature` and `weight` of each feature that a topic gives a weight above 0.

    `roots` are categories (`War`) or classes (`dbo:MilitaryConflict`). `Res` is listed for the
    topic's entities, or for those linked in `posts`.

    >>> kgtopic.topic_weights("demo-2010", "War").iloc[0].tolist()
    ['Cls', 'http://dbpedia.org/ontology/Military...', ...1.0...]
    """
    return weight_table(dump, roots, posts, depth).to_pandas()


def _near_names(snapshot: Snapshot, facet: Facet, iri: str) -> str:
    name = short(iri).partition(":")[2]
    known = [short(iri) for iri in snapshot.feature_names(Facet.CLASS) if iri.startswith(DBO)]
    if facet == Facet.CLASS:
        return suggestion(short(iri), known)
    # Comparing with each of a million categories would take a minute.
    opening, ending = name[:3].casefold(), name[-3:].casefold()
    alike = [
        title
        for title in snapshot.feature_names(Facet.CATEGORY)
        if abs(len(title) - len(name)) < 6 and title != name
        if title[:3].casefold() == opening or title[-3:].casefold() == ending
    ]
    return suggestion(name, alike + [c for c in known if c[4:].casefold() == name.casefold()])


def topic_facts(snapshot: Snapshot, topic: Topic) -> dict[Facet, list[str]]:
    """The IRIs of a topic's entities and categories, from those roots that the snapshot has."""
    categories = snapshot.find(
        Facet.CATEGORY, [iri_of(title, CATEGORY) for title in topic.categories]
    )
    classes = snapshot.find(Facet.CLASS, topic.classes)
    roots = Roots(
        tuple(categories[categories >= 0].tolist()),
        tuple(classes[classes >= 0].tolist()),
        topic.depth,
    )
    return {
        Facet.ENTITY: snapshot.iris(Facet.ENTITY, snapshot.topic_entities(roots)),
        Facet.CATEGORY: snapshot.iris(Facet.CATEGORY, snapshot.topic_categories(roots)),
    }

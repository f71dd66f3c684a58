"""A topic's graph in one snapshot, and the four weights."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.snapshot.interface import Facet, Roots, Snapshot
from kgtopic.sources.iris import CATEGORY, DBO, iri_of, short
from kgtopic.topics import Topic


class TopicGraph:
    """The part of a snapshot that stands for a topic."""

    def __init__(self, snapshot: Snapshot, topic: Topic) -> None:
        self.snapshot = snapshot
        self.topic = topic
        categories = _category_iris(topic)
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
                f"Raise the depth, or add a root.{near} `kgtopic roots search WORDS` finds some."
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
                f"{_near_names(self.snapshot, facet, unknown)} "
                "`kgtopic roots search WORDS` finds those that it has."
            )
        return tuple(ids)


def with_known_roots(topic: Topic, snapshot: Snapshot) -> Topic:
    """The topic without the roots that a snapshot lacks."""
    categories = snapshot.find(Facet.CATEGORY, _category_iris(topic))
    return replace(
        topic,
        categories=tuple(compress(topic.categories, categories >= 0)),
        classes=tuple(compress(topic.classes, snapshot.find(Facet.CLASS, topic.classes) >= 0)),
    )


def known_roots(topic: Topic, snapshot: Snapshot) -> Roots:
    """The ids of those of a topic's roots that a snapshot has."""
    ids = (
        snapshot.find(Facet.CATEGORY, _category_iris(topic)),
        snapshot.find(Facet.CLASS, topic.classes),
    )
    categories, classes = (tuple(found[found >= 0].tolist()) for found in ids)
    return Roots(categories, classes, topic.depth)


def _category_iris(topic: Topic) -> list[str]:
    return [iri_of(title, CATEGORY) for title in topic.categories]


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
    roots = known_roots(topic, snapshot)
    return {
        Facet.ENTITY: snapshot.iris(Facet.ENTITY, snapshot.topic_entities(roots)),
        Facet.CATEGORY: snapshot.iris(Facet.CATEGORY, snapshot.topic_categories(roots)),
    }

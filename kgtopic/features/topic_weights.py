"""A topic's graph in one snapshot, and the four weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgtopic.arrays import distinct
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.linking.linker import Linker
from kgtopic.posts.passes import map_batches
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.embedded import Roots, Snapshot
from kgtopic.snapshot.store import open_snapshot
from kgtopic.sources.iris import CATEGORY, DBO, iri_of, short
from kgtopic.topics import DEPTH, Topic

if TYPE_CHECKING:
    import pandas as pd


class TopicGraph:
    """The part of a snapshot that stands for a topic."""

    def __init__(self, snapshot: Snapshot, topic: Topic) -> None:
        self.snapshot = snapshot
        self.topic = topic
        categories = [iri_of(title, CATEGORY) for title in topic.categories]
        self.roots = Roots(
            self._ids("Cat", categories), self._ids("Cls", topic.classes), topic.depth
        )
        self.entities = snapshot.topic_entities(self.roots)
        self._weights: dict[str, np.ndarray] = {}
        if not len(self.entities):
            near = "".join(_near_names(snapshot, "Cat", iri) for iri in categories)
            raise KgtopicError(
                f"The topic {topic.name} has no entities in snapshot {snapshot.name} within "
                f"{topic.depth} steps of "
                f"{listed(topic.categories) if categories else 'its roots'}. "
                f"Raise the depth, or add a root.{near}"
            )

    def weights(self, view: str, features: np.ndarray) -> np.ndarray:
        """The weight of each of a view's features, before the square root."""
        if view == "Res":
            categorised = self.snapshot.counts["entities with a category"]
            return self.snapshot.sharing_counts(features) / max(categorised, 1)
        if view not in self._weights:
            counts = self.snapshot.topic_counts(view, self.roots, self.entities)
            totals = len(self.entities) if view == "Cat" else self.snapshot.totals(view)
            self._weights[view] = counts / np.maximum(totals, 1)
        return self._weights[view][features]

    def table(self, entities: np.ndarray | None = None) -> pl.DataFrame:
        """All weights but zeros, highest first. `Res` is for `entities`, or the topic's own."""
        parts = []
        for view in filter(self.snapshot.has, ("Cls", "Cat", "Prop", "Res")):
            if view == "Res":
                features = self.entities if entities is None else entities
            else:
                features = np.arange(self.snapshot.width(view))
            weights = self.weights(view, features)
            iris = pl.Series(self.snapshot.iris(view, features[weights > 0]), dtype=pl.String)
            part = pl.DataFrame({"feature": iris, "weight": weights[weights > 0]})
            parts.append(
                part.select(pl.lit(view).alias("view"), pl.all()).sort(-pl.col("weight"), "feature")
            )
        return pl.concat(parts)

    def _ids(self, view: str, iris: Sequence[str]) -> tuple[int, ...]:
        if iris:
            self.snapshot.require(view)
        ids = self.snapshot.find(view, iris).tolist()
        if -1 in ids:
            unknown = iris[ids.index(-1)]
            raise KgtopicError(
                f"Snapshot {self.snapshot.name} has no {'class' if view == 'Cls' else 'category'} "
                f"{short(unknown).removeprefix('dbc:')}.{_near_names(self.snapshot, view, unknown)}"
            )
        return tuple(ids)


def weight_table(
    dump: str | Snapshot,
    roots: Topic | str | Sequence[str],
    posts: Posts = None,
    depth: int = DEPTH,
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
    dump: str | Snapshot, roots: str | Sequence[str], *, posts: Posts = None, depth: int = DEPTH
) -> "pd.DataFrame":
    """The `view`, `feature` and `weight` of each feature that a topic gives a weight above 0.

    `roots` are categories (`War`) or classes (`dbo:MilitaryConflict`). `Res` is listed for the
    topic's entities, or for those linked in `posts`.
    """
    return weight_table(dump, roots, posts, depth).to_pandas()


def _near_names(snapshot: Snapshot, view: str, iri: str) -> str:
    name = short(iri).partition(":")[2]
    known = [short(iri) for iri in snapshot.feature_names("Cls") if iri.startswith(DBO)]
    if view == "Cls":
        return suggestion(short(iri), known)
    # Comparing with each of a million categories would take a minute.
    opening, ending = name[:3].casefold(), name[-3:].casefold()
    alike = [
        title
        for title in snapshot.feature_names("Cat")
        if abs(len(title) - len(name)) < 6 and title != name
        if title[:3].casefold() == opening or title[-3:].casefold() == ending
    ]
    return suggestion(name, alike + [c for c in known if c[4:].casefold() == name.casefold()])


def topic_facts(snapshot: Snapshot, topic: Topic) -> dict[str, list[str]]:
    """The IRIs of a topic's entities and categories, from those roots that the snapshot has."""
    categories = snapshot.find("Cat", [iri_of(title, CATEGORY) for title in topic.categories])
    classes = snapshot.find("Cls", topic.classes)
    roots = Roots(
        tuple(categories[categories >= 0].tolist()),
        tuple(classes[classes >= 0].tolist()),
        topic.depth,
    )
    return {
        "Res": snapshot.iris("Res", snapshot.topic_entities(roots)),
        "Cat": snapshot.iris("Cat", snapshot.topic_categories(roots)),
    }

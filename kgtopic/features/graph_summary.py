"""How large a topic graph is and how many posts it reaches, so that a useless one is noticed."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.arrays import positions_in
from kgtopic.errors import KgtopicError, counted, listed
from kgtopic.features.inputs import Inputs
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.posts.labels import label_key
from kgtopic.posts.reader import PostReader
from kgtopic.snapshot.interface import Facet

logger = logging.getLogger(__name__)

# A graph needs this many entities, or this share of a small snapshot's.
MIN_ENTITIES, MIN_SHARE = 100, 0.05
MIN_REACH = 0.2


@dataclass(frozen=True)
class GraphSummary:
    """A topic graph's size, and how many of some posts link to one of its entities."""

    graph: TopicGraph
    categories: int
    in_categories: int
    posts: int = 0
    reached: int = 0
    are_topics_posts: bool = True

    @classmethod
    def of(cls, graph: TopicGraph) -> GraphSummary:
        """The size alone."""
        snapshot, roots = graph.snapshot, graph.roots
        below = snapshot.topic_entities(replace(roots, classes=())) if roots.classes else None
        members = graph.entities if below is None else below
        return cls(graph, len(snapshot.topic_categories(roots)), len(members))

    def reaching(self, inputs: Inputs, label: str) -> GraphSummary:
        """With the reach in those of some posts that have the topic's label."""
        is_own = inputs.posts["labels"].list.contains(label).to_numpy()
        reached = is_reached(self.graph, inputs.entities)[is_own]
        return replace(self, posts=len(reached), reached=int(reached.sum()))

    @property
    def reach(self) -> float | None:
        """The share of the posts that are reached."""
        return self.reached / self.posts if self.posts else None

    def __str__(self) -> str:
        topic = self.graph.topic
        posts = f"{'its ' * self.are_topics_posts}{counted(self.posts, 'post')}"
        reach = f" It reaches {self.reach:.0%} of {posts}." if self.posts else ""
        return (
            f"The graph of {topic.name} (roots {listed(topic.roots, 5)}; depth {topic.depth}) has "
            f"{len(self.graph.entities):,} entities, {self.in_categories:,} of them in its "
            f"{self.categories:,} categor{'y' if self.categories == 1 else 'ies'}.{reach}"
        )

    def flaw(self, facets: Collection[Facet | None] = tuple(Facet)) -> str | None:
        """Why the graph is too small for the weights of some facets to mean anything, if it is."""
        least = min(MIN_ENTITIES, MIN_SHARE * self.graph.snapshot.counts["entities"])
        # The weights of `Res` are the same for every topic.
        if not {Facet.CATEGORY, Facet.CLASS, Facet.PROPERTY} & set(facets):
            return None
        if len(self.graph.entities) < least:
            return f"it has only {len(self.graph.entities):,} entities"
        if self.are_topics_posts and self.reached < MIN_REACH * self.posts:
            return f"it reaches only {self.reach:.0%} of the topic's posts"
        has_view = Facet.CATEGORY in facets and self.graph.snapshot.has(Facet.CATEGORY)
        if has_view and self.in_categories < least:
            return f"for Cat, its categories hold only {self.in_categories:,} entities"
        return None

    def log(self, facets: Collection[Facet | None] = tuple(Facet)) -> None:
        """Tell the user of the graph, with a warning if it is too small."""
        logger.info("%s", self)
        if flaw := self.flaw(facets):
            logger.warning(
                "The graph of %s is too small to mean much: %s. %s",
                *(self.graph.topic.name, flaw, better_roots(self.graph.snapshot.name)),
            )


def better_roots(dump: str, train: str = "") -> str:
    """A sentence with the command that proposes roots."""
    options = f"--dump {dump}{train and f' --train {train}'}"
    return f"For better roots, run `kgtopic roots propose POSTS {options} -o roots.toml`."


def is_reached(graph: TopicGraph, entities: csr_array) -> np.ndarray:
    """Whether each post has one of a graph's entities."""
    inside = np.append(0, (positions_in(graph.entities, entities.indices) >= 0).cumsum())
    return np.diff(inside[entities.indptr]) > 0


def reach_by_label(
    graphs: Sequence[TopicGraph], posts: pl.DataFrame, entities: csr_array
) -> pl.DataFrame:
    """For each cell of `labels` in a batch: its `posts`, then how many each graph reaches."""
    reached = {str(at): is_reached(graph, entities) for at, graph in enumerate(graphs)}
    labels = (
        posts["labels"] if "labels" in posts else pl.Series([None] * len(posts), dtype=pl.String)
    )
    table = pl.DataFrame({"labels": labels, "posts": np.ones(len(posts), int)} | reached)
    return table.group_by("labels").sum()


def summaries(
    graphs: Sequence[TopicGraph], batches: Iterable[pl.DataFrame], reader: PostReader
) -> list[GraphSummary]:
    """Add up `reach_by_label`. A topic whose name is no label is measured on all posts."""
    table = reader.with_labels(pl.concat(batches).group_by("labels").sum())
    keys = [set(map(label_key, labels or [])) for labels in table["labels"].to_list()]
    found = []
    for at, graph in enumerate(graphs):
        is_own = [label_key(graph.topic.name) in own for own in keys]
        own = table.filter(is_own) if any(is_own) else table
        posts, reached = own.select("posts", str(at)).sum().row(0)
        found.append(
            replace(
                GraphSummary.of(graph), posts=posts, reached=reached, are_topics_posts=any(is_own)
            )
        )
    return found


def label_fields(reader: PostReader) -> list[str]:
    """`labels`, unless it is unclear which column holds them. Only the reach needs them."""
    try:
        reader.columns_found(["labels"])
    except KgtopicError:
        return []
    return ["labels"]

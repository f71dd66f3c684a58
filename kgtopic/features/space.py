"""Vocabularies and weights learned from training posts, and the blocks of features they give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.features.counts import Counts, inverse_frequencies, tf_idf
from kgtopic.features.inputs import VIEWS, WORDS, Inputs, views_of
from kgtopic.features.smoothing import Smoothed
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.linking.linker import THRESHOLD
from kgtopic.snapshot.embedded import Snapshot
from kgtopic.topics import Topic

WEIGHTINGS = {"sff": ("SFF",), "sfg": ("SFG",), "joint": ("SFF", "SFG")}
_MERGE_ROWS = 500_000


@dataclass(frozen=True)
class Block:
    """One view under one weighting. `weights` are IDF for words, and a topic's weights for SFG."""

    view: str
    weighting: str
    vocabulary: np.ndarray
    weights: np.ndarray | None = None
    topic: str | None = None

    def __call__(self, counts: Counts) -> Smoothed:
        """The values of some posts."""
        matrix = counts.over(self.vocabulary)
        if self.view == WORDS and self.weights is not None:
            return Smoothed.plain(tf_idf(matrix, self.weights))
        return Smoothed.of_counts(matrix, self.weights)


@dataclass(frozen=True)
class Census:
    """The number of posts, and by view a table of `key`, `posts` and, for words, `name`."""

    post_count: int
    tables: dict[str, pl.DataFrame]

    @classmethod
    def of(cls, counts: Mapping[str, Counts], post_count: int) -> "Census":
        """Count the features of a batch."""
        tables = {}
        for view, of_view in counts.items():
            table = pl.DataFrame({"key": of_view.keys, "posts": of_view.frequencies()})
            tables[view] = table.filter(pl.col("posts") > 0)
            if view == WORDS:
                names = of_view.names_of(tables[view]["key"].to_numpy())
                tables[view] = tables[view].with_columns(name=pl.Series(names, dtype=pl.String))
        return cls(post_count, tables)

    @classmethod
    def total(cls, parts: Iterable["Census"]) -> "Census":
        """Add up the batches."""
        waiting: list[Census] = []
        for part in parts:
            waiting.append(part)
            if sum(map(len, waiting[1:])) > len(waiting[0]) + _MERGE_ROWS:
                waiting = [cls._merged(waiting)]
        return cls._merged(waiting)

    def __len__(self) -> int:
        return sum(map(len, self.tables.values()))

    @classmethod
    def _merged(cls, parts: Sequence["Census"]) -> "Census":
        tables = {
            view: pl.concat(part.tables[view] for part in parts)
            .group_by("key")
            .agg(pl.col("posts").sum(), pl.exclude("posts").min())
            .sort("key")
            for view in parts[0].tables
        }
        return cls(sum(part.post_count for part in parts), tables)


class FeatureSpace:
    """Blocks of features: TF-IDF for words, and SFF, SFG or both for each graph view."""

    def __init__(
        self,
        snapshot: Snapshot | None,
        topics: Sequence[Topic],
        views: Sequence[str] | None = None,
        weighting: str | None = None,
        threshold: float = THRESHOLD,
    ) -> None:
        self._threshold = threshold
        self.snapshot = snapshot
        self.views = _checked_views(views, snapshot)
        topics = [topic for topic in topics if topic.has_roots]
        weighting = (weighting or ("joint" if topics else "sff")).lower()
        if weighting not in WEIGHTINGS:
            raise KgtopicError(f"The weighting is one of {listed(WEIGHTINGS)}, not {weighting!r}.")
        self._weightings = WEIGHTINGS[weighting]
        if "SFG" in self._weightings and not topics:
            raise KgtopicError(
                f"The weighting {weighting} needs a topic's roots. Give --topic ROOT, or "
                "`categories` or `classes` under [topics.NAME] in kgtopic.toml."
            )
        self._graphs = [
            TopicGraph(snapshot, t) for t in topics if snapshot and "SFG" in self._weightings
        ]
        self.blocks: list[Block] = []
        self._words: list[str] = []

    def census(self, posts: pl.DataFrame) -> Census:
        """Count the features of a batch of training posts."""
        inputs = Inputs(posts, self.snapshot, threshold=self._threshold)
        return Census.of({view: inputs.counts(view) for view in self.views}, len(posts))

    def fit(self, census: Census) -> "FeatureSpace":
        """Fix the vocabularies and look up their weights."""
        self.blocks = []
        for view, table in census.tables.items():
            table = table.sort("name" if view == WORDS else "key")
            keys = table["key"].to_numpy()
            if view == WORDS:
                idf = inverse_frequencies(table["posts"].to_numpy(), census.post_count)
                self.blocks.append(Block(view, "TF-IDF", keys, idf))
                self._words = table["name"].to_list()
                continue
            if "SFF" in self._weightings:
                self.blocks.append(Block(view, "SFF", keys))
            for graph in self._graphs:
                self.blocks.append(
                    Block(view, "SFG", keys, graph.weights(view, keys), graph.topic.name)
                )
        return self

    def transform(self, posts: pl.DataFrame) -> list[Smoothed]:
        """The values of each block."""
        inputs = Inputs(posts, self.snapshot, threshold=self._threshold)
        return [block(inputs.counts(block.view)) for block in self.blocks]

    def features(self) -> pl.DataFrame:
        """A row for each column: `view`, `weighting`, `topic`, `feature` and `weight`."""
        schema = dict.fromkeys(("view", "weighting", "topic", "feature"), pl.String)
        parts = []
        for block in self.blocks:
            names = (
                self.snapshot.iris(block.view, block.vocabulary)
                if self.snapshot and block.view != WORDS
                else self._words
            )
            about = [[value] * len(names) for value in (block.view, block.weighting, block.topic)]
            weights = np.ones(len(names)) if block.weights is None else block.weights
            parts.append(
                pl.DataFrame([*about, names], schema, orient="col").with_columns(weight=weights)
            )
        return pl.concat(parts)


def _checked_views(views: Sequence[str] | None, snapshot: Snapshot | None) -> list[str]:
    if views is None:
        return views_of(snapshot)
    spellings = {view.lower(): view for view in VIEWS} | {"words": WORDS}
    checked = []
    for view in [views] if isinstance(views, str) else views:
        if view.lower() not in spellings:
            raise KgtopicError(
                f"There is no view {view!r}.{suggestion(view, VIEWS)} The views are "
                f"{listed(VIEWS)}."
            )
        checked.append(spellings[view.lower()])
        if snapshot:
            snapshot.require(checked[-1])
    return list(dict.fromkeys(checked))


def needs_graph(views: Sequence[str] | None) -> bool:
    """Whether any of the views asked for is a graph view."""
    return views is None or _checked_views(views, None) != [WORDS]

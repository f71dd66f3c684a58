"""Posts with everything that a model may ask of them, each worked out once and when first asked."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError
from kgtopic.features.counts import Counts
from kgtopic.features.encoders.onnx import Encoder
from kgtopic.features.views.descriptions import description_counts
from kgtopic.features.views.graph import graph_counts
from kgtopic.features.views.words import word_counts
from kgtopic.linking.linker import THRESHOLD, Linker
from kgtopic.linking.links import Links
from kgtopic.linking.scorer import Scorer
from kgtopic.linking.tag_splitting import Words, split_tags
from kgtopic.parallel import in_threads
from kgtopic.posts.batches import batches_of
from kgtopic.snapshot.embedded import GRAPH_VIEWS, Snapshot
from kgtopic.text.tokens import Tokens, tokenise

Value = TypeVar("Value")

WORDS = "BoW"
# The paper's five views.
VIEWS = (WORDS, *GRAPH_VIEWS)
# Words with tags split, and two views in which each link is weighted by its score.
SPLIT_WORDS, CLASSES, DESCRIPTIONS = "words", "classes", "descriptions"
# A classifier gains from doubtful links, which a reader would not want.
LIKELY = 0.05
# Tokens take 30 bytes for each character. Past this many batches, they are not kept.
_MOST_BATCHES_KEPT = 16


class Inputs:
    """Posts, seen through a snapshot or without one. `known` holds what has been worked out."""

    def __init__(
        self,
        posts: pl.DataFrame,
        snapshot: Snapshot | None,
        *,
        encoder: Encoder | None = None,
        scorer: Scorer | None = None,
        threshold: float = LIKELY,
    ) -> None:
        self.posts = posts
        self.snapshot = snapshot
        self.encoder = encoder
        self.known: dict[object, Any] = {}
        self._scorer = scorer
        self._threshold = threshold
        self._vectors: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self.posts)

    def with_posts(self, posts: pl.DataFrame) -> "Inputs":
        """Other posts, seen in the same way."""
        return Inputs(
            posts,
            self.snapshot,
            encoder=self.encoder,
            scorer=self._scorer,
            threshold=self._threshold,
        )

    def by_batch(self, function: Callable[["Inputs"], Value]) -> list[Value]:
        """Apply a function that reads tokens to a batch of the posts at a time."""
        batches = batches_of(self.posts)
        if len(batches) == 1:
            return [function(self)]
        if len(batches) > _MOST_BATCHES_KEPT:
            return list(in_threads(function, map(self.with_posts, batches)))
        parts = self._once("batches", lambda: list(map(self.with_posts, batches)))
        return list(in_threads(function, parts))

    @property
    def graph(self) -> Snapshot:
        """The snapshot, for work that cannot do without."""
        if self.snapshot is None:
            raise KgtopicError("This model needs a snapshot. Name one with --dump.")
        return self.snapshot

    @property
    def tokens(self) -> Tokens:
        """The tokens of the texts."""
        return self._once("tokens", lambda: tokenise(self.posts["text"].to_list()))

    @property
    def words(self) -> Words:
        """The tokens, with hashtags and handles split."""
        names = self.snapshot.names if self.snapshot else None
        return self._once("split", lambda: split_tags(self.tokens, names))

    @property
    def links(self) -> Links:
        """The links that score at least the threshold."""

        def link(batch: Inputs) -> Links:
            linker = Linker(self.graph, threshold=self._threshold, scorer=self._scorer)
            return batch._once("links", lambda: linker.link_batch(batch.posts, batch.words))

        return self._once("links", lambda: Links.joined(self.by_batch(link)))

    @property
    def sure_links(self) -> Links:
        """Those of the links that score as much as `kgtopic link` asks for."""
        return self.links.where(self.links.score >= THRESHOLD)

    @property
    def entities(self) -> csr_array:
        """A (posts x entities) matrix with a 1 for each distinct entity of a post."""
        return self._once("entities", lambda: self.links.entities(self.graph.width("Res")))

    @property
    def sure_entities(self) -> csr_array:
        """`entities`, from the sure links alone."""
        return self.sure_links.entities(self.graph.width("Res"))

    @property
    def has_entity(self) -> np.ndarray:
        """Whether each post has a link."""
        return np.diff(self.entities.indptr) > 0

    def counts(self, view: str) -> Counts:
        """The counts of a view."""
        return self._once(view, lambda: self._count(view))

    @property
    def vectors(self) -> np.ndarray:
        """The sentence encoder's vector for each post."""
        if self.encoder is None:
            raise KgtopicError("This model cannot do without an encoder.")
        if not self._vectors:
            plain = (
                self.posts["text"]
                .str.replace_all(r"https?://\S+|^RT @\w+:", " ")
                .str.replace_all("&amp;", "&")
                .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
                .str.replace_all("[#@]", "")
            )
            self._vectors.append(self.encoder.encode(plain.to_list()))
        return self._vectors[0]

    def without_graph(self) -> "Inputs":
        """The same posts with no snapshot, which keep their vectors."""
        plain = self._once("plain", lambda: Inputs(self.posts, None, encoder=self.encoder))
        plain._vectors = self._vectors
        return plain

    def _count(self, view: str) -> Counts:
        if view in (WORDS, SPLIT_WORDS):
            return Counts.stacked(
                self.by_batch(lambda b: word_counts(b.tokens if view == WORDS else b.words.tokens))
            )
        if view in GRAPH_VIEWS:
            return graph_counts(self.entities, self.graph, view)
        width = self.graph.width("Res")
        likely = self._once("likely", lambda: self.links.entities(width, weighted=True))
        if view == CLASSES:
            return graph_counts(likely, self.graph, "Cls")
        return description_counts(likely, self.graph)

    def _once(self, name: object, work_out: Callable[[], Value]) -> Value:
        if name not in self.known:
            self.known[name] = work_out()
        return self.known[name]


def views_of(snapshot: Snapshot | None) -> list[str]:
    """Those of the paper's views that can be had."""
    return [view for view in VIEWS if view == WORDS or (snapshot and snapshot.has(view))]

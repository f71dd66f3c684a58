"""Posts with everything that a model may ask of them, each worked out once and when first asked."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError
from kgtopic.linking.linker import THRESHOLD, Linker
from kgtopic.linking.links import Links
from kgtopic.linking.tag_splitting import Words, split_tags
from kgtopic.posts.formats import BATCH_POSTS
from kgtopic.snapshot.embedded import GRAPH_VIEWS, Snapshot
from kgtopic.text.tokens import Tokens, tokenise
from kgtopic.views.counts import Counts
from kgtopic.views.descriptions import description_counts
from kgtopic.views.encoder import open_encoder
from kgtopic.views.graph import graph_counts
from kgtopic.views.words import word_counts

Value = TypeVar("Value")

WORDS = "BoW"
# The paper's five views.
VIEWS = (WORDS, *GRAPH_VIEWS)
# Words with tags split, and two views in which each link is weighted by its score.
SPLIT_WORDS, CLASSES, DESCRIPTIONS = "words", "classes", "descriptions"
# A classifier gains from doubtful links, which a reader would not want.
LIKELY = 0.05


class Inputs:
    """Posts, seen through a snapshot or without one. `known` holds what has been worked out."""

    def __init__(
        self, posts: pl.DataFrame, snapshot: Snapshot | None, threshold: float = LIKELY
    ) -> None:
        self._threshold = threshold
        self.posts = posts
        self.snapshot = snapshot
        self.known: dict[object, Any] = {}
        self._vectors: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.posts)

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

        def link() -> Links:
            linker = Linker(self.graph, threshold=self._threshold)
            if len(self) > BATCH_POSTS:
                return linker.link_table(self.posts)
            return linker.link_batch(self.posts, self.words)

        return self._once("links", link)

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

    def vectors(self, encoder: str) -> np.ndarray:
        """The sentence encoder's vector for each post."""
        if encoder not in self._vectors:
            plain = (
                self.posts["text"]
                .str.replace_all(r"https?://\S+|^RT @\w+:", " ")
                .str.replace_all("&amp;", "&")
                .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
                .str.replace_all("[#@]", "")
            )
            self._vectors[encoder] = open_encoder(encoder).encode(plain.to_list())
        return self._vectors[encoder]

    def without_graph(self) -> "Inputs":
        """The same posts with no snapshot, which keep their vectors."""
        plain = self._once("plain", lambda: Inputs(self.posts, None))
        plain._vectors = self._vectors
        return plain

    def _count(self, view: str) -> Counts:
        if view in (WORDS, SPLIT_WORDS):
            return word_counts(self.tokens if view == WORDS else self.words.tokens)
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

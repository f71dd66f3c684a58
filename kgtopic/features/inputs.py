"""Posts with everything that a model may ask of them, each worked out once and when first asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic import defaults
from kgtopic.errors import KgtopicError
from kgtopic.features.counts import Counts
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.linking.linker import Linker
from kgtopic.linking.links import Links
from kgtopic.linking.scorer import Scorer, fitted_scorer
from kgtopic.linking.tag_splitting import Words, split_tags
from kgtopic.parallel import in_threads
from kgtopic.posts.batches import batches_of
from kgtopic.snapshot.interface import Facet, Snapshot
from kgtopic.text.languages import Language
from kgtopic.text.tokens import Tokens, tokenise

# Tokens take 30 bytes for each character. Past this many batches, they are not kept.
_MAX_BATCHES_KEPT = 16


@dataclass(frozen=True)
class View(ABC):
    """A family of features. A subclass says how to count them, and gets a line in `VIEWS`."""

    name: str
    # The fields of a post that it reads, besides the text.
    fields: ClassVar[tuple[str, ...]] = ()
    needs_graph: ClassVar[bool] = False

    @abstractmethod
    def count(self, inputs: Inputs) -> Counts:
        """How often each feature occurs in each post. Callers use `Inputs.counts`."""

    def keys(self, names: list[str], snapshot: Snapshot | None) -> np.ndarray:
        """The key that `count` gives each named feature."""
        return Counts.keys_of(names)

    @property
    def facet(self) -> Facet | None:
        """Which of a snapshot's tables its features are from, if any."""
        return None

    @property
    def fact(self) -> str | None:
        """What `explain` calls one of its features, if they are facts about a post's entities."""
        return None

    def is_available(self, snapshot: Snapshot | None) -> bool:
        """Whether it can be counted with that snapshot, or with none."""
        if snapshot is None:
            return not self.needs_graph
        return self.facet is None or snapshot.has(self.facet)


class Inputs:
    """Posts in a language, seen through a snapshot or without one.

    `threshold` is the least score of a link; by default, the scorer's for models.
    """

    def __init__(
        self,
        posts: pl.DataFrame,
        snapshot: Snapshot | None,
        *,
        language: Language,
        encoder: Encoder | None = None,
        scorer: Scorer | None = None,
        threshold: float | None = None,
    ) -> None:
        self.posts = posts
        self.snapshot = snapshot
        self.language = language
        self.encoder = encoder
        self._scorer = scorer or fitted_scorer()
        self._threshold = self._scorer.model_threshold if threshold is None else threshold
        self._known: dict[object, Any] = {}
        self._shared_vectors: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.posts)

    def with_posts(
        self, posts: pl.DataFrame, *, links: Links | None = None, counts: Mapping[View, Counts] = {}
    ) -> Inputs:
        """Other posts, seen in the same way. Any `links` and `counts` are taken as theirs."""
        other = Inputs(
            posts,
            self.snapshot,
            language=self.language,
            encoder=self.encoder,
            scorer=self._scorer,
            threshold=self._threshold,
        )
        other._known.update(counts.items())
        if links:
            other._known["links"] = links
        return other

    def followed_by(self, others: Inputs) -> Inputs:
        """The posts of both, which keep their links."""
        links = Links.joined([self.links, others.links]) if self.snapshot else None
        return self.with_posts(pl.concat([self.posts, others.posts], how="diagonal"), links=links)

    def take(self, rows: np.ndarray) -> Inputs:
        """Some of the posts, which keep their links and vectors if they have any."""
        links = self._known.get("links")
        some = self.with_posts(self.posts[rows], links=links and links.of_posts(rows))
        some._shared_vectors = {
            name: vectors[rows] for name, vectors in self._shared_vectors.items()
        }
        return some

    def by_batch[Value](self, function: Callable[[Inputs], Value]) -> list[Value]:
        """Apply a function that reads tokens to a batch of the posts at a time."""
        batches = batches_of(self.posts)
        if len(batches) == 1:
            return [function(self)]
        if len(batches) > _MAX_BATCHES_KEPT:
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
        return self._once("split", lambda: split_tags(self.tokens, names, self.language))

    @property
    def links(self) -> Links:
        """The links that score at least the threshold."""
        return self._once("links", lambda: Links.joined(self.by_batch(Inputs._link)))

    @property
    def sure_links(self) -> Links:
        """Those of the links that score as much as `kgtopic link` asks for."""
        return self.links.where(self.links.score >= defaults.LINK_THRESHOLD)

    @property
    def entities(self) -> csr_array:
        """A (posts x entities) matrix with a 1 for each distinct entity of a post."""
        return self._once("entities", lambda: self.links.entities(self.graph.width(Facet.ENTITY)))

    @property
    def entity_scores(self) -> csr_array:
        """`entities`, with the best score of each in place of the 1."""
        width = self.graph.width(Facet.ENTITY)
        return self._once("scores", lambda: self.links.entities(width, weighted=True))

    @property
    def sure_entities(self) -> csr_array:
        """`entities`, from the sure links alone."""
        return self.sure_links.entities(self.graph.width(Facet.ENTITY))

    @property
    def has_entity(self) -> np.ndarray:
        """Whether each post has a link."""
        return np.diff(self.entities.indptr) > 0

    def counts(self, view: View) -> Counts:
        """The counts of a view."""
        return self._once(view, lambda: view.count(self))

    @property
    def vectors(self) -> np.ndarray:
        """The sentence encoder's vector for each post."""
        if self.encoder is None:
            raise KgtopicError(
                "This model cannot do without its encoder, as --fast asks. A `durable` model can, "
                "if kgtopic 0.2 or later trained it."
            )
        if not self._shared_vectors:
            self._shared_vectors["all"] = post_vectors(self.posts["text"], self.encoder)
        return self._shared_vectors["all"]

    def using(self, *, graph: bool, encoder: bool) -> Inputs:
        """The same posts, perhaps without the snapshot or the encoder. No work is done twice."""
        other = Inputs(
            self.posts,
            self.snapshot if graph else None,
            language=self.language,
            encoder=self.encoder if encoder else None,
            scorer=self._scorer,
            threshold=self._threshold,
        )
        other._known = self._known if other.snapshot is self.snapshot else self._once("plain", dict)
        other._shared_vectors = self._shared_vectors
        return other

    def _link(self) -> Links:
        linker = Linker(self.graph, threshold=self._threshold, scorer=self._scorer)
        return self._once("links", lambda: linker.link_batch(self.posts, self.words))

    def _once[Value](self, name: object, work_out: Callable[[], Value]) -> Value:
        if name not in self._known:
            self._known[name] = work_out()
        return self._known[name]


def post_vectors(texts: pl.Series, encoder: Encoder) -> np.ndarray:
    """The vector of each post, read without its links and with its tags as words."""
    plain = (
        texts.str.replace_all(r"https?://\S+|^RT @\w+:", " ")
        .str.replace_all("&amp;", "&")
        .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        .str.replace_all("[#@]", "")
    )
    return encoder.encode(plain.to_list())

"""The links of a batch of posts, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kgtopic.arrays import distinct, expand, offsets_of, opens_run, pack, unpack
from kgtopic.text.tokens import Tokens

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Links:
    """Links in the order of their posts. Offsets count code points, and are -1 if not known."""

    post_count: int
    post: np.ndarray
    start: np.ndarray
    end: np.ndarray
    entity: np.ndarray
    score: np.ndarray

    @classmethod
    def joined(cls, batches: Sequence[Links]) -> Links:
        """The links of consecutive batches."""
        before = offsets_of(np.array([batch.post_count for batch in batches], np.int64))
        posts = [batch.post + count for batch, count in zip(batches, before, strict=False)]
        others = zip(*(batch._columns()[1:] for batch in batches), strict=True)
        return cls(int(before[-1]), np.concatenate(posts), *map(np.concatenate, others))

    def where(self, rows: np.ndarray) -> Links:
        """Some of the links, for the same posts."""
        return Links(self.post_count, *(column[rows] for column in self._columns()))

    def of_posts(self, posts: np.ndarray) -> Links:
        """The links of some of the posts, which are numbered anew."""
        first, stop = (np.searchsorted(self.post, posts, side) for side in ("left", "right"))
        post, rows = expand(first, stop - first)
        return Links(len(posts), post, *(column[rows] for column in self._columns()[1:]))

    def merged(self, other: Links) -> Links:
        """These links and others of the same posts."""
        columns = map(np.concatenate, zip(self._columns(), other._columns(), strict=True))
        both = Links(self.post_count, *columns)
        return both.where(np.argsort(both.post, kind="stable"))

    def tokens(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Each link and token that it covers, among the tokens of the same posts."""
        origin, limit = (tokens.characters.text_starts[self.post + side] for side in (0, 1))
        edges = np.clip([origin + self.start, origin + self.end], origin, limit)
        first, stop = np.searchsorted(tokens.start, edges)
        return expand(first, np.maximum(stop - first, 0))

    def entities(self, width: int, *, weighted: bool = False) -> csr_array:
        """A (posts x entities) matrix with a 1, or the best score, for each distinct entity."""
        from scipy.sparse import csr_array

        pairs = pack(self.post, self.entity)
        if weighted:
            order = np.lexsort((-self.score, pairs))
            best = order[opens_run(pairs[order])]
            pairs, values = pairs[best], self.score[best]
        else:
            pairs = distinct(pairs)
            values = np.ones(len(pairs), np.int32)
        post, entity = unpack(pairs)
        offsets = offsets_of(np.bincount(post, minlength=self.post_count)).astype(np.int32)
        return csr_array((values, entity, offsets), shape=(self.post_count, width))

    def _columns(self) -> list[np.ndarray]:
        return [self.post, self.start, self.end, self.entity, self.score]

"""What a classifier is trained towards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, listed

MAX_TOPICS = 2000
# The label of a post that belongs to no topic.
NO_TOPIC = "none"


@dataclass(frozen=True)
class Targets:
    """A (posts x topics) matrix of booleans. If `is_exclusive`, each post has exactly one topic."""

    topics: list[str]
    matrix: np.ndarray
    is_exclusive: bool

    @classmethod
    def of(cls, labels: pl.Series, where: str, *, is_exclusive: bool | None = None) -> Targets:
        """The targets of training posts, which must not all be alike."""
        topics = sorted(labels.explode().drop_nulls().unique())
        if len(topics) > MAX_TOPICS:
            raise KgtopicError(
                f"{where} has {len(topics):,} different labels, past the limit of {MAX_TOPICS:,}: "
                f"{listed(topics, 5)}. If that is the wrong column, use --column label=NAME."
            )
        matrix = label_matrix(labels, topics)
        if (matrix == matrix[:1]).all():
            raise KgtopicError(
                f"{where} has one class only: "
                f"all {len(labels):,} posts are labelled {listed(topics)}. "
                "A classifier needs two to tell apart."
            )
        return cls(
            topics,
            matrix,
            bool((matrix.sum(axis=1) == 1).all()) if is_exclusive is None else is_exclusive,
        )

    def __getitem__(self, posts: np.ndarray) -> Targets:
        return Targets(self.topics, self.matrix[posts], self.is_exclusive)

    def rarest_topics(self) -> np.ndarray:
        """For each post, the rarest of its topics, or -1: what folds are balanced by."""
        rarity = self.matrix / np.maximum(self.matrix.sum(axis=0), 1)
        return np.where(self.matrix.any(axis=1), rarity.argmax(axis=1), -1)


def label_matrix(labels: pl.Series, topics: Sequence[str]) -> np.ndarray:
    """Whether each post has each of the topics."""
    pairs = (
        pl.DataFrame({"label": labels})
        .with_row_index()
        .explode("label")
        .filter(pl.col("label").is_in(topics))
    )
    matrix = np.zeros((len(labels), len(topics)), bool)
    matrix[
        pairs["index"].to_numpy(), pairs["label"].cast(pl.Enum(topics)).to_physical().to_numpy()
    ] = True
    return matrix

"""Binary features above a frequency threshold, ranked by mutual information with the topic."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import xlogy

from kgtopic.features.counts import Counts

MAX_FEATURES_PER_KIND = 200_000
MIN_POSTS = 2


def mutual_information(
    positives: np.ndarray, posts: np.ndarray, all_positives: int, all_posts: int
) -> np.ndarray:
    """In nats, for each feature that `posts` have, `positives` of them on topic."""
    negatives = posts - positives
    cells = (positives, negatives, all_positives - positives, all_posts - all_positives - negatives)
    margins = (posts, all_posts - posts, all_positives, all_posts - all_positives)
    total = (
        sum(xlogy(n, n) for n in cells)
        - sum(xlogy(n, n) for n in margins)
        + xlogy(all_posts, all_posts)
    )
    return np.maximum(total / all_posts, 0)


@dataclass(frozen=True)
class Selection:
    """The training posts' features, most informative first.

    `table` has their `kind`, `feature`, `key`, `posts` and `information`.
    """

    table: pl.DataFrame
    thresholds: dict[str, int]

    @classmethod
    def of(cls, counts: Mapping[str, Counts], is_positive: np.ndarray) -> Selection:
        """As in the paper, a kind's threshold rises until at most 200,000 features are left."""
        parts, thresholds = [], {}
        for kind, of_kind in counts.items():
            posts, positives = of_kind.frequencies(), of_kind[is_positive].frequencies()
            too_rare = np.sort(posts)[:-MAX_FEATURES_PER_KIND].max(initial=0)
            thresholds[kind] = max(MIN_POSTS, int(too_rare) + 1)
            kept = posts >= thresholds[kind]
            part = {
                "feature": pl.Series(of_kind.names_of(of_kind.keys[kept]), dtype=pl.String),
                "key": of_kind.keys[kept].astype(np.uint64),
                "posts": posts[kept],
                "information": mutual_information(
                    positives[kept], posts[kept], is_positive.sum(), len(is_positive)
                ),
            }
            parts.append(pl.DataFrame(part).with_columns(kind=pl.lit(kind)))
        return cls(pl.concat(parts).sort(-pl.col("information"), "kind", "feature"), thresholds)

    def matrix(self, counts: Mapping[str, Counts]) -> sparse.csr_array:
        """A (posts x features) matrix of 0s and 1s, in the order of `table`."""
        ranked = self.table.with_row_index("rank")
        parts = {kind: ranked.filter(pl.col("kind") == kind) for kind in self.thresholds}
        blocks = [
            counts[kind].over(part["key"].to_numpy().astype(counts[kind].keys.dtype))
            for kind, part in parts.items()
        ]
        joined = sparse.hstack(blocks, format="csr")
        ranks = pl.concat(parts.values())["rank"].to_numpy().astype(np.int32)
        cells = (np.ones(joined.nnz), ranks[joined.indices], joined.indptr.astype(np.int32))
        return sparse.csr_array(cells, shape=joined.shape).sorted_indices()

"""SFF and SFG, which fill every cell, held exactly as a sparse matrix plus a low-rank one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kgtopic.features.counts import scaled_columns, scaled_rows, squared_norms

# Columns that more than this share of the posts have are multiplied fastest as dense ones.
_POPULAR = 0.04


@dataclass(frozen=True)
class Smoothed:
    """The matrix `cells + post_floor @ feature_floor`."""

    cells: sparse.csr_array
    post_floor: np.ndarray
    feature_floor: np.ndarray

    @classmethod
    def plain(cls, cells: sparse.csr_array) -> "Smoothed":
        """A matrix with no floor."""
        return cls(cells, np.zeros((cells.shape[0], 0)), np.zeros((0, cells.shape[1])))

    @classmethod
    def of_counts(cls, counts: sparse.csr_array, weights: np.ndarray | None = None) -> "Smoothed":
        """SFF, `(N + 1) / (|F| + sum of N)`, or with `weights` SFG, `SFF * sqrt(weight)`."""
        width = counts.shape[1]
        floor = 1 / np.maximum(width + counts @ np.ones(width), 1)
        cells = scaled_rows(counts, floor)
        if weights is None:
            return cls(cells, floor[:, None], np.ones((1, width)))
        cells = scaled_columns(cells, np.sqrt(weights)).copy()
        cells.eliminate_zeros()
        return cls(cells, floor[:, None], np.sqrt(weights)[None, :])

    @classmethod
    def side_by_side(cls, blocks: Sequence["Smoothed"]) -> "Smoothed":
        """The columns of several matrices."""
        floors = feature_floors(blocks).toarray()
        cells = sparse.hstack([block.cells for block in blocks], format="csr")
        return cls(cells, np.hstack([block.post_floor for block in blocks]), floors)

    def toarray(self) -> np.ndarray:
        """Every cell. For small matrices only."""
        return self.cells.toarray() + self.post_floor @ self.feature_floor

    def __getitem__(self, posts: np.ndarray | slice) -> "Smoothed":
        return Smoothed(self.cells[posts], self.post_floor[posts], self.feature_floor)

    def squared_norms(self) -> np.ndarray:
        """The squared length of each row."""
        inner = self.feature_floor @ self.feature_floor.T
        mixed = 2 * (self.cells @ self.feature_floor.T) + self.post_floor @ inner
        return squared_norms(self.cells) + (mixed * self.post_floor).sum(axis=1)

    def products(self, other: "Smoothed") -> np.ndarray:
        """The dot product of each row with each row of a matrix with the same `feature_floor`."""
        floor = self.feature_floor
        frequencies = np.bincount(other.cells.indices, minlength=floor.shape[1])
        is_popular = frequencies > _POPULAR * other.cells.shape[0]
        popular, rare = np.flatnonzero(is_popular), np.flatnonzero(~is_popular)
        left = [self.cells[:, popular].toarray(), self.cells @ floor.T, self.post_floor]
        right = [
            other.cells[:, popular].toarray(),
            other.post_floor,
            other.cells @ floor.T + other.post_floor @ (floor @ floor.T),
        ]
        products = np.hstack(left) @ np.hstack(right).T
        overlaps = (self.cells[:, rare] @ other.cells[:, rare].T).tocoo()
        products[overlaps.row, overlaps.col] += overlaps.data
        return products


def feature_floors(blocks: Sequence[Smoothed]) -> sparse.csr_array:
    """The `feature_floor` of several matrices side by side."""
    return sparse.block_diag([sparse.csr_array(b.feature_floor) for b in blocks], format="csr")


@dataclass(frozen=True)
class Scaling:
    """Subtracts a block's training means, and divides it by one number, its RMS row norm."""

    cell_means: np.ndarray
    floor_means: np.ndarray
    factor: float

    @classmethod
    def of(cls, block: Smoothed) -> "Scaling":
        """Learn from the training posts. A constant block gives zeros."""
        means = block.cells.mean(axis=0) if block.cells.shape[1] else np.zeros(0)
        floor_means = block.post_floor.mean(axis=0)
        spread = cls(means, floor_means, 1.0)(block).squared_norms().mean()
        # Rounding leaves a constant block a little spread, which must not be blown up.
        is_constant = spread <= 1e-12 * (squared_norms(block.cells).mean() + (floor_means**2).sum())
        return cls(means, floor_means, 0.0 if is_constant else float(spread**-0.5))

    def __call__(self, block: Smoothed) -> Smoothed:
        """The centred and scaled block."""
        ones = np.ones((block.cells.shape[0], 1))
        post_floor = np.hstack([block.post_floor - self.floor_means, -ones]) * self.factor
        return Smoothed(
            block.cells * self.factor, post_floor, np.vstack([block.feature_floor, self.cell_means])
        )

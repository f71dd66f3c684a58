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
    def plain(cls, cells: sparse.csr_array) -> Smoothed:
        """A matrix with no floor."""
        return cls(cells, np.zeros((cells.shape[0], 0)), np.zeros((0, cells.shape[1])))

    @classmethod
    def of_counts(cls, counts: sparse.csr_array, weights: np.ndarray | None = None) -> Smoothed:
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
    def side_by_side(cls, blocks: Sequence[Smoothed]) -> Smoothed:
        """The columns of several matrices."""
        floors = feature_floors(blocks).toarray()
        cells = sparse.hstack([block.cells for block in blocks], format="csr")
        return cls(cells, np.hstack([block.post_floor for block in blocks]), floors)

    def toarray(self) -> np.ndarray:
        """Every cell. For small matrices only."""
        return self.cells.toarray() + self.post_floor @ self.feature_floor

    def __getitem__(self, posts: np.ndarray | slice) -> Smoothed:
        return Smoothed(self.cells[posts], self.post_floor[posts], self.feature_floor)

    def squared_norms(self) -> np.ndarray:
        """The squared length of each row."""
        inner = self.feature_floor @ self.feature_floor.T
        mixed = 2 * (self.cells @ self.feature_floor.T) + self.post_floor @ inner
        return squared_norms(self.cells) + (mixed * self.post_floor).sum(axis=1)


class DotProducts:
    """Multiplies rows by those of one matrix, which has the same `feature_floor`."""

    def __init__(self, matrix: Smoothed) -> None:
        cells, floor = matrix.cells, matrix.feature_floor
        frequencies = np.bincount(cells.indices, minlength=cells.shape[1])
        is_popular = frequencies > _POPULAR * cells.shape[0]
        self._width = int(is_popular.sum())
        # All other columns go to one more place, which is cut off.
        self._places = np.where(is_popular, is_popular.cumsum() - 1, self._width)
        through_floor = cells @ floor.T + matrix.post_floor @ (floor @ floor.T)
        self._dense = np.hstack([self._popular(cells), matrix.post_floor, through_floor]).T
        self._rare = scaled_columns(cells, ~is_popular).T.tocsr()
        self._rare.eliminate_zeros()

    def __call__(self, rows: Smoothed) -> np.ndarray:
        """The dot product of each of `rows` with each row of the matrix."""
        dense = [self._popular(rows.cells), rows.cells @ rows.feature_floor.T, rows.post_floor]
        products = np.hstack(dense) @ self._dense
        overlaps = rows.cells @ self._rare
        products[_cell_rows(overlaps), overlaps.indices] += overlaps.data
        return products

    def _popular(self, cells: sparse.csr_array) -> np.ndarray:
        dense = np.zeros((cells.shape[0], self._width + 1))
        dense[_cell_rows(cells), self._places[cells.indices]] = cells.data
        return dense[:, :-1]


def _cell_rows(matrix: sparse.csr_array) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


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
    def of(cls, block: Smoothed) -> Scaling:
        """Learn from the training posts. A constant block gives zeros."""
        height, width = block.cells.shape
        means = np.bincount(block.cells.indices, block.cells.data, width) / height
        floor_means = block.post_floor.mean(axis=0)
        spread = cls(means, floor_means, 1.0)(block).squared_norms().mean()
        # Rounding leaves a constant block a little spread, which must not be blown up.
        is_constant = spread <= 1e-12 * (
            (block.cells.data**2).sum() / height + (floor_means**2).sum()
        )
        return cls(means, floor_means, 0.0 if is_constant else float(spread**-0.5))

    def __call__(self, block: Smoothed) -> Smoothed:
        """The centred and scaled block."""
        ones = np.ones((block.cells.shape[0], 1))
        post_floor = np.hstack([block.post_floor - self.floor_means, -ones]) * self.factor
        return Smoothed(
            block.cells * self.factor, post_floor, np.vstack([block.feature_floor, self.cell_means])
        )

"""How often each feature of one view occurs in each post."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from kgtopic.arrays import distinct, numbered_keys, offsets_of, positions_in


@dataclass(frozen=True)
class Counts:
    """A (posts x features) matrix with a column for each of `keys`, which are sorted.

    A key is a feature's id in the snapshot, or the hash of a word. `names_of` takes keys.
    """

    matrix: csr_array
    keys: np.ndarray
    names_of: Callable[[np.ndarray], list[str]]

    @classmethod
    def of_occurrences(
        cls, post: np.ndarray, name: np.ndarray, post_count: int, keys: np.ndarray, names: list[str]
    ) -> Counts:
        """Count occurrences, in the order of their posts, of `names`, which may share a key."""
        column, example = numbered_keys(keys)
        offsets = offsets_of(np.bincount(post, minlength=post_count)).astype(np.int32)
        cells = (np.ones(len(post), np.int32), column[name].astype(np.int32), offsets)
        matrix = csr_array(cells, shape=(post_count, len(example)))
        matrix.sum_duplicates()
        ordered = keys[example]
        return cls(
            matrix,
            ordered,
            lambda asked: [names[at] for at in example[np.searchsorted(ordered, asked)]],
        )

    @classmethod
    def unnamed(cls, matrix: csr_array, keys: np.ndarray | None = None) -> Counts:
        """Counts of features that are known only by their keys, by default their columns."""
        keys = np.arange(matrix.shape[1]) if keys is None else keys
        return cls(matrix, keys, lambda asked: list(map(str, asked)))

    @classmethod
    def of_lists(cls, features: Iterable[Iterable[str]]) -> Counts:
        """Count a list of features' names for each post."""
        lists = pl.Series("name", features, pl.List(pl.String))
        pairs = lists.to_frame().with_row_index("post").explode("name").drop_nulls()
        names, posts = pairs["name"].to_list(), pairs["post"].to_numpy()
        return cls.of_occurrences(
            posts, np.arange(len(names)), len(lists), cls.keys_of(names), names
        )

    @staticmethod
    def keys_of(names: list[str]) -> np.ndarray:
        """The keys that `of_lists` gives."""
        return pl.Series(names, dtype=pl.String).hash().to_numpy()

    @classmethod
    def stacked(cls, batches: Sequence[Counts]) -> Counts:
        """The counts of consecutive batches of posts."""
        if len(batches) == 1:
            return batches[0]
        keys = np.concatenate([batch.keys for batch in batches])
        column, example = numbered_keys(keys)
        starts = offsets_of(np.array([len(batch.keys) for batch in batches]))
        matrix = vstack(
            [
                csr_array(
                    (rows.data, column[start + rows.indices].astype(np.int32), rows.indptr),
                    shape=(rows.shape[0], len(example)),
                )
                for rows, start in zip((batch.matrix for batch in batches), starts, strict=False)
            ],
            format="csr",
        )
        ordered, namers = keys[example], [batch.names_of for batch in batches]

        def names_of(asked: np.ndarray) -> list[str]:
            owners = np.searchsorted(starts, example[np.searchsorted(ordered, asked)], "right") - 1
            names = np.empty(len(asked), object)
            for owner in distinct(owners).tolist():
                names[owners == owner] = namers[owner](asked[owners == owner])
            return names.tolist()

        return cls(matrix, ordered, names_of)

    def __getitem__(self, posts: np.ndarray | slice) -> Counts:
        return Counts(self.matrix[posts], self.keys, self.names_of)

    def __reduce__(self) -> tuple[Any, ...]:
        # `names_of` may hold all the words of a batch, so a copy is named by its keys.
        return Counts.unnamed, (self.matrix, self.keys)

    def frequencies(self) -> np.ndarray:
        """How many posts have each feature."""
        return np.bincount(self.matrix.indices, minlength=len(self.keys))

    def over(self, vocabulary: np.ndarray) -> csr_array:
        """The counts with a column for each key of a vocabulary, and no other."""
        columns = np.full(len(self.keys) + 1, -1, np.int32)
        columns[positions_in(self.keys, vocabulary)] = np.arange(len(vocabulary))
        columns = columns[self.matrix.indices]
        known = columns >= 0
        offsets = offsets_of(known)[self.matrix.indptr].astype(np.int32)
        cells = (self.matrix.data[known].astype(float), columns[known], offsets)
        return csr_array(cells, shape=(self.matrix.shape[0], len(vocabulary)))


def scaled_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    """Multiply each row by a number."""
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def scaled_columns(matrix: csr_array, factors: np.ndarray) -> csr_array:
    """Multiply each column by a number."""
    data = matrix.data * factors[matrix.indices]
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def squared_norms(matrix: csr_array) -> np.ndarray:
    """The squared length of each row."""
    squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
    return squares @ np.ones(matrix.shape[1])

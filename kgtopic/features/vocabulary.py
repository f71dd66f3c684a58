"""A view's vocabulary, learned from training posts, and TF-IDF over it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.features.counts import Counts, scaled_columns, scaled_rows, squared_norms
from kgtopic.features.inputs import Inputs, View
from kgtopic.features.views import VIEWS
from kgtopic.records import record
from kgtopic.snapshot.interface import Snapshot

# A fit takes about 50 bytes for each coefficient. With 100 topics, this allows 60,000 features.
MAX_COEFFICIENTS = 6_000_000
# Batches wait to be added up until they hold this many more rows than the total so far.
_MERGE_ROWS = 500_000


@dataclass(frozen=True)
class DocumentFrequencies:
    """How many posts have each feature of a view. Batches add up, so a corpus can be streamed.

    `table` has `key`, `posts` and, where no snapshot knows it, the feature's `name`.
    """

    view: View
    post_count: int
    table: pl.DataFrame

    @classmethod
    def of(cls, view: View, inputs: Inputs) -> DocumentFrequencies:
        """Count in some posts."""
        return cls.of_counts(view, inputs.counts(view))

    @classmethod
    def of_counts(cls, view: View, counts: Counts) -> DocumentFrequencies:
        """From the view's counts in some posts."""
        table = pl.DataFrame({"key": counts.keys, "posts": counts.frequencies()})
        table = table.filter(pl.col("posts") > 0)
        if not view.facet:
            names = counts.names_of(table["key"].to_numpy())
            table = table.with_columns(name=pl.Series(names, dtype=pl.String))
        return cls(view, counts.matrix.shape[0], table)

    @classmethod
    def totals(cls, batches: Iterable[list[DocumentFrequencies]]) -> list[DocumentFrequencies]:
        """Add up batches, each of which has the same views."""
        waiting: list[list[DocumentFrequencies]] = []
        for batch in batches:
            waiting.append(batch)
            total, *rest = (sum(len(part.table) for part in parts) for parts in waiting)
            if sum(rest) > total + _MERGE_ROWS:
                waiting = [list(map(cls._sum, zip(*waiting, strict=True)))]
        return list(map(cls._sum, zip(*waiting, strict=True)))

    @classmethod
    def _sum(cls, parts: Sequence[DocumentFrequencies]) -> DocumentFrequencies:
        by_key = pl.concat(part.table for part in parts).group_by("key")
        table = by_key.agg(pl.col("posts").sum(), pl.exclude("posts").min()).sort("key")
        return cls(parts[0].view, sum(part.post_count for part in parts), table)

    def pruned(self, min_posts: int, max_features: int) -> DocumentFrequencies:
        """Only the most frequent features."""
        is_common = pl.col("posts").rank("ordinal", descending=True) <= max_features
        return replace(self, table=self.table.filter(is_common, pl.col("posts") >= min_posts))

    def idf(self) -> np.ndarray:
        """Each feature's inverse document frequency."""
        return inverse_frequencies(self.table["posts"].to_numpy(), self.post_count)


@record("Vocabulary")
class Vocabulary:
    """The features of one view that training met: by name, so that it holds in any snapshot."""

    view: str
    names: list[str]
    _keys: dict[str | None, np.ndarray] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def of(cls, frequencies: DocumentFrequencies, snapshot: Snapshot | None) -> Vocabulary:
        """The features that were counted, in their order."""
        view, keys = frequencies.view, frequencies.table["key"].to_numpy()
        if snapshot and view.facet:
            vocabulary = cls(view.name, snapshot.iris(view.facet, keys))
        else:
            vocabulary = cls(view.name, frequencies.table["name"].to_list())
        vocabulary._keys[snapshot.identity if snapshot else None] = keys
        return vocabulary

    def keys(self, snapshot: Snapshot | None) -> np.ndarray:
        """The key of each feature in a snapshot."""
        identity = snapshot.identity if snapshot else None
        if identity not in self._keys:
            self._keys[identity] = VIEWS[self.view].keys(self.names, snapshot)
        return self._keys[identity]

    def counts(self, inputs: Inputs) -> csr_array:
        """A (posts x vocabulary) matrix."""
        return inputs.counts(VIEWS[self.view]).over(self.keys(inputs.snapshot))


@record("TfIdf")
class TfIdf:
    """TF-IDF over one view, of the square roots of its counts."""

    vocabulary: Vocabulary
    idf: np.ndarray

    @classmethod
    def of(cls, view: View, inputs: Inputs, *, min_posts: int = 1, topics: int = 1) -> TfIdf:
        """Learn from training posts, keeping as many features as a model of `topics` can hold."""
        counted = DocumentFrequencies.of(view, inputs).pruned(min_posts, MAX_COEFFICIENTS // topics)
        return cls(Vocabulary.of(counted, inputs.snapshot), counted.idf())

    def __call__(self, inputs: Inputs) -> csr_array:
        """The rows of some posts."""
        counts = self.vocabulary.counts(inputs)
        np.sqrt(counts.data, out=counts.data)
        return tf_idf(counts, self.idf)


def inverse_frequencies(frequencies: np.ndarray, post_count: int) -> np.ndarray:
    """Smoothed IDF, as scikit-learn has it."""
    return np.log((1 + post_count) / (1 + frequencies)) + 1


def tf_idf(counts: csr_array, idf: np.ndarray) -> csr_array:
    """Counts times IDF, in rows of length 1."""
    weighted = scaled_columns(counts, idf)
    return scaled_rows(weighted, 1 / np.sqrt(np.maximum(squared_norms(weighted), 1e-30)))

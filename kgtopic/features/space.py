"""The paper's blocks of features: TF-IDF for words, and SFF, SFG or both for each graph view."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgtopic.errors import KgtopicError, listed
from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs, View
from kgtopic.features.smoothing import Smoothed
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.views import PAPER_VIEWS, VIEWS
from kgtopic.features.vocabulary import DocumentFrequencies, Vocabulary, tf_idf
from kgtopic.snapshot.interface import Snapshot
from kgtopic.text.languages import Language
from kgtopic.topics import Topic

TF_IDF, SFF, SFG = "TF-IDF", "SFF", "SFG"
WEIGHTINGS = {"sff": (SFF,), "sfg": (SFG,), "joint": (SFF, SFG)}


def weighted(counts: csr_array, weighting: str, weights: np.ndarray | None) -> Smoothed:
    """The values of a block. `weights` are IDF for TF-IDF, and a topic's weights for SFG."""
    if weighting == TF_IDF and weights is not None:
        return Smoothed.plain(tf_idf(counts, weights))
    return Smoothed.of_counts(counts, weights)


@dataclass(frozen=True)
class Block:
    """One view under one weighting."""

    vocabulary: Vocabulary
    weighting: str
    weights: np.ndarray | None = None
    topic: str | None = None

    def describe(self) -> pl.DataFrame:
        """A row for each column: `view`, `weighting`, `topic`, `feature` and `weight`."""
        return pl.DataFrame({"feature": self.vocabulary.names}, {"feature": pl.String}).select(
            pl.repeat(self.vocabulary.view, pl.len()).alias("view"),
            weighting=pl.lit(self.weighting),
            topic=pl.lit(self.topic, pl.String),
            feature="feature",
            weight=1.0 if self.weights is None else pl.Series(self.weights),
        )


class FeatureSpace:
    """Learns blocks from training posts, and gives their values for any posts."""

    def __init__(
        self,
        snapshot: Snapshot | None,
        topics: Sequence[Topic],
        *,
        language: Language,
        views: Sequence[str] | None,
        weighting: str | None,
        threshold: float,
    ) -> None:
        self._snapshot, self._language, self._threshold = snapshot, language, threshold
        self.views = named_views(views)
        if views is None:
            self.views = [view for view in self.views if view.is_available(snapshot)]
        self.fields = ["links", *(field for view in self.views for field in view.fields)]
        topics = [topic for topic in topics if topic.has_roots]
        weighting = (weighting or ("joint" if topics else "sff")).lower()
        if weighting not in WEIGHTINGS:
            raise KgtopicError(f"The weighting is one of {listed(WEIGHTINGS)}, not {weighting!r}.")
        self._weightings = WEIGHTINGS[weighting]
        if SFG in self._weightings and not topics:
            raise KgtopicError(
                f"The weighting {weighting} needs a topic's roots. Give --topic ROOT, or "
                "`categories` or `classes` under [topics.NAME] in kgtopic.toml."
            )
        self.graphs = [
            TopicGraph(snapshot, t) for t in topics if snapshot and SFG in self._weightings
        ]
        self.blocks: list[Block] = []

    def inputs(self, posts: pl.DataFrame) -> Inputs:
        """Some posts, linked as this space links them."""
        return Inputs(posts, self._snapshot, language=self._language, threshold=self._threshold)

    def counts(self, inputs: Inputs) -> dict[str, Counts]:
        """The counts in each view."""
        return {view.name: inputs.counts(view) for view in self.views}

    def fit(self, counted: Sequence[DocumentFrequencies]) -> FeatureSpace:
        """Fix the vocabularies and look up their weights."""
        self.blocks = [block for frequencies in counted for block in self._blocks_of(frequencies)]
        return self

    def transform(self, counts: Mapping[str, Counts]) -> list[Smoothed]:
        """The values of each block."""
        return [
            weighted(
                counts[b.vocabulary.view].over(b.vocabulary.keys(self._snapshot)),
                b.weighting,
                b.weights,
            )
            for b in self.blocks
        ]

    def features(self) -> pl.DataFrame:
        """A row that describes each column."""
        return pl.concat(block.describe() for block in self.blocks)

    def _blocks_of(self, frequencies: DocumentFrequencies) -> Iterator[Block]:
        facet = frequencies.view.facet
        frequencies = replace(frequencies, table=frequencies.table.sort("key" if facet else "name"))
        vocabulary = Vocabulary.of(frequencies, self._snapshot)
        if not facet:
            yield Block(vocabulary, TF_IDF, frequencies.idf())
            return
        if SFF in self._weightings:
            yield Block(vocabulary, SFF)
        for graph in self.graphs:
            weights = graph.weights(facet, vocabulary.keys(self._snapshot))
            yield Block(vocabulary, SFG, weights, graph.topic.name)


def named_views(names: Sequence[str] | None) -> list[View]:
    """The views asked for, each once; by default the paper's five."""
    names = PAPER_VIEWS if names is None else [names] if isinstance(names, str) else names
    return list(dict.fromkeys(VIEWS[name] for name in names))

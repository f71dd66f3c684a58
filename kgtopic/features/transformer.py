"""The features as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kgtopic import defaults
from kgtopic.features.graph_summary import GraphSummary
from kgtopic.features.smoothing import Scaling, Smoothed
from kgtopic.features.space import TF_IDF, FeatureSpace, named_views
from kgtopic.features.vocabulary import DocumentFrequencies
from kgtopic.posts.reader import PostReader, Posts, last_day
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.store import Dump, snapshot_for
from kgtopic.sources.iris import short
from kgtopic.text.detection import Languages
from kgtopic.topics import Topic


class GraphFeatures(TransformerMixin, BaseEstimator):
    """Turns posts into sparse SFF or SFG features, and TF-IDF for words.

    `dump` is a snapshot or its name; by default the newest dated on or before the last training
    post. `roots` are one topic's categories and classes, `views` some of `BoW`, `Cat`, `Prop`,
    `Res` and `Cls` (by default all), and `weighting` is `sff`, `sfg` or `joint`. `threshold` is
    the least score of a link.

    Smoothing fills every cell, so `transform` gives each block's sparse part and one more column
    for its smoothing, which loses nothing. With `scale`, a block is divided by its RMS row norm,
    as most learners need. `smoothed` gives the values of the formula themselves.

    After `fit`: `snapshot_`, and `features_`, a data frame that describes the features.

    >>> features = kgtopic.GraphFeatures("demo-2010", views=["Res"]).fit(["Ash on Port Averil"])
    >>> features.get_feature_names_out().tolist()
    ['Res_SFF dbr:Port_Averil', 'Res_SFF smoothing']
    """

    def __init__(
        self,
        dump: Dump = None,
        *,
        roots: str | Sequence[str] | None = None,
        views: Sequence[str] | None = None,
        weighting: str | None = None,
        depth: int = defaults.DEPTH,
        threshold: float = defaults.LINK_THRESHOLD,
        scale: bool = True,
    ) -> None:
        self.dump = dump
        self.roots = roots
        self.views = views
        self.weighting = weighting
        self.depth = depth
        self.threshold = threshold
        self.scale = scale

    def fit(self, X: Posts, y: Any = None) -> Self:
        """Learn the vocabularies from posts: texts, a data frame or a file."""
        views = named_views(self.views)
        needs_graph = any(view.needs_graph for view in views)
        fields = ["links", *(field for view in views for field in view.fields)]
        if needs_graph and not isinstance(self.dump, str | Snapshot):
            fields.append("date")
        posts = PostReader.of(X).table(fields)
        self.snapshot_, language = None, Languages.of(posts["text"]).main
        if needs_graph:
            self.snapshot_ = snapshot_for(
                self.dump, last_day(posts), "For words alone, use views=['BoW'].", language.code
            )
        topics = [Topic.of_roots(self.roots, depth=self.depth)] if self.roots else []
        space = FeatureSpace(
            self.snapshot_,
            topics,
            language=language,
            views=self.views,
            weighting=self.weighting,
            threshold=self.threshold,
        )
        inputs = space.inputs(posts)
        self._space = space.fit([DocumentFrequencies.of(view, inputs) for view in space.views])
        self._scalings = list(map(Scaling.of, space.transform(space.counts(inputs))))
        for graph in space.graphs:
            GraphSummary.of(graph).log([view.facet for view in space.views])
        self.features_ = space.features().drop("topic").to_pandas()
        return self

    def transform(self, X: Posts) -> sparse.csr_array:
        """A row for each post: the features, then a smoothing column for each graph block."""
        cells, floors = [], []
        for block, scaling in zip(self._blocks(X), self._scalings, strict=True):
            cells.append(block.cells * scaling.factor if self.scale else block.cells)
            floor = block.post_floor
            if self.scale:
                floor = (
                    (floor - scaling.floor_means)
                    * scaling.factor
                    * np.linalg.norm(block.feature_floor)
                )
            floors.append(sparse.csr_array(floor))
        return sparse.hstack(cells + floors, format="csr")

    def smoothed(self, X: Posts) -> Smoothed:
        """The exact values, as `cells + post_floor @ feature_floor`; `toarray()` works that out."""
        return Smoothed.side_by_side(self._blocks(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as `Cls_SFG dbo:Weapon`."""
        check_is_fitted(self)
        rows = self.features_[["view", "weighting", "feature"]].itertuples(index=False)
        names = [f"{view}_{weighting} {short(feature)}" for view, weighting, feature in rows]
        names += [
            f"{b.vocabulary.view}_{b.weighting} smoothing"
            for b in self._space.blocks
            if b.weighting != TF_IDF
        ]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _blocks(self, posts: Posts) -> list[Smoothed]:
        check_is_fitted(self)
        space = self._space
        return space.transform(space.counts(space.inputs(PostReader.of(posts).table(space.fields))))

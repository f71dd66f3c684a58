"""Any model as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from kgtopic import defaults
from kgtopic.errors import KgtopicError
from kgtopic.learners import LEARNERS
from kgtopic.models.prediction import Predictions
from kgtopic.models.training import train
from kgtopic.posts.cells import cell_of
from kgtopic.posts.labels import label_key
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.snapshot.store import Dump
from kgtopic.topics import Topics


class TopicClassifier(ClassifierMixin, BaseEstimator):
    """Classifies posts: texts, a data frame or a file. The parameters are those of `train`.

    `y` holds a label for each post or, for multi-label posts, a list of labels or a row of 0s and
    1s; predictions are then such rows. After `fit`: `classes_`, and `model_`, which can `explain`
    and `save`.

    >>> classifier = kgtopic.TopicClassifier("tfidf").fit(["rain", "goal"], ["weather", "sport"])
    >>> classifier.predict(["more rain"]).tolist()
    ['weather']
    """

    def __init__(
        self,
        model: str = defaults.LEARNER,
        *,
        dump: Dump = None,
        graph: bool = True,
        encoder: str | None = defaults.AUTO,
        topics: Topics = None,
        seed: int = defaults.SEED,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.dump = dump
        self.graph = graph
        self.encoder = encoder
        self.topics = topics
        self.seed = seed
        self.options = options

    def fit(self, X: Posts, y: Any = None) -> Self:
        """Train on the labels `y`, by default the posts' own."""
        self._is_multilabel, classes = None, None
        if y is not None:
            labels, classes, self._is_multilabel = _labels_of(y)
            posts = (
                PostReader.of(X)
                .table(["date", "links", *LEARNERS[self.model].fields])
                .drop("usable", "line")
            )
            if len(posts) != len(labels):
                raise KgtopicError(f"There are {len(posts):,} posts and {len(labels):,} labels.")
            X = posts.with_columns(labels=pl.Series(labels, dtype=pl.List(pl.String)))
        self.model_ = train(X, **self.get_params(deep=False))
        self.classes_ = np.array(self.model_.topics) if classes is None else classes
        if self._is_multilabel is None:
            self._is_multilabel = not self.model_.is_exclusive
        return self

    def predict_proba(self, X: Posts) -> np.ndarray:
        """A column for each of `classes_`. A post with no text gets the training shares."""
        return self._by_class(self._scores(X))

    def predict(self, X: Posts) -> np.ndarray:
        """Each post's class, or its row of 0s and 1s."""
        scores = self._scores(X)
        if self._is_multilabel:
            return self._by_class(self.model_.chosen(scores)).astype(int)
        return self.classes_[self._by_class(scores).argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def _scores(self, posts: Posts) -> np.ndarray:
        check_is_fitted(self)
        scores = (
            pl.concat(Predictions(self.model_, posts))
            .drop("id", "text", "label", "date", strict=False)
            .to_numpy()
        )
        return np.where(np.isnan(scores), self.model_.shares, scores)

    def _by_class(self, by_topic: np.ndarray) -> np.ndarray:
        """A class that no usable training post had gets zeros."""
        columns = {label_key(topic): column for column, topic in enumerate(self.model_.topics)}
        wanted = [
            columns.get(label_key(cell_of(name) or ""), -1) for name in self.classes_.tolist()
        ]
        return np.pad(by_topic, [(0, 0), (0, 1)])[:, wanted]


def _labels_of(y: Any) -> tuple[list[list[Any]], np.ndarray, bool]:
    """Each post's labels as text, the classes as given, and whether they are multi-label."""
    rows = list(
        y.toarray() if hasattr(y, "toarray") else y.to_numpy() if hasattr(y, "columns") else y
    )
    is_multilabel = any(isinstance(row, list | tuple | set | np.ndarray) for row in rows)
    if is_multilabel and all(
        not isinstance(row, set) and len(row) == len(rows[0]) and set(row) <= {0, 1} for row in rows
    ):
        return [list(map(str, np.flatnonzero(row))) for row in rows], np.arange(len(rows[0])), True
    lists = rows if is_multilabel else [[row] for row in rows]
    classes = np.unique([label for row in lists for label in row if cell_of(label)])
    return [[cell_of(label) for label in row] for row in lists], classes, is_multilabel

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import kgtopic


def of_year(posts, year):
    return posts.filter(pl.col("date").dt.year() == year)


def test_the_estimator_follows_scikit_learn(demo, posts):
    early = of_year(posts, 2010)
    texts, labels = early["text"].to_list(), early["label"].to_list()
    estimator = kgtopic.TopicClassifier(dump="demo-2010", encoder=None)
    numbers = np.array([{"War": 10, "Sport": 2}.get(label, 7) for label in labels])
    assert cross_val_score(clone(estimator), texts, numbers, cv=2).min() > 0.9
    indicators = np.array([[label == "War", label in ("War", "Sport")] for label in labels], int)
    assert estimator.fit(texts, indicators).score(texts, indicators) > 0.95
    assert estimator.fit(early.to_pandas()).classes_.tolist() == sorted(set(labels))


def test_lists_of_numbers_are_labels_unless_they_are_rows_of_0_and_1():
    texts = [f"{word} {n}" for word in ("rain", "goal", "vote") for n in range(6)]
    labels = [row for row in ([0], [3, 7], [5]) for _ in range(6)]
    classifier = kgtopic.TopicClassifier("tfidf").fit(texts, labels)
    assert classifier.classes_.tolist() == [0, 3, 5, 7]
    assert classifier.predict(["goal"]).tolist() == [[0, 1, 0, 1]]

"""The labels that other labels imply."""

from collections.abc import Sequence

import polars as pl

from kgtopic.posts.labels import label_key
from kgtopic.topics import Topic


def with_ancestors(labels: pl.Series, topics: Sequence[Topic]) -> pl.Series:
    """Labels with the parents that they imply, which files often leave out."""
    if not any(topic.parents for topic in topics):
        return labels
    names = [
        *labels.explode().drop_nulls().unique(),
        *(t.name for t in topics),
        *(p for t in topics for p in t.parents),
    ]
    spelling = {label_key(name): name for name in reversed(names)}
    parents = {label_key(t.name): [spelling[label_key(p)] for p in t.parents] for t in topics}

    def closed(own: list[str]) -> list[str]:
        for label in own:
            own += [parent for parent in parents.get(label_key(label), []) if parent not in own]
        return own

    return pl.Series(labels.name, list(map(closed, labels.to_list())), labels.dtype)


def label_names(labels: pl.Series, topics: Sequence[Topic]) -> list[str]:
    """Every label that some post has or implies."""
    return sorted(with_ancestors(labels.drop_nulls(), topics).explode().drop_nulls().unique())

"""Weak labels from the keywords of topics."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from kgtopic.topics import Topic


def weak_labels(texts: pl.Series, topics: Mapping[str, Topic], labels: Sequence[str]) -> np.ndarray:
    """Whether each text has, as whole words, a keyword or a hashtag of each topic."""
    matrix = np.zeros((len(texts), len(labels)), bool)
    for label, topic in topics.items():
        if words := [*topic.keywords, *(f"#{hashtag}" for hashtag in topic.hashtags)]:
            either = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", word) for word in words)
            matrix[:, labels.index(label)] = texts.str.contains(
                rf"(?i)(?:^|\W)(?:{either})(?:\W|$)"
            ).to_numpy()
    return matrix

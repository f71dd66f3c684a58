"""What the features of an evaluation look like: link coverage, statistics and the top ones."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kgtopic.features.counts import Counts
from kgtopic.features.space import SFF
from kgtopic.features.views import VIEWS
from kgtopic.posts.epochs import Epoch

TOP_FEATURES = 10


def coverage(linked: Mapping[Epoch, csr_array], snapshot: str) -> Iterator[dict[str, Any]]:
    """By epoch, the share of posts with an entity, and of links to one that the first lacks."""
    train, trained = next(iter(linked.items()))
    for epoch, entities in linked.items():
        is_new = np.isin(entities.indices, trained.indices, invert=True)
        yield {
            "train": train.name,
            "epoch": epoch.name,
            "snapshot": snapshot,
            "posts": entities.shape[0],
            "linked": float((np.diff(entities.indptr) > 0).mean()),
            "entities_per_post": entities.nnz / entities.shape[0],
            "new_entities": is_new.sum() / max(entities.nnz, 1),
        }


def statistics(
    counts: Mapping[str, Counts], posts: np.ndarray, train: np.ndarray
) -> Iterator[dict[str, Any]]:
    """For each view, how many features the posts have, and the share of their uses that is new."""
    for view, of_view in counts.items():
        frequencies = of_view[posts].frequencies()
        is_new = of_view[train].frequencies() == 0
        yield {
            "view": view,
            "features": int(np.count_nonzero(frequencies)),
            "per_post": frequencies.sum() / len(posts),
            "unseen": frequencies[is_new].sum() / max(frequencies.sum(), 1),
        }


def top_features(
    counts: Mapping[str, Counts], weights: Mapping[str, np.ndarray], positives: np.ndarray
) -> Iterator[dict[str, Any]]:
    """The features that a topic's posts have most, with and without the graph's weights."""
    for view, of_view in counts.items():
        totals = of_view.matrix[positives].sum(axis=0)
        shares = totals / max(totals.sum(), 1)
        rankings = {SFF if VIEWS[view].facet else "TF": shares}
        if view in weights:
            rankings["SFG"] = shares * np.sqrt(weights[view])
        for weighting, values in rankings.items():
            best = np.argsort(-values, kind="stable")[: min(TOP_FEATURES, np.count_nonzero(values))]
            for rank, (name, value) in enumerate(
                zip(of_view.names_of(of_view.keys[best]), values[best], strict=True), 1
            ):
                yield {
                    "view": view,
                    "weighting": weighting,
                    "rank": rank,
                    "feature": name,
                    "value": value,
                }

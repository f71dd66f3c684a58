"""The balanced samples of the paper's protocol."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgtopic.features.inputs import Inputs
from kgtopic.posts.epochs import Epoch
from kgtopic.studies.paper.folds import FOLDS
from kgtopic.studies.runner import Runner

# As in the paper.
MAX_POSITIVES = 1000


@dataclass(frozen=True)
class Sample:
    """As many positive as negative posts of one epoch, shuffled."""

    epoch: Epoch
    posts: np.ndarray
    is_positive: np.ndarray


def draw_samples(
    runner: Runner,
    topics: Sequence[str],
    linkings: Sequence[Inputs],
    rows: Mapping[Epoch, np.ndarray],
) -> dict[str, dict[Epoch, Sample]]:
    """Each topic's sample of each epoch, of which the first trains. All graphs share them.

    A training post has an entity in the first linking of the posts, and a test post in any, so that
    a stale graph pays for the posts that it cannot link. Negatives have none of the topics; if too
    few training posts are like that, each topic stands against the rest.
    """
    labels, train = linkings[0].posts["labels"], next(iter(rows))
    linked = [own.has_entity if own.snapshot else np.ones(len(labels), bool) for own in linkings]
    is_outside = ~labels.list.eval(pl.element().is_in(topics)).list.any().to_numpy()
    against_rest = (is_outside & linked[0])[rows[train]].sum() < FOLDS
    samples: dict[str, dict[Epoch, Sample]] = {}
    for topic in topics:
        is_positive = labels.list.contains(topic).to_numpy()
        is_negative = ~is_positive if against_rest else is_outside
        for epoch, own in rows.items():
            usable = own[(linked[0] if epoch == train else np.any(linked, axis=0))[own]]
            sides = [usable[side[usable]] for side in (is_positive, is_negative)]
            size, least = min(MAX_POSITIVES, *map(len, sides)), FOLDS if epoch == train else 1
            if size < least:
                runner.note(
                    f"{topic} is left out for {epoch}: it has {len(sides[0]):,} posts"
                    f"{' with an entity' if linkings[0].snapshot else ''} against "
                    f"{len(sides[1]):,} of {'other labels' if against_rest else 'no studied topic'}"
                    f", and needs {least} of each."
                )
                if epoch == train:
                    break
                continue
            # A sample depends on nothing but its own epoch.
            random = np.random.default_rng([runner.seed, zlib.crc32(topic.encode())])
            chosen = np.concatenate([random.permutation(side)[:size] for side in sides])
            order = random.permutation(2 * size)
            samples.setdefault(topic, {})[epoch] = Sample(epoch, chosen[order], order < size)
    return samples

"""Labelling posts from a codebook: what the user has written of each topic, and any few labels.

Each topic starts as a point among the encoder's vectors, beside points for other common subjects,
which stand for no topic. The points move towards the posts that are clearly theirs, and those
posts become the training set.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from kgtopic.arrays import unit_rows
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.features.inputs import post_vectors
from kgtopic.features.topic_weights import TopicGraph
from kgtopic.features.views.descriptions import described
from kgtopic.labelling.keywords import weak_labels
from kgtopic.posts.labels import label_key
from kgtopic.snapshot.interface import Snapshot
from kgtopic.targets import NO_TOPIC, label_matrix
from kgtopic.topics import Topic, spelled_out

MAX_POSTS, MAX_ENTITIES = 6000, 50
# Another subject that is this near to a topic is the same subject.
SAME_SUBJECT = 0.45
ROUNDS = 3
# Added to a point's cosines for each factor of e in its number of posts, to keep a rare topic rare.
SIZE_BONUS = 0.05
# The share of each topic's posts that is trusted: those that lead the next topic by most.
TRUSTED_SHARE = 0.9
# How many labelled posts count for as much as the description.
POSTS_OF_A_DESCRIPTION = 4


def codebook_labelled(
    posts: pl.DataFrame,
    topics: Sequence[Topic],
    *,
    encoder: Encoder,
    snapshot: Snapshot | None,
    seed: int,
) -> pl.DataFrame:
    """The labelled posts, and a sample of the others with the labels that they clearly call for."""
    has_label = pl.col("labels").is_not_null()
    pool = posts.filter(~has_label)
    posts = pl.concat([posts.filter(has_label), pool.sample(min(len(pool), MAX_POSTS), seed=seed)])
    given = {
        label_key(label): label for label in posts["labels"].explode().drop_nulls().unique().sort()
    }
    described = {label_key(topic.name): topic for topic in topics}
    keys = [key for key in described | given if key != NO_TOPIC]
    names = [given.get(key) or described[key].name for key in keys]
    by_name = {name: described.get(key, Topic(name)) for key, name in zip(keys, names, strict=True)}
    none = given.get(NO_TOPIC, NO_TOPIC)

    vectors = post_vectors(posts["text"], encoder)
    truth, is_labelled = (
        label_matrix(posts["labels"], names),
        posts["labels"].is_not_null().to_numpy(),
    )
    own = unit_rows(np.array([_point(topic, encoder, snapshot) for topic in by_name.values()]))
    others = encoder.encode(
        Path(__file__).with_name("other_subjects.txt").read_text("utf-8").splitlines()
    )
    others = others[(others @ own.T).max(axis=1) < SAME_SUBJECT]
    starts = np.vstack([own, others])
    mean = vectors.mean(axis=0)
    centred = unit_rows(vectors - mean)
    weak = weak_labels(posts["text"], by_name, names)
    known = np.where(
        is_labelled[:, None], truth, weak / np.maximum(weak.sum(axis=0), 1) * POSTS_OF_A_DESCRIPTION
    )
    starts = unit_rows(starts - starts.mean(axis=0))
    starts[: len(names)] += known.T @ centred / POSTS_OF_A_DESCRIPTION
    points = starts = unit_rows(starts)
    bonus = np.zeros(len(points))
    for _ in range(ROUNDS):
        best, is_clear = _assigned(centred @ points.T + bonus, len(names))
        members = (best[:, None] == np.arange(len(points))) & is_clear[:, None]
        # The 10 keeps a point with very few posts near where it began.
        sizes = members.sum(axis=0) + 10
        points = unit_rows(starts + members.T @ centred / sizes[:, None])
        bonus = SIZE_BONUS * np.log(sizes)
    best, is_clear = _assigned(centred @ points.T + bonus, len(names))
    made = pl.Series([[name] for name in [*names, none]]).gather(np.minimum(best, len(names)))
    return posts.with_columns(pl.col("labels").fill_null(made)).filter(is_labelled | is_clear)


def _point(topic: Topic, encoder: Encoder, snapshot: Snapshot | None) -> np.ndarray:
    """The vector of a topic's name and description, and less so of its keywords and entities."""
    point = encoder.encode([f"{spelled_out(topic.name)}: {topic.description}".strip(": ")])[0]
    examples = [[*topic.keywords, *topic.hashtags]]
    if snapshot and topic.has_roots:
        entities = TopicGraph(snapshot, topic).entities
        examples.append(described(entities[:: -(-len(entities) // MAX_ENTITIES)], snapshot))
    return point + sum(encoder.encode(texts).mean(axis=0) / 2 for texts in examples if texts)


def _assigned(cosines: np.ndarray, topics: int) -> tuple[np.ndarray, np.ndarray]:
    """Each post's nearest point, and whether it is among the clearest of that point's posts."""
    best = cosines.argmax(axis=1)
    # Which of the other subjects a post is about does not matter.
    merged = np.c_[cosines[:, :topics], cosines[:, topics:].max(axis=1, initial=-1)]
    second, first = np.sort(merged, axis=1)[:, -2:].T
    leads = pl.DataFrame({"best": best, "lead": first - second})
    is_clear = pl.col("lead") >= pl.col("lead").quantile(1 - TRUSTED_SHARE, "lower").over("best")
    return best, leads.select(is_clear).to_series().to_numpy()

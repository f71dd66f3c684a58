"""Labelling a stream of posts by their hashtags, which are then hidden."""

import logging
from collections.abc import Sequence

import polars as pl

from kgtopic.errors import KgtopicError, listed
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.reader import PostReader
from kgtopic.posts.sampling import draws
from kgtopic.posts.tags import folded, hashtags_in, hiding
from kgtopic.topics import Topic

logger = logging.getLogger(__name__)

MAX_POSITIVES = 3000
MAX_NEGATIVES = 15_000


def hashtag_table(topics: Sequence[Topic]) -> pl.DataFrame:
    """A row for each `topic` and `hashtag`, in the spelling by which tags are compared."""
    if bare := [topic.name for topic in topics if not topic.hashtags]:
        raise KgtopicError(f"The topic {listed(bare)} has no `hashtags = [...]` to be labelled by.")
    rows = [(topic.name, hashtag) for topic in topics for hashtag in topic.hashtags]
    table = pl.DataFrame(rows, ["topic", "hashtag"], orient="row")
    return table.with_columns(folded(pl.col("hashtag"))).unique(maintain_order=True)


def hashtag_labelled(
    reader: PostReader,
    topics: Sequence[Topic],
    fields: Sequence[str],
    epoch: Epoch | None,
    seed: int,
) -> tuple[pl.DataFrame, list[str]]:
    """A sample of each topic's posts and of the rest, without the hashtags; and the hashtags."""
    parents = {parent.casefold() for topic in topics for parent in topic.parents}
    topics = [topic for topic in topics if topic.hashtags or topic.name.casefold() not in parents]
    table = hashtag_table(topics)
    topics_of = dict(table.group_by("hashtag").agg("topic").iter_rows())
    found = hashtags_in(pl.col("text")).list.eval(
        pl.element()
        .replace_strict(topics_of, default=[], return_dtype=pl.List(pl.String))
        .explode()
        .drop_nulls()
        .unique()
        .sort()
    )
    kept: list[pl.DataFrame] = []
    unseen = set(topics_of)
    for batch in reader.batches(["date", *fields], "Labelling"):
        batch = batch.filter(epoch.holds(batch["date"]) if epoch else True, "usable")
        if unseen:
            unseen -= set(batch.select(hashtags_in(pl.col("text")).explode()).to_series().unique())
        kept.append(batch.with_columns(labels=found, draw=draws(batch["text"], seed)))
        if len(kept) > 50:
            kept = [_sample(pl.concat(kept))]
    posts = _sample(pl.concat(kept)).drop("draw")
    if unused := [t.name for t in topics if not posts["labels"].list.contains(t.name).any()]:
        raise KgtopicError(
            f"No post{f' of {epoch}' if epoch else ''} has a hashtag of the topic {listed(unused)}."
        )
    if unseen:
        logger.warning("No post has the hashtag %s.", listed(f"#{tag}" for tag in sorted(unseen)))
    hidden = sorted(topics_of)
    return hiding(posts, hidden), hidden


def _sample(posts: pl.DataFrame) -> pl.DataFrame:
    """The posts with the lowest draws of each topic, and of none."""
    pairs = posts.select("draw", "labels").with_row_index().explode("labels", empty_as_null=True)
    most = pl.when(pl.col("labels").is_null()).then(MAX_NEGATIVES).otherwise(MAX_POSITIVES)
    return posts[
        pairs.filter(pl.col("draw").rank("ordinal").over("labels") <= most)["index"].unique().sort()
    ]

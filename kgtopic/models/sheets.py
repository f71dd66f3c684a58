"""The sheet that `sample` writes for a person to label, and reading labels against a model."""

import logging

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, counted, listed
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.models.pipeline import Pipeline
from kgtopic.posts.labels import label_key, nearly_alike
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.posts.repeats import is_copy, repeat_keys
from kgtopic.posts.sampling import lowest_draws
from kgtopic.targets import MAX_TOPICS, NO_TOPIC, Targets, label_matrix

logger = logging.getLogger(__name__)

# The values of the sheet's column `picked`.
RANDOM, INFORMATIVE = "random", "informative"
MAX_SHEET_POSTS, MAX_CANDIDATES = 5000, 20_000
# On fewer posts, a label that is nearly a topic's spelling is a slip.
MIN_POSTS_OF_A_NEAR_NAME = 5
# What a word still counts for, each time that a chosen post has it.
_REPEAT_DISCOUNT = 0.4


def sample_sheet(
    model: Pipeline, posts: Posts, count: int, *, random_share: float, seed: int
) -> pl.DataFrame:
    """`id`, `text`, an empty `label` and `picked`, for `count` different posts in no order."""
    if not (1 <= count <= MAX_SHEET_POSTS and 0 <= random_share <= 1):
        raise KgtopicError(
            f"A sheet has 1 to {MAX_SHEET_POSTS:,} posts, and its random share is from 0 to 1; "
            f"not {count:,} and {random_share}."
        )
    random = np.random.default_rng(seed)
    batches = PostReader.of(posts).batches(model.fields, "Sampling")
    drawn = (
        batch.with_columns(draw=random.random(len(batch))).filter("usable") for batch in batches
    )
    pool = lowest_draws(drawn, MAX_CANDIDATES).sort("draw")
    # The random part keeps its retweets, as the shares that it is to estimate count them too.
    at_random = pool.head(round(count * random_share))
    others = (
        pool.with_row_index()
        .filter(~is_copy(pool["text"]), pl.col("index") >= len(at_random))
        .drop("index")
    )
    chosen = others[_informative(model, others, min(count - len(at_random), len(others)))]
    parts = {RANDOM: at_random, INFORMATIVE: chosen}
    sheet = pl.concat(
        part.select("id", "text", label=pl.lit(None, pl.String), picked=pl.lit(way))
        for way, part in parts.items()
    )
    return sheet[random.permutation(len(sheet))]


def _informative(model: Pipeline, posts: pl.DataFrame, count: int) -> list[int]:
    """Posts that between them have the words which the model's doubts have most.

    Doubt alone would pick near-duplicates, and oddities that teach nothing about other posts.
    """
    if not count:
        return []
    inputs = model.inputs(posts, fast=bool(getattr(model.classifier, "word_vectors", None)))
    scores = model.scores(inputs)
    doubt = (
        1 - scores.max(axis=1) if model.is_exclusive else np.minimum(scores, 1 - scores).max(axis=1)
    )
    words = (inputs.counts(SPLIT_WORDS).matrix > 0).astype(float)
    worth, reach = doubt @ words, doubt**2 / np.sqrt(np.diff(words.indptr) + 5)
    chosen: list[int] = []
    for _ in range(count):
        gains = words @ worth * reach
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        worth[words[[chosen[-1]]].indices] *= _REPEAT_DISCOUNT
    return chosen


def labelled_for(
    model: Pipeline, posts: Posts, *, random_only: bool
) -> tuple[pl.DataFrame, Targets]:
    """Labelled posts, and their truth over the model's topics followed by any new ones.

    In a sheet from `sample`, an empty cell is always a post that is not labelled yet.
    """
    reader = PostReader.of(posts)
    cells = reader.cells([*model.fields, "labels", "date", "picked"]).filter("usable")
    cells = _usable_rows(model, cells, reader.name, random_only=random_only)
    table = reader.having("labels", reader.with_labels(cells))
    spellings: dict[str, str | None] = {NO_TOPIC: NO_TOPIC if model.is_exclusive else None}
    spellings |= {label_key(topic): topic for topic in model.topics}
    given = table["labels"].explode().drop_nulls().unique().sort()
    names = {label: spellings.get(label_key(label), label) for label in given}
    labels = table["labels"].list.eval(
        pl.element().replace_strict(names, return_dtype=pl.String).drop_nulls()
    )
    new = [name for name in names.values() if name and name not in model.topics]
    _check_new_labels(model, new, table, reader.name, is_learned=not random_only)
    truth = label_matrix(labels, [*model.topics, *new])
    if model.constraints:
        truth = model.constraints.with_parents(truth)
    return table, Targets([*model.topics, *new], truth, model.is_exclusive)


def _usable_rows(
    model: Pipeline, cells: pl.DataFrame, where: str, *, random_only: bool
) -> pl.DataFrame:
    picked = pl.col("picked").map_elements(label_key, pl.String)
    if cells.select(picked.is_in([RANDOM, INFORMATIVE]).any()).item():
        cells = cells.filter(pl.col("labels").str.contains(r"\S"))
        if cells.is_empty():
            raise KgtopicError(f"{where}: fill in the column `label` first.")
        if random_only:
            cells = cells.filter(picked == RANDOM)
            if cells.is_empty():
                raise KgtopicError(f"{where}: no post that was picked at random has a label.")
            logger.info(
                "Only the %s picked at random can count; others would bias it.",
                counted(len(cells), "labelled post"),
            )
    if random_only and model.updates:
        is_learned = np.isin(
            repeat_keys(cells["text"]), np.concatenate([u.texts for u in model.updates])
        )
        if is_learned.all():
            raise KgtopicError(
                f"The model was updated with the posts of {where}, so they cannot check it. "
                "Use the model from before the update, or label another sample."
            )
        if is_learned.any():
            logger.info(
                "Left out %s that updated the model.", counted(int(is_learned.sum()), "post")
            )
        cells = cells.filter(~is_learned)
    return cells


def _check_new_labels(
    model: Pipeline, new: list[str], table: pl.DataFrame, where: str, *, is_learned: bool
) -> None:
    if len(new) + len(model.topics) > MAX_TOPICS:
        raise KgtopicError(
            f"{where} has {len(new):,} labels that the model lacks. Is that the right column?"
        )
    sizes = dict.fromkeys(model.topics, 1000) | dict.fromkeys(new, 1)
    for slip, topic in nearly_alike(sizes):
        if (table["labels"].explode() == slip).sum() < MIN_POSTS_OF_A_NEAR_NAME:
            if is_learned:
                raise KgtopicError(
                    f"{where} has the label {slip!r}. Correct it to {topic!r}, "
                    "or give the new topic a less similar name."
                )
            logger.warning("The label %r may be a misspelling of %r.", slip, topic)
    if new:
        logger.info("New to the model: %s.", listed(new))

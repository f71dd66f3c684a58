"""The sheet that `sample` writes for a person to label, and reading labels against a model."""

import logging

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, counted, suggestion
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.models.pipeline import Pipeline
from kgtopic.posts.labels import label_key
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.posts.repeats import is_copy
from kgtopic.posts.sampling import lowest_draws
from kgtopic.targets import MAX_TOPICS, NO_TOPIC, Targets, label_matrix

logger = logging.getLogger(__name__)

# The values of the sheet's column `picked`.
RANDOM, INFORMATIVE = "random", "informative"
MAX_SHEET_POSTS, MAX_CANDIDATES = 5000, 20_000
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
    worth, reach = doubt @ words, np.sqrt(doubt) / np.sqrt(np.diff(words.indptr) + 5)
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
    cells = reader.to_label([*model.fields, "picked"])
    picked = pl.col("picked").str.to_lowercase()
    if cells.select(picked.is_in([RANDOM, INFORMATIVE]).any()).item():
        cells = cells.filter(pl.col("labels").str.contains(r"\S"))
        if random_only:
            cells = cells.filter(picked == RANDOM)
            if cells.is_empty():
                raise KgtopicError(f"{reader.name}: no post that was picked at random has a label.")
            logger.info(
                "Using the %s picked at random; the others would bias the estimate.",
                counted(len(cells), "labelled post"),
            )
    table = reader.having("labels", reader.with_labels(cells))
    spellings: dict[str, str | None] = {} if model.is_exclusive else {NO_TOPIC: None}
    spellings |= {label_key(topic): topic for topic in model.topics}
    given = table["labels"].explode().drop_nulls().unique().sort()
    names = {label: spellings.get(label_key(label), label) for label in given}
    labels = table["labels"].list.eval(
        pl.element().replace_strict(names, return_dtype=pl.String).drop_nulls()
    )
    new = [name for name in names.values() if name and name not in model.topics]
    if len(new) + len(model.topics) > MAX_TOPICS:
        raise KgtopicError(
            f"{reader.name} has {len(new):,} labels that the model lacks. Is that the right column?"
        )
    for name in new:
        logger.warning("The model has no topic %r.%s", name, suggestion(name, model.topics))
    truth = label_matrix(labels, [*model.topics, *new])
    if model.constraints:
        truth = model.constraints.with_parents(truth)
    return table, Targets([*model.topics, *new], truth, model.is_exclusive)

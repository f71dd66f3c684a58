"""The five kinds of feature of Bouadjenek and others: author, mention, location, term, hashtag."""

import numpy as np
import polars as pl

from kgtopic.features.counts import Counts
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import word_counts
from kgtopic.posts.tags import hashtags_in, mentions_in

KINDS = ("author", "mention", "location", "term", "hashtag")


def kind_counts(inputs: Inputs) -> dict[str, Counts]:
    """The counts of each kind, for posts with `author` and `location`."""
    values = inputs.posts.select(
        pl.concat_list(pl.col("author").str.to_lowercase().str.strip_prefix("@")),
        pl.concat_list(pl.col("location").str.to_lowercase().str.replace_all(r"\s+", " ")),
        mention=mentions_in(pl.col("text")),
        hashtag=hashtags_in(pl.col("text")),
    )
    return {
        kind: Counts.stacked(
            inputs.by_batch(lambda batch: word_counts(batch.tokens, with_tags=False))
        )
        if kind == "term"
        else _counts_of(values[kind])
        for kind in KINDS
    }


def _counts_of(lists: pl.Series) -> Counts:
    pairs = lists.to_frame("value").with_row_index("post").explode("value").drop_nulls()
    names = pairs["value"]
    return Counts.of_occurrences(
        pairs["post"].to_numpy(),
        np.arange(len(names)),
        len(lists),
        names.hash().to_numpy(),
        names.to_list(),
    )

"""Suggesting hashtags for a topic: those used with its seeds, or in posts that read like theirs."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import WORDS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.posts.reader import PostReader, Posts
from kgtopic.posts.sampling import draws, lowest_draws
from kgtopic.posts.tags import folded, hashtags_in
from kgtopic.text.detection import Languages

MAX_POSTS_COMPARED = 100_000
# A hashtag counts as if it also had this many ordinary posts, so that a rare one needs more proof.
PSEUDO_POSTS = 10


def suggest_hashtags(posts: Posts, seeds: Sequence[str], count: int) -> pl.DataFrame:
    """`hashtag`, `first_use`, `posts`, `with_seed` and `likeness`, the likeliest first.

    `likeness` is about 1 for a hashtag whose posts read like the seeds', and 0 for ordinary ones.
    """
    seeds = pl.DataFrame({"seed": seeds}).select(folded(pl.col("seed")))["seed"].to_list()
    totals: list[pl.DataFrame] = []

    def tagged_posts() -> Iterator[pl.DataFrame]:
        for batch in PostReader.of(posts).batches(["date"], "Counting"):
            batch = batch.select(
                "text", first_use=pl.col("date").dt.date(), hashtag=hashtags_in(pl.col("text"))
            )
            batch = batch.filter(pl.col("hashtag").list.len() > 0).with_columns(
                posts=pl.lit(1, pl.Int64),
                with_seed=pl.col("hashtag")
                .list.eval(pl.element().is_in(seeds))
                .list.any()
                .cast(pl.Int64),
            )
            totals.append(batch.drop("text").explode("hashtag"))
            if len(totals) > 100:
                totals[:] = [_added_up(totals)]
            # A post with a seed is ten times as likely to be drawn.
            yield batch.with_columns(draw=draws(batch["text"], 0) / (1 + 9 * pl.col("with_seed")))

    sample = lowest_draws(tagged_posts(), MAX_POSTS_COMPARED)
    uses = _added_up(totals)
    if not sample["with_seed"].sum():
        common = uses.top_k(5000, by="posts")["hashtag"]
        raise KgtopicError(
            f"No post has the hashtag {listed(seeds)}.{suggestion(seeds[0], common)}"
        )
    likeness = (
        sample.select("hashtag", likeness=_likeness(sample))
        .explode("hashtag")
        .group_by("hashtag")
        .agg(pl.col("likeness").sum() / (pl.len() + PSEUDO_POSTS))
    )
    rank = pl.col("likeness") + pl.col("with_seed") / (pl.col("posts") + PSEUDO_POSTS)
    others = uses.join(likeness, "hashtag").filter(~pl.col("hashtag").is_in(seeds), rank > 0)
    return others.sort(-rank, "hashtag").head(count)


def _added_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(parts, how="diagonal")
    return rows.group_by("hashtag").agg(
        pl.col("first_use").min(), pl.col("posts", "with_seed").sum()
    )


def _likeness(sample: pl.DataFrame) -> np.ndarray:
    posts = sample.select(pl.col("text").str.replace_all(r"[#＃]\w+", " "))
    inputs = Inputs(posts, None, language=Languages.of(posts["text"]).main)
    rows, has_seed = TfIdf.of(WORDS, inputs)(inputs), sample["with_seed"].to_numpy() > 0
    along = rows @ (rows[has_seed].mean(axis=0) - rows.mean(axis=0))
    return (along - along.mean()) / max(along[has_seed].mean() - along.mean(), 1e-9)

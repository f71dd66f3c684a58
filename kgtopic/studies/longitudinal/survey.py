"""The first pass: when the topics' hashtags are used, and the corpus's statistics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from kgtopic.features.inputs import Inputs
from kgtopic.features.views import LONGITUDINAL_VIEWS, view_counts
from kgtopic.posts.repeats import repeat_keys
from kgtopic.posts.tags import hashtags_in, without_hashtags
from kgtopic.text.languages import Language

FIELDS = ("date", "author", "location", "followers")
MAX_FEATURES_COUNTED = 2_000_000


@dataclass(frozen=True)
class Survey:
    """`days` counts the posts of each day, and `tagged` lists those with a topic's hashtag.

    `features` counts the posts that have each feature, and `texts` has the first day of each text.
    Past two million rows, they hold only one in `thinning`, picked by hash, so that memory has a
    bound.
    """

    days: pl.DataFrame
    tagged: pl.DataFrame
    features: pl.DataFrame
    texts: pl.DataFrame
    thinning: int = 1

    @classmethod
    def of(cls, hashtags: list[str], language: Language, posts: pl.DataFrame) -> Survey:
        """Survey one batch."""
        posts = dated(posts, hashtags)
        tagged = posts.filter(pl.col("hashtags").list.len() > 0)
        features = [
            pl.DataFrame({"key": counts.keys, "posts": counts.frequencies()}).with_columns(
                kind=pl.lit(kind)
            )
            for kind, counts in view_counts(
                Inputs(posts, None, language=language), LONGITUDINAL_VIEWS
            ).items()
        ]
        return cls(
            posts.group_by("day").len("posts"),
            tagged.select(
                "day", "hashtags", text=repeat_keys(without_hashtags(tagged["text"], hashtags))
            ),
            pl.concat(features),
            posts.select(key=repeat_keys(posts["text"]), day="day"),
        )

    @classmethod
    def total(cls, parts: Iterable[Survey]) -> Survey:
        """Add up the batches."""
        waiting: list[Survey] = []
        for part in parts:
            waiting.append(part)
            if (
                sum(len(s.features) + len(s.texts) for s in waiting) > 3 * MAX_FEATURES_COUNTED
                or len(waiting) > 500
            ):
                waiting = [cls._merged(waiting)]
        return cls._merged(waiting)

    def new_texts(self, period: pl.Expr) -> int:
        """About how many texts are first posted on a `day` in a period."""
        return len(self.texts.filter(period)) * self.thinning

    def statistics(self) -> pl.DataFrame:
        """For each kind, how many features there are, and how many posts have each."""
        posts = pl.col("posts")
        return (
            self.features.group_by("kind")
            .agg(
                features=pl.len().cast(pl.Int64) * self.thinning,
                per_post=posts.sum() * self.thinning / self.days["posts"].sum(),
                mean_posts=posts.mean(),
                median_posts=posts.median(),
                most_posts=posts.max(),
            )
            .sort("kind")
        )

    @classmethod
    def _merged(cls, parts: Sequence[Survey]) -> Survey:
        thinning = max(part.thinning for part in parts)
        features = pl.concat(part.features for part in parts).group_by("kind", "key").sum()
        features = features.select(parts[0].features.columns)
        texts = pl.concat(part.texts for part in parts).group_by("key").min()
        while True:
            features, texts = (
                table.filter(pl.col("key") // 2**32 % thinning == 0) for table in (features, texts)
            )
            if max(len(features), len(texts)) <= MAX_FEATURES_COUNTED:
                break
            thinning *= 2
        days = pl.concat(part.days for part in parts).group_by("day").sum()
        return cls(days, pl.concat(part.tagged for part in parts), features, texts, thinning)


def dated(posts: pl.DataFrame, hashtags: list[str]) -> pl.DataFrame:
    """The usable, dated posts, with their `day` and those of `hashtags` that they have."""
    return posts.filter("usable", pl.col("date").is_not_null()).with_columns(
        day=pl.col("date").dt.date(),
        hashtags=hashtags_in(pl.col("text")).list.filter(pl.element().is_in(hashtags)),
    )

"""Splitting a topic's posts and hashtags by two dates, and sampling each split."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations

import polars as pl

from kgtopic.errors import KgtopicError
from kgtopic.posts.repeats import is_copy
from kgtopic.posts.sampling import draws
from kgtopic.posts.tags import hiding, without_hashtags
from kgtopic.studies.longitudinal.survey import Survey, dated
from kgtopic.topics import Topic

TRAIN, VALIDATION, TEST = SPLITS = ("train", "validation", "test")
# Validation as the ablation has it, with the posts of training hashtags kept as positives.
ABLATION = "ablation"
MIN_POSITIVES = 50
NEGATIVES_FOR_A_POSITIVE = 9
# A draw gives its share only on average, so more is drawn than is needed.
_SPARE = 2


class RefusedTopicError(KgtopicError):
    """A topic has too few posts to be studied. The other topics go on."""


@dataclass(frozen=True)
class Split:
    """When each of a topic's hashtags was first used, and when validation and test begin."""

    topic: str
    first_uses: dict[str, date]
    validation: date
    test: date

    def period_of(self, day: pl.Expr) -> pl.Expr:
        """The split that each day lies in."""
        later = pl.when(day < self.test).then(pl.lit(VALIDATION)).otherwise(pl.lit(TEST))
        return pl.when(day < self.validation).then(pl.lit(TRAIN)).otherwise(later)

    def holds(self, split: str) -> pl.Expr:
        """Whether a post's `day` lies in a split."""
        return self.period_of(pl.col("day")) == (VALIDATION if split == ABLATION else split)

    def sides(self, split: str) -> tuple[pl.Expr, pl.Expr]:
        """Whether a post, with the columns of `aged`, is a positive of a split, or a negative."""
        oldest, newest = pl.col("oldest"), pl.col("newest")
        has_own = {
            TRAIN: oldest.is_not_null(),
            ABLATION: oldest.is_not_null(),
            VALIDATION: oldest >= self.validation,
            TEST: (oldest >= self.validation) & (newest >= self.test),
        }[split]
        is_inside = self.holds(split)
        return is_inside & has_own.fill_null(False), is_inside & oldest.is_null()

    def aged(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Add the first uses of each post's `oldest` and `newest` hashtag of the topic."""
        days = pl.col("hashtags").list.eval(
            pl.element().replace_strict(self.first_uses, default=None, return_dtype=pl.Date)
        )
        return posts.with_columns(oldest=days.list.min(), newest=days.list.max())

    def first_tagged(self, survey: Survey) -> pl.DataFrame:
        """The `aged` posts with a hashtag of the topic that repeat no earlier one."""
        aged = self.aged(survey.tagged).drop_nulls("oldest")
        return aged.sort("day", maintain_order=True).unique("text", keep="first")

    def positives(self, aged: pl.DataFrame, splits: Sequence[str] = SPLITS) -> tuple[int, ...]:
        """How many positives each split has."""
        return aged.select(self.sides(split)[0].sum().alias(split) for split in splits).row(0)


def hashtag_uses(hashtags: Sequence[str], survey: Survey) -> pl.DataFrame:
    """Each `hashtag` with its `first_use` and its number of `posts`, oldest first."""
    uses = (
        survey.tagged.explode("hashtags")
        .group_by(hashtag="hashtags")
        .agg(first_use=pl.col("day").min(), posts=pl.len())
    )
    listed = pl.DataFrame({"hashtag": hashtags}).join(uses, "hashtag", "left")
    return listed.with_columns(pl.col("posts").fill_null(0)).sort(
        "first_use", "hashtag", nulls_last=True
    )


def choose_split(topic: Topic, uses: pl.DataFrame, survey: Survey) -> Split:
    """The topic's own dates, or the nearest to 1/2 and 3/5 of its hashtags that fill each split."""
    first_uses = dict(uses.drop_nulls().select("hashtag", "first_use").iter_rows())
    days = list(first_uses.values())

    def distance(pair: tuple[date, ...]) -> float:
        return sum(
            abs(days.index(day) - share * len(days))
            for day, share in zip(pair, (0.5, 0.6), strict=True)
        )

    pairs = (
        [topic.split]
        if topic.split
        else sorted(combinations(sorted(set(days))[1:], 2), key=distance)
    )
    if not pairs or not days:
        raise RefusedTopicError(
            f"{topic.name} is refused: its hashtags leave a split empty. "
            f"{len(days)} of its {len(uses)} "
            f"occur, first used on {len(set(days))} different days, and three splits need three."
        )
    splits = [Split(topic.name, first_uses, *pair) for pair in pairs]
    aged = splits[0].first_tagged(survey)
    best: tuple[int, ...] = (-1,)
    for split in splits:
        counts = split.positives(aged)
        if min(counts) >= MIN_POSITIVES:
            return split
        best = max(best, counts, key=min)
    found = ", ".join(f"{count:,} in {name}" for name, count in zip(SPLITS, best, strict=True))
    raise RefusedTopicError(
        f"{topic.name} is refused: "
        f"{'its hashtags leave a split empty, and ' * (0 in best)}each split needs "
        f"{MIN_POSITIVES} positives. {'Its' if topic.split else 'The best'} dates give {found}."
    )


@dataclass(frozen=True)
class Sampler:
    """The second pass: keeps each post whose draw is low enough for some topic's split."""

    hashtags: list[str]
    chances: list[tuple[Split, dict[str, tuple[float, float]]]]
    seed: int

    @classmethod
    def of(cls, splits: Sequence[Split], survey: Survey, most_positives: int, seed: int) -> Sampler:
        """Work out the chances from the survey's counts."""
        chances = []
        for split in splits:
            names, aged, by_split = (*SPLITS, ABLATION), split.first_tagged(survey), {}
            for name, positives in zip(names, split.positives(aged, names), strict=True):
                is_inside = split.holds(name)
                negatives = survey.new_texts(is_inside) - len(aged.filter(is_inside))
                wanted = _SPARE * min(positives, most_positives)
                by_split[name] = (
                    wanted / max(positives, 1),
                    NEGATIVES_FOR_A_POSITIVE * wanted / max(negatives, 1),
                )
            chances.append((split, by_split))
        return cls(
            sorted({hashtag for split in splits for hashtag in split.first_uses}), chances, seed
        )

    def __call__(self, posts: pl.DataFrame) -> pl.DataFrame:
        """The posts of a batch that may be needed."""
        posts = dated(posts, self.hashtags)
        posts = posts.with_columns(draws(posts["text"], self.seed))
        kept = pl.zeros(len(posts), pl.Boolean, eager=True)
        for split, by_split in self.chances:
            wanted = (
                side & (pl.col("draw") < chance)
                for name, chances in by_split.items()
                for side, chance in zip(split.sides(name), chances, strict=True)
            )
            kept |= split.aged(posts).select(pl.any_horizontal(wanted)).to_series()
        return posts.filter(kept)


def sampled(split: Split, kept: pl.DataFrame, most_positives: int) -> dict[str, pl.DataFrame]:
    """Each split's posts, a tenth of them `positive`, with no text twice.

    `text` is without the topic's hashtags. `tagged_text` keeps the training hashtags.
    """
    posts = split.aged(kept).sort("date", maintain_order=True)
    later = [hashtag for hashtag, day in split.first_uses.items() if day >= split.validation]
    posts = hiding(posts, list(split.first_uses)).with_columns(
        tagged_text=without_hashtags(posts["text"], later)
    )
    posts = posts.filter(~is_copy(posts["text"]))
    samples = {}
    for name in (*SPLITS, ABLATION):
        positives, negatives = (
            posts.filter(side).sort("draw", maintain_order=True) for side in split.sides(name)
        )
        if positives.is_empty() or negatives.is_empty():
            raise RefusedTopicError(
                f"{split.topic} is refused: {name} has {len(positives):,} positive and "
                f"{len(negatives):,} negative posts that repeat no earlier one."
            )
        size = min(
            len(positives),
            most_positives,
            max(len(negatives) // NEGATIVES_FOR_A_POSITIVE, MIN_POSITIVES),
        )
        both = pl.concat([positives.head(size), negatives.head(NEGATIVES_FOR_A_POSITIVE * size)])
        samples[name] = both.with_columns(positive=pl.int_range(pl.len()) < size).sort(
            "date", "draw", maintain_order=True
        )
    return samples

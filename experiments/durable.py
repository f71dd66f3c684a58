"""`durable`, its ablations and its baselines on five corpora: DUMP POSTS_FOLDER [CASE...].

Scores are macro-F1, as the mean over the seeds in $SEEDS (0). $MODELS picks other models.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl
from tables import print_table

import kgtopic
from kgtopic import defaults
from kgtopic.features.encoders import open_encoder
from kgtopic.posts.repeats import without_repeats

VARIANTS = ("", "-fast", "+adapt", "-no-graph", "-no-encoder")
USUAL = [*(f"durable{ending}" for ending in VARIANTS), "tfidf", "encoder", "tfidf+encoder"]
POSTS_OF_AN_EVENT, POSTS_OF_2025 = 2000, 2500

# Posts, the training epoch and the test epochs.
Case = tuple[pl.DataFrame, str, list[str]]


def cases(folder: Path) -> dict[str, Callable[[], Case]]:
    """The five corpora. The later cases test on other posts, or train on another event."""

    def read(name: str) -> pl.DataFrame:
        return pl.read_csv(folder / f"{name}.csv.gz", infer_schema=False)

    def crisis(events: str = "") -> pl.DataFrame:
        posts = without_repeats(read("crisis")).filter(pl.col("event").str.contains(events))
        return posts.filter(
            pl.int_range(pl.len()).shuffle(seed=0).over("event") < POSTS_OF_AN_EVENT
        )

    def news_2025() -> pl.DataFrame:
        return pl.concat(
            [read("news"), read("news-2025").sample(POSTS_OF_2025, seed=0)], how="diagonal"
        )

    def backwards(posts: pl.DataFrame) -> pl.DataFrame:
        return posts.with_columns(pl.col("date").str.replace("^2012", "2016"))

    renamed = pl.col("label").rank("dense").replace_strict([1, 2, 3, 4], [*"ABCD"])
    return {
        "disasters": lambda: (read("disasters"), "2012", ["2013"]),
        "renamed": lambda: (read("disasters").with_columns(renamed), "2012", ["2013"]),
        "crisis": lambda: (crisis(), "2012", ["2013"]),
        "news": lambda: (read("news"), "2011", ["2013", "2016", "2019"]),
        "news-2025": lambda: (news_2025(), "2019", ["2025..2026"]),
        "tweettopic": lambda: (read("tweettopic"), "..2020", ["2021"]),
        "disasters-backwards": lambda: (backwards(read("disasters")), "2013", ["2016"]),
        "crisis-other-3": lambda: (crisis("Sandy|Texas|Oklahoma|Alberta"), "2012", ["2013"]),
        "crisis-from-Queensland": lambda: (crisis("2013"), "2013-Q1", ["2013-Q2..2013-Q3"]),
        "crisis-from-Boston": lambda: (
            crisis("Boston|Oklahoma|Alberta"),
            "2013-04",
            ["2013-05..2013-07"],
        ),
        "tweettopic-May-on": lambda: (read("tweettopic"), "..2020", ["2021-05..2021-12"]),
    }


def scores(case: Case, dump: str) -> pl.DataFrame:
    """The `f1` of each `model`, as the mean over test epochs and seeds."""
    posts, train, test = case
    models = os.environ.get("MODELS", "").split() or USUAL
    summaries = [
        kgtopic.evaluate(
            posts,
            train=train,
            test=test,
            dump=dump,
            models=models,
            rolling=False,
            same_epoch=False,
            seed=int(seed),
        ).tables["summary"]
        for seed in os.environ.get("SEEDS", "0").split()
    ]
    return pl.concat(summaries).group_by("model", maintain_order=True).agg(pl.mean("f1"))


def main() -> None:
    """Print one table."""
    dump, known = sys.argv[1], cases(Path(sys.argv[2]))
    with open_encoder(defaults.AUTO).remembering():
        rows = [
            scores(known[name](), dump).with_columns(case=pl.lit(name))
            for name in sys.argv[3:] or known
        ]
    print_table("Macro-F1", pl.concat(rows).pivot("case", index="model", values="f1"))


if __name__ == "__main__":
    main()

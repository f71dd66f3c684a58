"""CTM's ablation ladder on stocks, and text models on two more: DUMP POSTS_FOLDER [CORPUS...]."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from tables import print_table

import kgtopic
from kgtopic.metrics import average_precision
from kgtopic.models.model import Model
from kgtopic.posts.repeats import without_repeats
from kgtopic.targets import label_matrix

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
MIN_POSITIVES = 20
FIELDS = ["author", "author_name", "author_bio", "link_title", "link_description", "media", "links"]
LADDER = {"text-only BERT": [], "+ author": ["author"], "+ entities": ["author", "entities"]}


def stocks(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame, dict]:
    """2014 against later, with no author shared."""
    posts = kgtopic.PostReader(folder / "stocks.parquet").labelled(FIELDS, dated=True)
    posts = without_repeats(posts)
    train, test = (
        posts.filter((pl.col("date").dt.year() == 2014) == side) for side in (True, False)
    )
    labels = set(train["labels"].explode())
    hierarchy = pl.read_csv(folder / "stocks_hierarchy.csv").filter(pl.col("topic").is_in(labels))
    topics = {topic: {"parents": [parent]} for topic, parent in hierarchy.iter_rows()}
    return train, test.filter(~pl.col("author").is_in(train["author"].implode())), topics


def by_date(path: Path, first_test_day: str) -> tuple[pl.DataFrame, pl.DataFrame, dict]:
    """A corpus with texts alone; of xtopic, the English ones."""
    posts = without_repeats(kgtopic.PostReader(path).labelled(FIELDS, dated=True))
    posts = posts.filter(~pl.col("id").str.contains("^(?:es|gr|el|ja)-"))
    is_later = pl.col("date") >= pl.lit(first_test_day).str.to_datetime()
    return posts.filter(~is_later), posts.filter(is_later), {}


def models(train: pl.DataFrame, topics: dict, dump: str) -> Iterator[tuple[str, Model]]:
    """Each rung. Constraints change no weight, so a model is scored without them and then with."""
    shared = {"topics": topics or None, "dump": dump}
    # A few thousand posts need more epochs than tens of thousands.
    epochs = 4 if len(train) > 10_000 else 15
    yield "logistic regression", kgtopic.train(train, model="tfidf", **shared)
    yield "durable", kgtopic.train(train, **shared)
    for name, views in LADDER.items():
        if topics or not views:
            yield (
                name,
                kgtopic.train(
                    train,
                    model="ctm",
                    encoder=ENCODER,
                    options={"views": views, "epochs": epochs},
                    **shared,
                ),
            )
    if not topics:
        yield "CTM, all defaults", kgtopic.train(train, model="ctm", **shared)


def rows(train: pl.DataFrame, test: pl.DataFrame, topics: dict, dump: str) -> Iterator[dict]:
    """Median AP over the labels with enough positives on both sides, and the violations."""
    for name, model in models(train, topics, dump):
        truth = label_matrix(test["labels"], model.topics)
        counted = np.flatnonzero(
            np.minimum(truth.sum(axis=0), model.about["posts_by_topic"]) >= MIN_POSITIVES
        )
        plain = replace(model, constraints=None)
        versions = {name: plain.scores(model.inputs(test))}
        if model.constraints and name in ("durable", "+ entities"):
            versions[f"{name}, with constraints"] = model.constraints(versions[name])
        is_chatter = ~truth.any(axis=1)
        for version, scores in versions.items():
            precisions = [average_precision(scores[:, at], truth[:, at])[0] for at in counted]
            yield {
                "model": version,
                "median AP": float(np.median(precisions)),
                "labels": len(counted),
                "violations": model.constraints
                and model.constraints.violations(plain.chosen(scores)),
                "chatter above 0.9": int((scores[is_chatter] > 0.9).sum())
                if is_chatter.any()
                else None,
            }


def main() -> None:
    """Print a table for each corpus."""
    dump, folder = sys.argv[1], Path(sys.argv[2])
    corpora = {
        "stocks": lambda: stocks(folder),
        "tweettopic": lambda: by_date(folder / "tweettopic.csv.gz", "2021-01-01"),
        "xtopic": lambda: by_date(folder / "xtopic.jsonl.gz", "2022-05-01"),
    }
    for name in sys.argv[3:] or corpora:
        train, test, topics = corpora[name]()
        print_table(
            f"{name}: {len(train):,} training and {len(test):,} test posts",
            pl.DataFrame(list(rows(train, test, topics, dump))),
        )


if __name__ == "__main__":
    main()

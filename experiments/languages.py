"""Macro-F1 on posts in four languages, with no graph: POSTS_FOLDER [tuning].

With `tuning`, the training posts alone are split, and the later ones stay unseen.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from tables import print_table

import kgtopic
from kgtopic import defaults
from kgtopic.features.encoders import open_encoder
from kgtopic.models.model import Model
from kgtopic.targets import label_matrix

# Rarer topics are left out of the mean.
MIN_POSTS = 10
BASELINES = {"character n-grams": {"analyzer": "char_wb", "ngram_range": (1, 5)}, "word TF-IDF": {}}


def cases(folder: Path, is_tuning: bool) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame]]:
    """The name, the training posts and the later posts of each case."""

    def split(posts: pl.DataFrame, day: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        early, late = posts.filter(pl.col("date") < day), posts.filter(pl.col("date") >= day)
        size = 2 * len(early) // 3
        return (early[:size], early[size:]) if is_tuning else (early, late)

    headlines = pl.read_csv(folder / "headlines-es.csv.gz").sort("date", maintain_order=True)
    headlines = headlines.select("date", "text", labels=pl.concat_list("label"))
    yield "headlines-es", *split(headlines, "2025-12")
    xtopic = pl.read_ndjson(folder / "xtopic.jsonl.gz").sort("date", maintain_order=True)
    for language in ("en", "es", "gr", "ja"):
        yield language, *split(xtopic.filter(lang=language).drop("lang"), "2022-05")


def macro_f1(
    chosen: np.ndarray, topics: list[str], train: pl.DataFrame, test: pl.DataFrame
) -> float:
    """Over the topics with enough posts on both sides."""
    known, truth = (label_matrix(posts["labels"], topics) for posts in (train, test))
    kept = (known.sum(axis=0) >= MIN_POSTS) & (truth.sum(axis=0) >= MIN_POSTS)
    return float(f1_score(truth[:, kept], chosen[:, kept], average="macro"))


def baseline(options: dict, train: pl.DataFrame, test: pl.DataFrame) -> float:
    """Class-balanced logistic regression. With several labels, its threshold is cross-validated."""
    topics = sorted(train["labels"].explode().drop_nulls().unique())
    vectoriser, truth = (
        TfidfVectorizer(sublinear_tf=True, **options),
        label_matrix(train["labels"], topics),
    )
    rows = vectoriser.fit_transform(train["text"])
    model = OneVsRestClassifier(LogisticRegression(alpha=1 / 3, class_weight="balanced"))
    scores = model.fit(rows, truth).predict_proba(vectoriser.transform(test["text"]))
    if (truth.sum(axis=1) == 1).all():
        return macro_f1(scores == scores.max(axis=1, keepdims=True), topics, train, test)
    held_out = cross_val_predict(model, rows, truth, cv=KFold(5), method="predict_proba")
    best = max(
        np.arange(0.1, 0.7, 0.02), key=lambda t: macro_f1(held_out > t, topics, train, train)
    )
    return macro_f1(scores > best, topics, train, test)


def scored(model: Model, train: pl.DataFrame, test: pl.DataFrame) -> float:
    """Of a kgtopic model."""
    chosen = model.chosen(model.scores(model.inputs(test)))
    return macro_f1(chosen, model.topics, train, test)


def main() -> None:
    """Print one table."""
    rows, english = [], {}
    with open_encoder(defaults.AUTO, multilingual=True).remembering():
        for name, train, test in cases(Path(sys.argv[1]), "tuning" in sys.argv):
            models = {
                "durable": kgtopic.train(train, graph=False),
                "--no-encoder": kgtopic.train(train, graph=False, encoder=None),
            }
            if name == "en":
                english["trained on en"] = models["durable"]
                english["the same, multilingual"] = kgtopic.train(
                    train, graph=False, encoder=defaults.MULTILINGUAL_ENCODER
                )
            row = {
                model: scored(fitted, train, test) for model, fitted in (models | english).items()
            }
            row |= {model: baseline(options, train, test) for model, options in BASELINES.items()}
            rows += [{"case": name, "model": model, "f1": f1} for model, f1 in row.items()]
    print_table("Macro-F1", pl.DataFrame(rows).pivot("case", index="model", values="f1"))


if __name__ == "__main__":
    main()

"""A model's life on real posts: DUMP POSTS_FOLDER [codebook|updates|shares|labelled|alarm...].

Two peers come from PyPI: run it with `uv run --with quapy --with small-text`.
"""

import sys
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import binomtest
from sklearn.metrics import f1_score
from tables import print_table

import kgtopic
from kgtopic.features.encoders import open_encoder
from kgtopic.models.model import Model
from kgtopic.posts.epochs import Epoch
from kgtopic.posts.repeats import without_repeats
from kgtopic.studies.trends import shares as estimates

DUMP, FOLDER = sys.argv[1], Path(sys.argv[2])
CODEBOOK = tomllib.loads(Path(__file__).with_name("codebook.toml").read_text())["topics"]
NEW_LABELS = 50


@cache
def corpus(name: str) -> pl.DataFrame:
    """Distinct posts; of the crisis tweets, 2,000 an event."""
    posts = pl.read_csv(FOLDER / f"{name}.csv.gz", infer_schema=False)
    posts = without_repeats(posts.with_columns(pl.col("date").str.head(10).str.to_datetime()))
    if name == "crisis":
        return posts.filter(pl.int_range(pl.len()).shuffle(seed=0).over("event") < 2000)
    return posts


def posts_of(name: str, epoch: str) -> pl.DataFrame:
    """One epoch of a corpus."""
    return Epoch.parse(epoch).posts_of(corpus(name))


@cache
def trained(name: str, epoch: str) -> Model:
    """The default model of an epoch."""
    return kgtopic.train(posts_of(name, epoch), dump=DUMP)


def macro_f1(model: Model, posts: pl.DataFrame) -> float:
    """Over the labels that the posts have."""
    labels = posts["label"].unique().to_list()
    return f1_score(posts["label"], model.predict(posts)["label"], labels=labels, average="macro")


def codebook() -> Iterator[dict]:
    """News of 2011, with no labels or eight a topic; and with only three of its ten topics."""
    early, years = posts_of("news", "2011"), ("2013", "2016", "2019")
    for count in (0, 8):
        kept = pl.when(pl.int_range(pl.len()).shuffle(seed=0).over("label") < count).then("label")
        model = kgtopic.train(early.with_columns(label=kept), topics=CODEBOOK, dump=DUMP)
        yield {"codebook": f"macro-F1, {count} labels a topic"} | {
            y: macro_f1(model, posts_of("news", y)) for y in years
        }
    names = list(CODEBOOK)
    for three in (names[0:9:3], names[1::3], names[2::3]):
        model = kgtopic.train(
            early.drop("label"), topics={n: CODEBOOK[n] for n in three}, dump=DUMP
        )
        tests = {year: posts_of("news", year) for year in years}
        inside = pl.col("label").is_in(three)
        none = {
            y: (model.predict(p.filter(~inside))["label"] == "none").mean()
            for y, p in tests.items()
        }
        yield {"codebook": f"others given none; {', '.join(three)}"} | none
        yield {"codebook": "macro-F1 of those, on their own posts"} | {
            y: macro_f1(model, p.filter(inside)) for y, p in tests.items()
        }


def updates() -> Iterator[dict]:
    """Fifty labels from half of some new posts, scored on the other half."""
    from small_text.query_strategies import BreakingTies

    crises = posts_of("crisis", "2013").partition_by("event")
    cases = [("crisis", "2012", posts["event"][0], posts) for posts in crises]
    cases += [("disasters", "2012", "disasters 2013", posts_of("disasters", "2013"))]
    cases += [
        ("news", "2011", f"news {year}", posts_of("news", year))
        for year in ("2013", "2016", "2020")
    ]
    for name, epoch, case, posts in cases:
        model, rows = trained(name, epoch), []
        for seed in range(3):
            pool, test = (
                (half := posts.sample(fraction=1, shuffle=True, seed=seed))[::2],
                half[1::2],
            )
            sheet = pool.filter(
                pl.col("id").is_in(model.sample(pool, NEW_LABELS, seed=seed)["id"].tolist())
            )
            scores = model.predict(pool).filter(like="score_").to_numpy()
            wrapped = SimpleNamespace(predict_proba=lambda _, scores=scores: scores)
            rest, none = np.arange(len(pool)), np.zeros(0, int)
            doubted = BreakingTies().query(wrapped, scores, rest, none, none, n=NEW_LABELS)
            alone = kgtopic.train(pool.head(NEW_LABELS).drop("date"), dump=DUMP)
            models = {
                "old model": model,
                "50 random alone": alone,
                "update, random": model.update(pool.head(NEW_LABELS)),
                "update, small-text": model.update(pool[doubted]),
                "update, sample": model.update(sheet),
            }
            rows.append({way: macro_f1(own, test) for way, own in models.items()})
        yield {"posts": case} | pd.DataFrame(rows).mean().to_dict()


def _scored(name: str, train: str, test: str) -> tuple[Model, np.ndarray, np.ndarray]:
    model, posts = trained(name, train), posts_of(name, test)
    scores = model.predict(posts).filter(like="score_").to_numpy()
    return model, scores, posts["label"].to_numpy()[:, None] == np.array(model.topics)


_SHIFTED = [
    ("crisis", "2012", "2013"),
    ("news", "2011", "2016"),
    ("tweettopic", "..2020", "2021"),
    ("disasters", "2012", "2013"),
]


def _mixtures(truth: np.ndarray, size: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each topic with enough posts, at shares from 1% to 60%."""
    random = np.random.default_rng(0)
    for topic in np.flatnonzero(truth.sum(axis=0) >= 100):
        for share in (0.01, 0.05, 0.2, 0.4, 0.6):
            sides = (np.flatnonzero(truth[:, topic] == side) for side in (True, False))
            sizes = round(size * share), round(size * (1 - share))
            yield (
                topic,
                np.concatenate([random.choice(*pair) for pair in zip(sides, sizes, strict=True)]),
            )


def shares() -> Iterator[dict]:
    """The mean absolute error of a topic's share with no new labels, beside QuaPy's methods."""
    from quapy.method.aggregative import ACC, EMQ, PACC

    for name, train, test in _SHIFTED:
        (model, scores, truth), rows = _scored(name, train, test), []
        held, known = model.validation.scores, model.validation.truth
        rates = PACC.getPteCondEstim(np.arange(known.shape[1]), known.argmax(axis=1), held)
        for topic, posts in _mixtures(truth, 2000):
            own, true = scores[posts], truth[posts, topic].mean()
            uses = estimates.uses_of(estimates.by_cell(own, own), held, known)
            samples = estimates.likeliest_shares(estimates.by_cell(own, own).sum(axis=1), uses, 0)[
                :, topic
            ]
            found = {
                "counting labels": (own.argmax(axis=1) == topic).mean(),
                "mean score": own[:, topic].mean(),
                "QuaPy EMQ": EMQ.EM(held.mean(axis=0), own)[0][topic],
                "QuaPy PACC": ACC.solve_adjustment(
                    rates, own.mean(axis=0), method="inversion", solver="minimize"
                )[topic],
                "trends": samples[0],
            }
            low, high = np.percentile(samples, [2.5, 97.5])
            rows.append(
                {way: abs(value - true) for way, value in found.items()}
                | {"covered": low <= true <= high}
            )
        yield {"posts": name} | pd.DataFrame(rows).mean().to_dict()


def labelled() -> Iterator[dict]:
    """Intervals from 200 draws of 200 labels, beside Wilson's of the labels alone."""
    random = np.random.default_rng(0)
    for name, train, test in _SHIFTED:
        (_, scores, truth), rows = _scored(name, train, test), []
        for _ in range(200):
            drawn = random.choice(len(truth), 200)
            for own, known in zip(scores.T, truth.T.astype(float), strict=True):
                _, low, high = estimates.prediction_powered(
                    known[drawn], own[drawn], own.mean(), len(own)
                )
                alone = binomtest(int(known[drawn].sum()), 200).proportion_ci(method="wilson")
                rows.append((low <= known.mean() <= high, high - low, alone.high - alone.low))
        table = np.reshape(rows, (200, -1, 3)).mean(axis=0)
        yield {
            "posts": name,
            "covered": table[:, 0].mean(),
            "by the worst topic": table[:, 0].min(),
            "width": table[:, 1].mean(),
            "labels alone": table[:, 2].mean(),
        }


def pairs(is_designed_on: bool) -> Iterator[tuple[str, Model, pl.DataFrame]]:
    """Models, each with batches of other posts."""
    by_epoch = [
        ("news", "2011", ["2012", "2013", "2014", "2016", "2017", "2019", "2020"]),
        ("news", "2016", ["2017", "2019", "2020"]),
        ("tweettopic", "..2020-06", ["2020-Q3", "2020-Q4", "2021-Q1", "2021-Q2", "2021-Q3"]),
    ]
    by_event = [("crisis", "2012"), ("crisis", "2013-Q1"), ("disasters", "2012")]
    if not is_designed_on:
        by_epoch = [
            ("news", "2013", ["2014", "2019", "2020-Q1", "2020-Q2", "2020-Q3", "2020-Q4"]),
            ("news-2025", "2025", ["2026-Q1", "2026-Q2", "2026-Q3"]),
            ("headlines-es", "2025-11", ["2025-12"]),
        ]
        by_event = [("crisis", "2013-06..2013-07"), ("disasters", "2013")]
    for name, train, tests in by_epoch:
        for test in tests:
            yield f"{name} {train}, {test}", trained(name, train), posts_of(name, test)
    for name, train in by_event:
        others = corpus(name).filter(~Epoch.parse(train).holds(corpus(name)["date"]))
        for posts in others.partition_by("event"):
            yield f"{name} {train}, {posts['event'][0]}", trained(name, train), posts


def _losses(is_designed_on: bool) -> Iterator[dict]:
    """The accuracy that was lost since validation, beside the estimate without labels."""
    for name, model, posts in pairs(is_designed_on):
        found, validation = model.predict(posts), model.validation
        before = (model.chosen(validation.scores) == validation.truth).all(axis=1).mean()
        loss, drift = (
            before - (found["label"] == posts["label"].to_numpy()).mean(),
            found.attrs["drift"],
        )
        yield {
            "pair": name,
            "loss": loss,
            "estimate": drift["estimated_loss"],
            "retrain": drift["retrain"],
            "unknown words": drift["unknown_words"] - drift["unknown_words_in_training"],
        }


def alarm() -> Iterator[dict]:
    """The estimated loss against the true one, by rank correlation and by alarms."""
    parts = {"designed on": pd.DataFrame(_losses(True)), "unused": pd.DataFrame(_losses(False))}
    for name, rows in (parts | {"all": pd.concat(parts.values())}).items():
        large, small = rows.query("loss > 0.1")["retrain"], rows.query("loss < 0.03")["retrain"]
        yield {
            "pairs": f"{len(rows)}, {name}",
            **rows[["estimate", "unknown words"]].corrwith(rows["loss"], method="spearman"),
            "alarms, loss over 0.10": f"{large.sum()} of {len(large)}",
            "alarms, loss under 0.03": f"{small.sum()} of {len(small)}",
        }


if __name__ == "__main__":
    with open_encoder("auto").remembering():
        for study in (codebook, updates, shares, labelled, alarm):
            if study.__name__ in (sys.argv[3:] or [study.__name__]):
                print_table(study.__doc__, pl.DataFrame(list(study())))

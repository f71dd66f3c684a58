"""The default learner, on synthetic posts."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need, why_no_encoder
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import kgtopic
from kgtopic.features.encoders.onnx import OnnxEncoder
from kgtopic.features.inputs import Inputs
from kgtopic.learners.durable.rows import CharacterNgrams
from kgtopic.posts import batches
from kgtopic.text.languages import ENGLISH

CLUES = {"A": ["blaze", "smoke", "flames"], "B": ["deluge", "river", "soaked"]}
FILLER = [f"{a}{b}{c}um" for a in "bdfgk" for b in "aeiou" for c in "lmnrs"]


def about(names, days, seed):
    """Every post names its topic's place, and three in four say what happened there."""
    random, rows = np.random.default_rng(seed), []
    for number in range(400):
        label = "AB"[number % 2]
        clue = random.choice(CLUES[label]) if random.random() < 0.75 else ""
        text = f"{' '.join(random.choice(FILLER, 4))} {clue} in {names[label]}"
        rows.append((text, label, date(2010, 2, 1) + timedelta(number * days // 400)))
    return pl.DataFrame(rows, ["text", "label", "date"], orient="row")


def accuracy(model, posts):
    return (model.predict(posts)["label"] == posts["label"].to_numpy()).mean()


PLACES = {"A": "Port Averil", "B": "East Dunmarrow"}
SWAPPED = dict(zip("BA", PLACES.values(), strict=True))


@pytest.mark.parametrize("columns", [["text", "label", "date"], ["text", "label"]])
def test_the_place_of_an_event_is_not_learned(demo, columns):
    early, later = about(PLACES, 14, 0)[columns], about(SWAPPED, 14, 1)
    durable, words = (
        kgtopic.train(early, model=name, dump="demo-2010", encoder=None)
        for name in ("durable", "tfidf")
    )
    assert accuracy(durable, later) > 0.75 > 0.2 > accuracy(words, later)


def test_a_name_that_has_lasted_is_learned(demo):
    model = kgtopic.train(about(PLACES, 300, 0), encoder=None)
    assert accuracy(model, about(PLACES, 300, 1)) > 0.99


def test_a_name_that_is_the_topic_is_learned(demo):
    early, later = (
        about(PLACES, 14, seed).with_columns(pl.col("label").replace(PLACES)) for seed in (0, 1)
    )
    assert accuracy(kgtopic.train(early, encoder=None), later) > 0.99


@given(st.lists(st.text("abcd", min_size=2, max_size=7), min_size=1, max_size=6))
def test_character_ngrams_are_scikit_learns(words):
    texts = [word for word in words if word not in ENGLISH.stop_words] * 2 + ["abc"] * 2
    inputs = Inputs(pl.DataFrame({"text": texts}), None, language=ENGLISH)
    rows = CharacterNgrams.of(inputs, topics=2)(inputs)
    theirs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(texts)
    ours = rows @ np.eye(rows.shape[1])
    assert ours.shape == theirs.shape
    assert ((ours @ ours.T > 0) == ((theirs @ theirs.T).toarray() > 0)).all()


@pytest.fixture(scope="module")
def with_encoder(demo):
    need(why_no_encoder())
    return kgtopic.train(about(PLACES, 14, 0))


def test_only_unsure_posts_go_to_the_transformer_and_with_fast_none(with_encoder, monkeypatch, cli):
    later, seen, encode = about(SWAPPED, 14, 1), [], OnnxEncoder.encode
    monkeypatch.setattr(
        OnnxEncoder, "encode", lambda self, texts: seen.extend(texts) or encode(self, texts)
    )
    with_encoder.save("model")
    later.write_csv("later.csv")
    assert cli("predict", "model", "later.csv", "--fast", "-o", "fast.csv")[0] == 0
    assert not seen
    fast, usual = pd.read_csv("fast.csv")["score_A"], with_encoder.predict(later)["score_A"]
    is_unsure = np.abs(np.log(fast / (1 - fast))) < 1
    assert 0 < len(seen) == is_unsure.sum() < len(later) / 2
    assert usual[~is_unsure].to_numpy() == pytest.approx(fast[~is_unsure].to_numpy(), abs=1e-4)
    assert (usual - fast).abs().max() > 0.01


def test_an_unsure_posts_scores_do_not_depend_on_its_batch(with_encoder, monkeypatch):
    texts = [f"{one} {other}" for one, other in zip(FILLER[:30], FILLER[30:], strict=False)]
    together = with_encoder.predict(texts)
    assert not together.equals(with_encoder.predict(texts, fast=True))
    monkeypatch.setattr(batches, "BATCH_POSTS", 1)
    pd.testing.assert_frame_equal(with_encoder.predict(texts), together, atol=1e-5)


def test_static_vectors_know_words_that_training_lacks(with_encoder):
    found = with_encoder.predict(["burning fire", "water lake"], fast=True)
    assert found["label"].tolist() == ["A", "B"]


def test_fast_is_refused_by_a_model_that_needs_its_transformer(posts, cli):
    need(why_no_encoder())
    kgtopic.train(posts, model="encoder").save("model")
    Path("new.txt").write_text("Ash falls\n")
    assert "as --fast asks" in cli("predict", "model", "new.txt", "--fast")[2]


def test_plain_words_are_kept_however_short_the_training_period():
    def posts(seed):
        return about({"A": "vimble", "B": "zorp"}, 1, seed)

    scores = kgtopic.train(posts(0), graph=False, encoder=None).predict(["vimble"])
    assert scores["score_A"][0] > 0.95

"""Training with no labels, on synthetic posts."""

from itertools import product
from pathlib import Path

import polars as pl
import pytest
from helpers import need, why_no_encoder

import kgtopic
from kgtopic import KgtopicError

SUBJECTS = {
    "Weather": ["heavy rain", "a snow storm", "thunder and hail", "strong winds"],
    "Football": ["the striker's goal", "a penalty kick", "the league match", "the goalkeeper"],
    "none": ["the election vote", "a bank merger", "the murder trial", "a new rock album"],
}
FRAMES = ["News of {}", "{} again today", "Talking about {}", "So, {}", "More on {} soon", "{} now"]
POSTS = pl.DataFrame(
    [
        (frame.format(subject), label)
        for label, own in SUBJECTS.items()
        for frame, subject in product(FRAMES, own)
    ],
    ["text", "label"],
    orient="row",
)
CODEBOOK = {
    "Weather": {"description": "Forecasts and storms."},
    "Football": {"description": "Soccer games and players."},
}


@pytest.fixture(autouse=True)
def encoder():
    need(why_no_encoder())


def test_descriptions_alone_give_a_model_that_can_say_none(cli):
    POSTS.drop("label").write_csv("posts.csv")
    Path("topics.toml").write_text(
        "".join(f'[topics.{n}]\ndescription = "{t["description"]}"\n' for n, t in CODEBOOK.items())
    )
    status, _, messages = cli(
        "train", "posts.csv", "--topics", "topics.toml", "--no-graph", "-o", "model"
    )
    model = kgtopic.load_model("model")
    assert (status, "held-out" in messages) == (0, False)
    assert (model.predict(POSTS)["label"] == POSTS["label"].to_numpy()).mean() > 0.9
    assert "made its own labels" in model.info()["methods"]


def test_a_few_labels_are_used_with_the_descriptions_and_may_add_a_topic():
    is_music = pl.col("text").str.contains("album")
    few = POSTS.with_columns(
        label=pl.when(is_music & (pl.int_range(pl.len()) < 60)).then(pl.lit("Music"))
    )
    model = kgtopic.train(few, topics=CODEBOOK, graph=False)
    assert model.predict(["the rock album is out", "hail storm"])["label"].tolist() == [
        "Music",
        "Weather",
    ]


def test_a_codebook_needs_an_encoder_unless_all_posts_have_labels():
    assert kgtopic.train(POSTS, topics=CODEBOOK, graph=False, encoder=None).validation
    with pytest.raises(KgtopicError, match="needs an encoder"):
        kgtopic.train(POSTS.drop("label"), topics=CODEBOOK, graph=False, encoder=None)

"""Ways to label tweettopic with no labels, on 300 posts of 2021: DUMP POSTS_FOLDER [WAY...].

The descriptions and keywords are model-written from the topics' names, before any score was seen.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import f1_score
from tables import print_table

import kgtopic
from kgtopic.labelling.keywords import weak_labels
from kgtopic.models.model import Model
from kgtopic.posts.repeats import without_repeats
from kgtopic.topics import read_topics, spelled_out

TOPICS = {
    "arts_&_culture": (
        "Art, books, poetry, theatre, museums and history.",
        "art book poetry museum",
    ),
    "business_&_entrepreneurs": (
        "Companies, markets, jobs, money and marketing.",
        "business market stock ceo",
    ),
    "daily_life": (
        "Family, friends, holidays, food and everyday feelings.",
        "family birthday morning love",
    ),
    "pop_culture": (
        "Music, films, television, celebrities and their fans.",
        "music album movie song",
    ),
    "science_&_technology": (
        "Research, health, climate, software and gadgets.",
        "science tech climate app",
    ),
    "sports_&_gaming": ("Matches, players, teams, fights and video games.", "game team win season"),
}
POSTS = without_repeats(pl.read_csv(Path(sys.argv[2], "tweettopic.csv.gz"), infer_schema=False))
EARLY = POSTS.filter(pl.col("date") < "2021").drop("label")
TEST = POSTS.filter(pl.col("date") >= "2021").sample(300, seed=0)
NAMES = list(TOPICS)
KEYWORDS = {name: {"keywords": words.split()} for name, (_, words) in TOPICS.items()}


def _best_topic(model: Model) -> np.ndarray:
    """Every test post has a topic, so no way is asked for none."""
    scores = model.predict(TEST)[[f"score_{name}" for name in NAMES]].to_numpy()
    return np.array(NAMES)[scores.argmax(axis=1)]


def codebook() -> np.ndarray:
    """From the descriptions."""
    topics = {name: {"description": text} for name, (text, _) in TOPICS.items()}
    return _best_topic(kgtopic.train(EARLY, topics=topics, dump=sys.argv[1]))


def ctm() -> np.ndarray:
    """CTM needs some labels, so each topic's description is one. The keywords do the rest."""
    seeds = pl.DataFrame({"text": [text for text, _ in TOPICS.values()], "label": NAMES})
    matches = weak_labels(EARLY["text"], {t.name: t for t in read_topics(KEYWORDS)}, NAMES).any(
        axis=1
    )
    print(f"The keywords label {matches.sum():,} of {len(EARLY):,} posts.")
    posts, options = pl.concat([seeds, EARLY], how="diagonal"), {"pretraining_epochs": 3}
    return _best_topic(
        kgtopic.train(posts, model="ctm", topics=KEYWORDS, graph=False, options=options)
    )


def setfit() -> np.ndarray:
    """Trained on the descriptions, and on sentences made from the names, as its guide advises."""
    script = Path(__file__).parents[1] / "benchmarks" / "peers" / "setfit_classifier.py"
    rows = [
        (text, name)
        for name, (description, _) in TOPICS.items()
        for text in [description, f"This sentence is about {spelled_out(name)}"] * 4
    ]
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(rows, ["text", "label"], orient="row").write_parquet(Path(folder, "train"))
        TEST.write_parquet(Path(folder, "test"))
        for words in (["train", "train", "model"], ["predict", "model", "test", "labels"]):
            subprocess.run(
                ["uv", "run", "--quiet", script, *words], cwd=folder, check=True, stdout=sys.stderr
            )
        return pl.read_csv(Path(folder, "labels"))["label"].to_numpy()


def bart() -> np.ndarray:
    """facebook/bart-large-mnli, on the topics' names."""
    from transformers import pipeline

    spelled = {name.replace("_", " "): name for name in NAMES}
    classify = pipeline("zero-shot-classification", "facebook/bart-large-mnli", batch_size=6)
    return np.array(
        [spelled[found["labels"][0]] for found in classify(TEST["text"].to_list(), list(spelled))]
    )


if __name__ == "__main__":
    ways = [
        way
        for way in (codebook, ctm, setfit, bart)
        if way.__name__ in (sys.argv[3:] or [way.__name__])
    ]
    rows = [(way.__name__, f1_score(TEST["label"], way(), average="macro")) for way in ways]
    print_table("Macro-F1", pl.DataFrame(rows, ["way", "f1"], orient="row"))

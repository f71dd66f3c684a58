"""Stemmed TF-IDF with a linear model: `train POSTS MODEL`, `predict MODEL POSTS OUTPUT`."""

import re
import sys

import joblib
import pandas as pd
import Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

STEMMER = Stemmer.Stemmer("porter", 100_000)
WORD = re.compile(r"\b\w\w+\b")


def stems(text: str) -> list[str]:
    """A text's stems, by the fastest stemmer there is."""
    return STEMMER.stemWords([w for w in WORD.findall(text.lower()) if w not in ENGLISH_STOP_WORDS])


if sys.argv[1] == "train":
    posts = pd.read_csv(sys.argv[2])
    model = make_pipeline(TfidfVectorizer(analyzer=stems), LogisticRegression(max_iter=300))
    joblib.dump(model.fit(posts["text"], posts["label"]), sys.argv[3])
else:
    model, posts = joblib.load(sys.argv[2]), pd.read_parquet(sys.argv[3], columns=["id", "text"])
    scores = pd.DataFrame(model.predict_proba(posts["text"]), columns=model.classes_).round(4)
    scores.insert(0, "label", scores.idxmax(axis=1))
    scores.set_index(posts["id"]).to_csv(sys.argv[4])

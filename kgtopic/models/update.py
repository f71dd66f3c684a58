"""Folding a few new labels into a model, without its old posts.

An update is a small linear model that is added to the old logits. Cross-validation on the new
labels says how near to zero it is held, so that what they do not contradict stays as it was.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csr_array

from kgtopic import linear
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.features.vocabulary import TfIdf
from kgtopic.features.word_vectors import WordVectors
from kgtopic.lbfgs import lbfgs
from kgtopic.learners.durable.rows import CharacterNgrams, StaticRows
from kgtopic.linear import sureness
from kgtopic.posts.repeats import repeat_keys
from kgtopic.records import record
from kgtopic.targets import Targets

COSTS, FOLDS = (3.0, 20.0, 100.0), 4
# Changing how far the old logits count has this share of the cost.
TRUST_COST_SHARE = 0.01
# The value of the feature that gives each topic its bias, and the score that a new topic starts at.
BIAS_FEATURE, NEW_TOPIC_SCORE = 0.3, 0.1
REHEARSED_POSTS = 200


def rehearsal_posts(posts: pl.DataFrame, seed: int) -> list[str]:
    """Stand-ins for training posts: their repeated words, shuffled among the posts of each label.

    They show an update what a new topic is not, and the model keeps no post of anyone's.
    """
    some = posts.sample(min(len(posts), REHEARSED_POSTS), seed=seed).with_row_index("post")
    plain = pl.col("text").str.head(300).str.replace_all(r"https?://\S+|@\w+", " ")
    words = some.select(
        "post", pl.col("labels").list.join(";"), word=plain.str.extract_all(r"\w+")
    ).explode("word")
    words = words.filter(pl.col("post").n_unique().over("word") > 1).drop_nulls()
    shuffled = words.with_columns(pl.col("word").shuffle(seed).over("labels"))
    return (
        shuffled.group_by("post", maintain_order=True)
        .agg(pl.col("word").str.join(" "))["word"]
        .to_list()
    )


@record("Update")
class Update:
    """New logits are `trust` times the old, plus a linear model. It may have more topics.

    `texts` are the keys of the posts that it learned from, and `sureness_change` is how much surer
    it has made the model of posts like the old ones.
    """

    words: TfIdf
    ngrams: CharacterNgrams
    vectors: StaticRows | None
    texts: np.ndarray
    coefficients: np.ndarray
    trust: float = 1.0
    sureness_change: float = 0.0

    @classmethod
    def of(
        cls, inputs: Inputs, scores: np.ndarray, targets: Targets, vectors: WordVectors | None
    ) -> Self:
        """`inputs` and their old `scores` are the labelled posts, followed by rehearsals."""
        (size, topics), is_exclusive = targets.matrix.shape, targets.is_exclusive
        new = inputs.take(np.arange(size))
        unfitted = cls(
            words=TfIdf.of(SPLIT_WORDS, new, topics=topics),
            ngrams=CharacterNgrams.of(new, topics),
            vectors=StaticRows(vectors, np.zeros(0)) if vectors else None,
            texts=repeat_keys(new.posts["text"]),
            coefficients=np.zeros((0, topics)),
        )
        rows, old = unfitted._rows(inputs), unfitted._old_logits(scores, is_exclusive)
        truth = targets.matrix / (
            np.maximum(targets.matrix.sum(axis=1, keepdims=True), 1) if is_exclusive else 1
        )
        rehearsed = np.arange(size, len(inputs) if topics > scores.shape[1] else size)

        def fit(posts: np.ndarray, cost: float) -> tuple[float, np.ndarray]:
            both = np.append(posts, rehearsed)
            return _fit(
                rows[both],
                old[both],
                truth[posts],
                old_topics=scores.shape[1],
                cost=cost,
                is_exclusive=is_exclusive,
            )

        def held_out_loss(cost: float) -> float:
            folds, logits = np.arange(size) % FOLDS, np.zeros(truth.shape)
            for fold in range(FOLDS):
                trust, slopes = fit(np.flatnonzero(folds != fold), cost)
                out = np.flatnonzero(folds == fold)
                logits[out] = trust * old[out] + rows[out] @ slopes
            return linear.log_loss(logits, truth, np.ones(1), is_exclusive)[0]

        # Posts of one label would always call for the most change.
        cost = min(COSTS, key=held_out_loss) if targets.matrix.any(axis=0).sum() > 1 else COSTS[1]
        trust, slopes = fit(np.arange(size), cost)
        after = linear.probabilities(trust * old + rows @ slopes, is_exclusive)
        change = (sureness(after, targets.matrix) - sureness(scores, targets.matrix))[size:].mean()
        return replace(unfitted, coefficients=slopes, trust=trust, sureness_change=float(change))

    def __call__(self, inputs: Inputs, scores: np.ndarray, is_exclusive: bool) -> np.ndarray:
        """The new scores."""
        logits = (
            self.trust * self._old_logits(scores, is_exclusive)
            + self._rows(inputs) @ self.coefficients
        )
        return linear.probabilities(logits, is_exclusive)

    def _rows(self, inputs: Inputs) -> csr_array:
        dense = [
            np.full((len(inputs), 1), BIAS_FEATURE),
            *([self.vectors(inputs)] if self.vectors else []),
        ]
        ngrams = self.ngrams(inputs)
        return sparse.hstack(
            [self.words(inputs), ngrams.left @ ngrams.right, csr_array(np.hstack(dense))],
            format="csr",
        )

    def _old_logits(self, scores: np.ndarray, is_exclusive: bool) -> np.ndarray:
        padding = [(0, 0), (0, self.coefficients.shape[1] - scores.shape[1])]
        # A model that is sure and wrong must not be past mending.
        clipped = np.pad(scores, padding, constant_values=NEW_TOPIC_SCORE).clip(1e-3, 1 - 1e-3)
        return linear.log_odds(clipped, is_exclusive)


def _fit(
    rows: csr_array,
    old: np.ndarray,
    truth: np.ndarray,
    *,
    old_topics: int,
    cost: float,
    is_exclusive: bool,
) -> tuple[float, np.ndarray]:
    """The trust and the coefficients. Rows past those of `truth` only must not get a new topic."""
    size, topics = truth.shape
    # The trust is solved for in a unit that gives it the same penalty as the coefficients.
    unit = TRUST_COST_SHARE**0.5

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (1 + unit * flat[0]) * old + rows @ flat[1:].reshape(-1, topics)
        value, errors = linear.log_loss(logits[:size], truth, np.ones(1), is_exclusive)
        scores, is_old = (
            linear.probabilities(logits[size:], is_exclusive),
            np.arange(topics) < old_topics,
        )
        if is_exclusive:
            kept = np.maximum(scores @ is_old, 1e-30)[:, None]
            wanted = scores * is_old / kept
        else:
            kept, wanted = np.maximum(1 - scores * ~is_old, 1e-30), scores * is_old
        errors = np.vstack([errors, scores - wanted])
        gradient = np.append(unit * np.vdot(errors, old), rows.T @ errors)
        return value - np.log(kept).sum() + flat @ flat / (2 * cost), gradient + flat / cost

    flat = lbfgs(loss, np.zeros(1 + rows.shape[1] * topics))
    return 1 + unit * float(flat[0]), flat[1:].reshape(-1, topics)

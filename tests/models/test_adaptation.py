import pandas as pd
import polars as pl
import pytest
from helpers import noisy_posts

import kgtopic


def accuracy(model, posts, **options):
    return (model.predict(posts, **options)["label"] == posts["label"].to_numpy()).mean()


@pytest.fixture(scope="module")
def unsure():
    return kgtopic.train(
        noisy_posts(0, 2000, 0.5).sample(fraction=1, shuffle=True, seed=0),
        graph=False,
        encoder=None,
    )


def test_scores_are_calibrated(unsure):
    new = noisy_posts(1, 4000, 0.5)
    scores, truth = unsure.predict(new)["score_on"], pd.Series(new["label"] == "on")
    bins = pd.qcut(scores, 5)
    assert (scores.groupby(bins).mean() - truth.groupby(bins).mean()).abs().max() < 0.06


@pytest.mark.parametrize("share", [0, 0.05, 0.5, 0.95])
def test_adapting_does_not_invent_a_topic(unsure, share):
    new = noisy_posts(2, 1000, share)
    assert accuracy(unsure, new, adapt=True) >= accuracy(unsure, new) - 0.02


def test_adapting_learns_a_new_name(unsure):
    new = noisy_posts(3, 1000, 0.5).with_columns(
        text=pl.col("text") + pl.col("label").replace({"on": " zorvath", "off": " quimble"})
    )
    assert accuracy(unsure, new, adapt=True) > accuracy(unsure, new) + 0.02


@pytest.mark.parametrize("share", [0.2, 0.5])
def test_adapting_makes_scores_no_less_calibrated(unsure, share):
    new = noisy_posts(4, 3000, share)

    def error(adapt):
        found = unsure.predict(new, adapt=adapt)
        sureness = found.filter(like="score_").max(axis=1)
        excess = sureness - (found["label"] == new["label"].to_numpy())
        return excess.groupby(pd.cut(sureness, 5)).sum().abs().sum() / len(new)

    assert error(adapt=True) <= error(adapt=False) + 0.005

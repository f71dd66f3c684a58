"""After training: score, sample, update, trends and info, on synthetic posts."""

import io
import re
import urllib.parse
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import noisy_posts
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import kgtopic
from kgtopic import KgtopicError
from kgtopic.studies.trends.shares import prediction_powered


@pytest.fixture(scope="module")
def unsure():
    return kgtopic.train(
        noisy_posts(0, 3000, 0.5).sample(fraction=1, shuffle=True, seed=0),
        graph=False,
        encoder=None,
    )


@pytest.fixture(scope="module")
def two_years():
    parts = {2020: noisy_posts(1, 4000, 0.05), 2021: noisy_posts(2, 4000, 0.6)}
    return pl.concat(
        p.with_columns(date=date(year, 5, 1)) for year, p in parts.items()
    ).with_row_index("id")


def test_scores_and_confusions_are_scikit_learns(unsure, two_years, cli):
    unsure.save("model")
    two_years.with_columns(pl.col("label").str.to_uppercase()).write_csv("posts.csv")
    assert cli("score", "model", "posts.csv", "-o", "out")[0] == 0
    truth, given = two_years["label"].to_numpy(), unsure.predict(two_years)["label"]
    results = pd.read_csv("out/results.csv")
    expected = np.array(precision_recall_fscore_support(truth, given, average=None)[:3]).T
    assert results[["precision", "recall", "f1"]].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert (results["recall_low"] < results["recall"]).all()
    assert (
        pd.read_csv("out/confusion.csv")["posts"].tolist()
        == confusion_matrix(truth, given).ravel().tolist()
    )
    assert pd.read_csv("out/epochs.csv")["positives"].tolist() == [3800, 200, 1600, 2400]


def test_the_held_out_score_is_near_that_on_new_posts_and_info_gives_it(unsure, cli):
    new = kgtopic.score(unsure, noisy_posts(5, 4000, 0.5))["summary"]["f1"][0]
    assert float(unsure.info()["held-out macro-F1"]) == pytest.approx(new, abs=0.03)
    unsure.save("model")
    assert f"kgtopic {kgtopic.__version__}, trained on 3,000 posts" in cli("info", "model")[1]


def test_evaluate_cross_validates_with_no_later_epoch_and_else_adds_the_same_epoch(demo, posts):
    alone = kgtopic.evaluate(posts, train=2010, models=["tfidf"])["summary"]
    later = kgtopic.evaluate(posts, train=2010, test=2011, models=["tfidf"])["summary"]
    assert (alone["test"].item(), alone["posts"].item() > 180) == ("2010", True)
    assert min(alone["f1"].item(), later["same_epoch_f1"].item()) > 0.9 > 0.5 > later["f1"].item()


def test_shares_are_found_where_counting_labels_is_far_off(unsure, two_years):
    found = kgtopic.trends(unsure, two_years)["trends"].query("topic == 'on'")
    assert (unsure.predict(two_years[:4000])["label"] == "on").mean() > 0.2
    assert found["share"].tolist() == pytest.approx([0.05, 0.6], abs=0.05)
    assert ((found["low"] < [0.05, 0.6]) & (found["high"] > [0.05, 0.6])).all()
    assert found["posts"].tolist() == [4000, 4000]


def test_shares_of_topics_that_are_scored_apart(demo, posts):
    several = posts.with_columns(pl.col("label").replace("War", "War;Disaster"))
    found = kgtopic.trends(kgtopic.train(several, epoch=2010, encoder=None), posts)["trends"]
    assert found.query("epoch == '2011'")["share"].tolist() == pytest.approx(
        [0.25, 0.5, 0.25, 0.25], abs=0.04
    )


@pytest.mark.parametrize("share", [0.02, 0.3])
@pytest.mark.parametrize("noise", [0.05, 0.3, 3])
def test_prediction_powered_intervals_cover_however_bad_the_model(share, noise):
    random = np.random.default_rng(0)
    truth = (random.random(20_000) < share) * 1.0
    scores = np.clip(0.2 + 0.6 * truth + noise * random.normal(size=len(truth)), 0, 1)
    draws = random.integers(len(truth), size=(400, 200))
    _, low, high = np.array(
        [prediction_powered(truth[d], scores[d], scores.mean(), len(truth)) for d in draws]
    ).T
    assert ((low <= truth.mean()) & (truth.mean() <= high)).mean() >= 0.92


def test_a_sheet_saved_by_a_spreadsheet_goes_to_score_trends_and_update(unsure, two_years, cli):
    unsure.save("model")
    two_years.drop("label").write_csv("posts.csv")
    assert cli("sample", "model", "posts.csv", "-n", 300, "-o", "sheet.csv")[0] == 0
    sheet = pd.read_csv("sheet.csv")
    assert (list(sheet)[:3], len(sheet), sheet["label"].isna().all()) == (
        ["id", "text", "label"],
        300,
        True,
    )
    sheet["label"] = two_years["label"].gather(sheet["id"].tolist()).to_list()
    # Only the random part may count, so wrong labels on the rest must change nothing.
    sheet.loc[sheet["picked"] != "random", "label"] = "on"
    sheet.to_csv("sheet.csv", sep=";", index=False, lineterminator="\r\n")
    assert "may hold labels" in cli("sample", "model", "posts.csv", "-n", 5, "-o", "sheet.csv")[2]
    assert cli("score", "model", "sheet.csv", "-o", "scores")[0] == 0
    assert pd.read_csv("scores/summary.csv")["posts"][0] == 150
    assert cli("trends", "model", "posts.csv", "--labelled", "sheet.csv", "-o", "out")[0] == 0
    found = pd.read_csv("out/trends.csv").query("topic == 'on'")
    assert found["labels"].sum() == 150
    assert ((found["low"] < [0.05, 0.6]) & (found["high"] > [0.05, 0.6])).all()
    assert cli("update", "model", "sheet.csv", "-o", "model")[0] == 0
    assert kgtopic.load_model("model").info()["updates"] == "300 posts"


def test_an_update_learns_a_new_topic_and_keeps_the_old_ones(demo, posts):
    model = kgtopic.train(posts, epoch=2010, encoder=None)
    ill = [f"{who} fear the flu virus, day {n}" for n in range(4) for who in ("Doctors", "Nurses")]
    new = pl.concat(
        [pl.DataFrame({"text": ill, "label": "Health"}), posts[200:240]["text", "label"]]
    )
    model.update(new).update(posts[240:260]).save("model")
    updated, later = kgtopic.load_model("model"), posts[260:400]
    assert updated.predict(["They fear the flu virus", "http://t.example"])["label"][0] == "Health"
    assert (updated.predict(later)["label"] == later["label"].to_numpy()).mean() > 0.97
    assert updated.explain("They fear the flu virus").attrs["topic"] == "Health"


def test_sample_finds_the_posts_that_a_model_cannot_place(demo, posts):
    strange = [f"Doctors fear the flu virus, ward {a}{b}" for a in "bcdfg" for b in "aeiouy"]
    pool = pl.concat([posts[:200].select("text"), pl.DataFrame({"text": strange})])
    sheet = kgtopic.train(posts, epoch=2010, encoder=None).sample(pool, 4, random_share=0)
    assert sheet["text"].str.contains("flu").any()


def test_every_chart_can_be_saved_as_svg(unsure, two_years):
    page = kgtopic.write_report(kgtopic.trends(unsure, two_years), "out").read_text()
    files = re.findall(r'href="data:image/svg\+xml;charset=utf-8,([^"]*)"', page)
    assert len(files) == page.count("<svg") == 3
    for file in files:
        tags = {
            e.tag.rpartition("}")[2]
            for e in ElementTree.parse(io.StringIO(urllib.parse.unquote(file).strip())).iter()
        }
        assert {"polygon", "polyline"} <= tags


def test_trends_need_dates(unsure):
    with pytest.raises(KgtopicError, match="no post has a date"):
        kgtopic.trends(unsure, ["wbbx"])


def test_the_alarm_sounds_for_a_new_topic_and_not_for_new_words_alone(demo, posts):
    model, tails = (
        kgtopic.train(posts, epoch=2010, encoder=None),
        [f"{a}{b}zz" for a in "bcdfghjklm" for b in "aeiouyrs"],
    )
    same = model.predict(
        [f"{text} {tail}" for text, tail in zip(posts["text"], tails, strict=False)]
    ).attrs["drift"]
    new = model.predict([f"Doctors fear the flu virus today {tail}" for tail in tails]).attrs[
        "drift"
    ]
    assert (same["retrain"], same["unknown_words"] > 0.1) == (False, True)
    assert new["retrain"] is True
    assert "flu" in new["cluster"]["words"]


def test_the_alarm_sounds_where_a_multi_label_model_finds_no_topic(demo, posts):
    training = kgtopic.read_posts(posts).query("date < '2011'")
    others = training.sample(frac=1, random_state=0)
    pairs = [
        {"text": f"{one.text} {other.text}", "labels": one.labels + other.labels}
        for one, other in zip(training.itertuples(), others.itertuples(), strict=True)
    ]
    model = kgtopic.train(pairs[:140], graph=False, encoder=None)
    unknown = [f"Flu fills {a}{b}zz wards" for a in "bcdfghjklm" for b in "aeiouyrs"]
    assert model.predict(pairs[140:]).attrs["drift"]["retrain"] is False
    assert model.predict(unknown).attrs["drift"]["retrain"] is True


def test_examples_of_a_new_topic_alone_do_not_make_it_take_the_old_ones(unsure):
    ill = [
        {"text": f"{text[:20]} flu virus", "label": "Health"}
        for text in noisy_posts(7, 12, 0.5)["text"]
    ]
    updated = unsure.update(ill)
    assert (updated.predict(noisy_posts(8, 500, 0.5))["label"] == "Health").mean() < 0.05
    assert updated.predict(["a flu virus"])["label"][0] == "Health"
    with pytest.raises(KgtopicError, match="cannot check it"):
        kgtopic.score(updated, ill)
    with pytest.raises(KgtopicError, match="Correct it to 'Health'"):
        updated.update([{"text": "flu", "label": "Helth"}])

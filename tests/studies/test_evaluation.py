import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need, why_not_installed
from sklearn import metrics as reference

import kgtopic
from kgtopic import KgtopicError
from kgtopic.demo.files import write_dump

TOPICS = {"War": ["War"], "Disaster": ["Disasters"]}


@pytest.fixture(scope="module")
def paper(demo, posts):
    hostile = posts.with_columns(pl.col("label").replace("Sport", "=1+<script>alert(1)</script>"))
    topics = {"War": ["War"], "=1+<script>alert(1)</script>": []}
    return kgtopic.evaluate(hostile, train=2010, test=[2011, 2012], protocol="paper", topics=topics)


def test_the_paper_protocol_runs_all_19_and_classes_outlast_words(paper):
    results = paper.results
    assert results.groupby("topic")["model"].nunique().tolist() == [7, 19]
    assert any("no SFG or Joint model" in note for note in paper.notes)
    f1 = results[results["topic"] == "War"].set_index(["model", "test"])
    assert f1["f1"]["BoW", "2010"] > 0.9 > f1["f1"]["BoW", "2011"]
    assert f1["f1"]["Cls_SFG", "2011"] > 0.95
    assert f1["p_f1_vs_bow"]["Cls_SFG", "2011"] < 0.01
    assert f1["decay"]["BoW", "2011"] == pytest.approx(
        f1["f1"]["BoW", "2011"] - f1["f1"]["BoW", "2010"]
    )


def test_the_report_draws_in_a_browser_and_text_stays_text(paper):
    need(why_not_installed("playwright"))
    from playwright.sync_api import sync_playwright

    need(None if shutil.which("chromium") else "chromium is not installed")
    report = kgtopic.write_report(paper, "out")
    assert "\n'=1+<script>" in Path("out/results.csv").read_text()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 420, "height": 800}
        )
        events = []
        for event in ("dialog", "pageerror", "console", "request"):
            page.on(event, lambda happening: events.append(getattr(happening, "url", happening)))
        page.goto(report.resolve().as_uri())
        assert events == [report.resolve().as_uri()]
        assert page.locator("script").count() == 0
        assert "=1+<script>alert(1)</script>, trained on 2010" in page.inner_text("body")
        assert page.locator("polyline").first.bounding_box()["width"] > 100
        assert page.locator("td[style*=background]").count() > 50
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        page.locator("summary").first.click()
        assert page.locator("details table").first.is_visible()


@pytest.mark.parametrize("protocol", ["paper", "all"])
def test_a_later_snapshot_reaches_a_model_only_when_named(posts, own_home, protocol):
    def run(**options):
        shared = {
            "train": 2010,
            "test": 2012,
            "protocol": protocol,
            "models": ["Cls_SFF"],
            "topics": TOPICS,
        }
        return (
            kgtopic.evaluate(posts, **shared, **options)
            .results.query("test == '2012'")
            .set_index("topic")
        )

    for year in (2010, 2012):
        write_dump(Path(str(year)), year)
    kgtopic.load_dump("new", "2012", date="2012-01-01")
    with pytest.raises(KgtopicError, match=r"dump fetch 3\.6.*--no-graph"):
        run()
    named = run(dump="new")
    kgtopic.load_dump("old", "2010", date="2010-01-01")
    by_date = run()
    Path(own_home / "new.snapshot").unlink()
    pd.testing.assert_frame_equal(by_date, run())
    # Only the later dump knows the storms of 2012.
    assert by_date["recall"]["Disaster"] < 0.9 < named["recall"]["Disaster"]
    assert named["snapshot_postdates_training"].all()
    assert not by_date["snapshot_postdates_training"].any()


def test_a_test_epoch_changes_no_other_score(demo, posts):
    flipped = posts.with_columns(
        pl.when(pl.col("date").dt.year() == 2012)
        .then(pl.col("text").reverse() + " novel")
        .otherwise("text")
        .alias("text")
    )
    options = {
        "train": 2010,
        "test": [2011, 2012],
        "models": ["durable", "tfidf", "All_SFF"],
        "encoder": None,
        "rolling": False,
    }
    plain, changed = (
        kgtopic.evaluate(frame, **options).results.query("test == '2011'")
        for frame in (posts, flipped)
    )
    pd.testing.assert_frame_equal(plain, changed)


def test_multi_label_scores_equal_scikit_learns_and_repeats_do_not_count(demo, posts):
    labels = [
        [[], [label], [label, "NA", "null"]][at % 3] for at, label in enumerate(posts["label"])
    ]
    frame = (
        posts.drop("label")
        .with_columns(labels=pl.Series(labels))
        .unique("text", keep="first", maintain_order=True)
    )
    retweets = frame.head(50).with_columns(
        text="RT @a: " + pl.col("text"), date=pl.date(2011, 6, 1)
    )
    outcome = kgtopic.evaluate(
        pl.concat([frame, retweets]), train=2010, test=[2011, 2012], encoder=None
    )
    assert "Left out 50 of" in outcome.notes[0]
    assert set(zip(outcome.results["train"], outcome.results["test"], strict=True)) == {
        ("2010", "2011"),
        ("2010", "2012"),
        ("2011", "2012"),
    }

    model, test = (
        kgtopic.train(frame, epoch=2010, encoder=None),
        frame.filter(pl.col("date").dt.year() == 2011),
    )
    predicted = model.predict(test)["label"].fillna("").str.split(";")
    truth, chosen = (
        np.array([[t in row for t in model.topics] for row in rows])
        for rows in (test["labels"].to_list(), predicted)
    )
    ours = outcome["summary"].query("model == 'durable' and test == '2011'")["f1"].item()
    assert ours == pytest.approx(
        reference.f1_score(truth, chosen, average="macro", zero_division=0)
    )
    assert "Retrained on the epoch before" in kgtopic.write_report(outcome, "out").read_text()


def test_authors_can_be_kept_apart(demo, posts):
    frame = posts.with_columns(
        author=pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("bot")).otherwise("id")
    )
    options = {"train": 2010, "test": 2011, "models": ["tfidf"]}
    shared, apart = (
        kgtopic.evaluate(frame, disjoint_authors=flag, **options)["summary"]["posts"].item()
        for flag in (False, True)
    )
    assert apart == pytest.approx(shared / 2, abs=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 2019}, r"2019 has no posts. Posts by year: 2010 \(200\)"),
        ({"test": "2010-06"}, "must start after"),
        ({"test": "soon"}, "not an epoch"),
        ({"models": ["Cls_SFX"]}, "Did you mean Cls_SF"),
        ({"topics": {"Wars": ["War"]}}, "Did you mean War"),
    ],
)
def test_mistakes_say_what_was_found(demo, posts, options, message):
    with pytest.raises(KgtopicError, match=message):
        kgtopic.evaluate(posts, **{"train": 2010, "test": 2011, "encoder": None} | options)


def test_a_topic_may_be_absent_from_an_epoch_but_not_from_all(demo, posts):
    gap = posts.filter((pl.col("label") != "War") | (pl.col("date").dt.year() != 2011))
    options = {"train": 2010, "test": [2011, 2012], "models": ["tfidf"]}
    results = kgtopic.evaluate(gap, topics=TOPICS, **options).results
    assert results.query("topic == 'War' and test == '2012'")["f1"].gt(0).tolist() == [True, False]
    with pytest.raises(KgtopicError, match="Did you mean War"):
        kgtopic.evaluate(gap, topics={"Warr": ["War"]}, **options)


@pytest.mark.parametrize("read", [str, kgtopic.read_posts])
@pytest.mark.parametrize("later_cell", ["War;Disaster", '["War"]', "WAR"])
def test_a_later_cell_does_not_change_how_training_labels_are_read(demo, posts, read, later_cell):
    def results(cell):
        label = pl.col("label").replace("Culture", "Film, TV")
        label = pl.when(pl.int_range(pl.len()) % 2 == 0).then(label)
        is_changed = (pl.col("date").dt.year() == 2012) & (pl.col("label") == "War")
        label = pl.when(is_changed).then(pl.lit(cell)).otherwise(label)
        posts.with_columns(label=label).write_csv("posts.csv")
        model = kgtopic.train(read("posts.csv"), epoch=2010, model="tfidf")
        outcome = kgtopic.evaluate(
            read("posts.csv"), train=2010, test=[2011, 2012], models=["tfidf"]
        )
        scores = outcome.results.query("test == '2011'")["f1"].tolist()
        return model.topics, model.is_exclusive, model.about["posts"], scores

    assert results(later_cell) == results("War")

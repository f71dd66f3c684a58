import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import metrics as reference
from sklearn.svm import SVC

import kgtopic
from kgtopic import KgtopicError, metrics
from kgtopic.demo.files import write_dump
from kgtopic.features.counts import Counts
from kgtopic.learners.kernel_svm import PAPER_MODELS, Kernels, Svm, polynomial

TOPICS = {"War": ["War"], "Disaster": ["Disasters"]}


def counts_of(matrix):
    return {"Cls": Counts(csr_array(matrix), np.arange(matrix.shape[1]), list)}


def dense_blocks(train, test, weights):
    """The method, word for word."""
    seen, blocks = train.any(axis=0), []
    for factors in (1, np.sqrt(weights[seen])):
        own, other = (
            (m[:, seen] + 1) / (seen.sum() + m[:, seen].sum(axis=1, keepdims=True)) * factors
            for m in (train, test)
        )
        means = own.mean(axis=0)
        spread = np.sqrt(((own - means) ** 2).sum(axis=1).mean())
        blocks.append([(m - means) / spread if spread > 1e-12 else 0 * m for m in (own, other)])
    return (np.hstack(side) for side in zip(*blocks, strict=True))


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0.02, 0.5]), st.booleans())
def test_the_sparse_kernel_and_its_svm_equal_the_dense_ones(seed, degree, density, weightless):
    random = np.random.default_rng(seed)
    train, test = (random.poisson(density, (size, 50)) for size in (40, 15))
    weights, truth = random.random(50) * (not weightless), np.arange(40) % 2 == 0
    kernels = Kernels(PAPER_MODELS["Cls_Joint"], counts_of(train), {"Cls": weights})
    own, other = dense_blocks(train, test, weights)
    across = list(kernels.products(counts_of(test)).values())
    assert polynomial(across, degree) == pytest.approx((other @ own.T + 1) ** degree, abs=1e-9)
    svm = Svm.of_kernel(
        polynomial(kernels.products(counts_of(train)).values(), degree), truth, degree, 1
    )
    dense = SVC(kernel="poly", degree=degree, gamma=1, coef0=1).fit(own, truth)
    assert svm.margins(across) == pytest.approx(dense.decision_function(other), abs=0.02)


def test_a_constant_block_gives_zeros():
    counts = counts_of(np.tile([3, 1, 0, 7], (9, 1)))
    assert not Kernels([("Cls", "SFF")], counts, {}).products(counts)["Cls", "SFF"].any()


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 3)), min_size=1))
def test_metrics_equal_scikit_learns(rows):
    scores, truth, weights = map(np.array, zip(*rows, strict=True))
    expected = reference.precision_recall_fscore_support(
        truth, scores > 2, labels=[True], zero_division=0
    )
    assert np.nan_to_num(metrics.precision_recall_f1(scores > 2, truth, 0)[0]) == pytest.approx(
        np.ravel(expected[:3])
    )
    if truth.any():
        expected = reference.average_precision_score(truth, scores, sample_weight=weights)
        assert metrics.average_precision(scores, truth, weights[None])[0] == pytest.approx(expected)


@given(st.lists(st.booleans(), min_size=1, max_size=300), st.integers(1, 30))
def test_precision_at_k_is_the_share_of_the_top(truth, k):
    assert metrics.precision_at(k, -np.arange(len(truth)), np.array(truth))[0] == pytest.approx(
        np.mean(truth[:k])
    )
    assert metrics.precision_at(k, np.zeros(len(truth)), np.array(truth))[0] == pytest.approx(
        np.mean(truth)
    )


def test_the_bootstrap_tells_a_real_difference_from_chance():
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.5
    good, alike, poor = (
        metrics.precision_recall_f1(truth ^ (random.random(400) < p), truth, 1)[:, 2]
        for p in (0.1, 0.1, 0.3)
    )
    assert metrics.p_value(good, poor) < 0.01 < metrics.p_value(good, alike)
    assert metrics.interval(good)[0] < good[0] < metrics.interval(good)[1]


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


@given(st.integers(0, 10**6), st.sampled_from([10, 100]), st.sampled_from([0.01, 0.2]))
def test_precision_at_k_counts_posts_by_their_weights(seed, k, weight):
    random = np.random.default_rng(seed)
    truth = np.sort(random.random(1500) + np.linspace(0, 3, 1500)) < 1.2
    weights = np.where(truth, 1, weight) * (random.random(1500) < 0.3)
    inside = np.diff(np.minimum(np.append(0, weights.cumsum()), k))
    assert metrics.precision_at(k, -np.arange(1500), truth, weights[None])[0] == pytest.approx(
        inside @ truth / inside.sum()
    )


def test_a_rare_topic_missing_from_a_resample_does_not_lower_the_interval():
    truth = np.eye(12, dtype=bool)[[*range(12), *[0, 1] * 40]]
    f1 = metrics.precision_recall_f1(truth, truth, 0)[:, 2]
    assert metrics.interval(metrics.macro_average(f1)) == metrics.interval(f1[:, -1]) == (1, 1)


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

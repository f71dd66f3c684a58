import json
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need, why_not_installed
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_array
from servers import dask_cluster
from sklearn.metrics import mutual_info_score

import kgtopic
from kgtopic import KgtopicError
from kgtopic.learners.rankers import logistic_regression, pairwise_loss
from kgtopic.linking.output import write_links
from kgtopic.posts import cluster
from kgtopic.studies.longitudinal import study, survey
from kgtopic.studies.longitudinal.selection import mutual_information
from kgtopic.studies.page import _PAGES
from kgtopic.text.languages import ENGLISH

HASHTAGS = [f"flood{letter}" for letter in "abcdefghij"]
TOPICS = {"Floods": {"hashtags": [*HASHTAGS, "neverused"]}}
START = date(2010, 6, 1)


def stream(size=9000, telling=True):
    """Synthetic posts. A new hashtag comes every 40 days; unless `telling`, it is the only clue."""
    random = np.random.default_rng(0)
    words = np.array([f"w{a}{b}x" for a in "bcdfghjklmnp" for b in "bcdfghjklmnp"])
    rows = []
    for number, day in enumerate(np.sort(random.integers(400, size=size)).tolist()):
        text = " ".join(random.choice(words, 6))
        if random.random() < 0.09:
            text += " " + random.choice(["river", "rain", "near Marisel", ""]) * telling
            tags = [day // 40, *random.integers(day // 40 + 1, size=int(random.random() < 0.2))]
            text += "".join(
                f" #{random.choice([str.upper, str.title])(HASHTAGS[tag])}" for tag in tags
            )
        rows.append((str(number), START + timedelta(day), text, f"user{random.integers(30)}", 10))
    return pl.DataFrame(rows, ["id", "date", "text", "author", "followers"], orient="row")


@pytest.fixture(scope="module")
def outcome(demo):
    return kgtopic.longitudinal(
        stream(),
        TOPICS | {"Rare": {"hashtags": ["flooda", "floodb"]}},
        encoder=None,
        most_positives=100,
    )


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_mutual_information_equals_scikit_learns(rows):
    has, truth = np.array(rows).T
    assert mutual_information(
        (has & truth).sum(), has.sum(), truth.sum(), len(rows)
    ) == pytest.approx(mutual_info_score(has, truth), abs=1e-9)


@given(st.lists(st.tuples(st.integers(-8, 8), st.booleans()), min_size=1))
def test_the_pairwise_loss_equals_the_sum_over_all_pairs(rows):
    scores, truth = np.array([score / 4 for score, _ in rows]), np.array([side for _, side in rows])
    hinges = np.maximum(0, 1 - scores[truth, None] + scores[~truth])
    loss, gradient = pairwise_loss(scores, truth)
    assert loss == pytest.approx((hinges**2).sum())
    assert gradient[truth] == pytest.approx(-2 * hinges.sum(axis=1))
    assert gradient[~truth] == pytest.approx(2 * hinges.sum(axis=0))


def test_every_model_learns_and_is_reported(outcome):
    results = outcome.results.set_index("model")
    assert len(results) == 9
    assert results["ap"].drop(["kNN", "LR-graph"]).min() > 0.55
    assert (results["ap_low"] < results["ap"]).all()
    assert outcome["decay"]["days"].unique().tolist() == [100, 150, 200]
    page = kgtopic.write_report(outcome, "out").read_text()
    assert kgtopic.write_report(outcome, "out").read_text() == page
    assert {path.name for path in Path("out").iterdir()} == set(_PAGES["longitudinal"].files)
    assert all(
        title in page for title in ("Fitted trend", "Top posts", "Information against followers")
    )
    assert list(pd.read_csv("out/results.csv"))[:6] == [
        "topic",
        "model",
        "ap",
        "p_at_10",
        "p_at_100",
        "p_at_1000",
    ]


def test_hashtags_split_by_first_use_and_a_thin_topic_is_named(outcome):
    splits = outcome["hashtags"].query("topic == 'Floods'")["split"].tolist()
    assert splits == ["train"] * 5 + ["validation"] + ["test"] * 4 + ["unused"]
    assert (outcome["splits"]["posts"] == 10 * outcome["splits"]["positives"]).all()
    assert any(
        note.startswith("Rare is refused: its hashtags leave a split empty")
        for note in outcome.notes
    )


def test_splits_hold_no_labelling_hashtag_and_no_post_of_an_earlier_one(demo, monkeypatch):
    seen = []
    search = study.ModelSearch
    monkeypatch.setattr(
        study, "ModelSearch", lambda *given, **more: seen.append(given[1]) or search(*given, **more)
    )
    posts = stream()
    kgtopic.longitudinal(posts, TOPICS, models=["NB"])
    (samples,) = seen
    for split, own in (("validation", "floodf"), ("test", "flood[g-j]")):
        original = samples[split].join(posts, "id")
        tags = original["text_right"].str.to_lowercase()
        assert (tags.str.contains(own) == original["positive"]).all()
        assert not tags.str.contains("flood[a-e]").any()
        assert not tags.filter(~original["positive"]).str.contains("flood").any()
        assert not (original["text"] + original["tagged_text"]).str.contains("(?i)flood").any()
    assert (
        samples["train"]["date"].max()
        < samples["validation"]["date"].min()
        <= samples["validation"]["date"].max()
        < samples["test"]["date"].min()
    )


def test_with_nothing_but_the_hashtag_to_go_by_no_model_beats_chance(demo):
    results = kgtopic.longitudinal(
        stream(telling=False), TOPICS, encoder=None, models=["LR", "NB", "LR+graph", "durable"]
    ).results
    assert results["ap"].max() < 0.16


def test_later_posts_do_not_change_selection_or_tuning(demo):
    posts, topics = stream(), {"Floods": TOPICS["Floods"] | {"split": ["2010-12-18", "2011-01-27"]}}
    changed = posts.with_columns(
        text=pl.when(pl.col("date") >= date(2011, 1, 27))
        .then("novel " + pl.col("text").str.replace_all("river", "wbbx"))
        .otherwise("text")
    )
    plain, other = (
        kgtopic.longitudinal(frame, topics, encoder=None, models=["NB", "durable"])
        for frame in (posts, changed)
    )
    assert plain.tables["top_features"].equals(other.tables["top_features"])
    assert plain.tables["results"]["setting", "validation_ap"].equals(
        other.tables["results"]["setting", "validation_ap"]
    )
    assert not plain.tables["results"]["ap"].equals(other.tables["results"]["ap"])


def test_too_few_positives_are_refused_with_the_counts():
    with pytest.raises(
        KgtopicError, match=r"needs 50 positives\. The best dates give \d+ in train"
    ):
        kgtopic.longitudinal(stream(1000), TOPICS, models=["NB"])


def test_corpus_statistics_thin_out_past_their_bound(monkeypatch):
    monkeypatch.setattr(survey, "MAX_FEATURES_COUNTED", 1200)
    batch = kgtopic.PostReader(stream(2000)).table(survey.FIELDS)
    total = survey.Survey.total([survey.Survey.of([], ENGLISH, batch)] * 2)
    assert max(len(total.features), len(total.texts)) <= 1200
    assert total.new_texts(pl.lit(True)) == pytest.approx(2000, rel=0.1)
    assert total.statistics().filter(kind="term")["features"].item() == pytest.approx(147, rel=0.3)


def test_training_from_hashtags_hides_them_and_finds_top_posts(cli):
    stream().write_csv("posts.csv")
    Path("topics.toml").write_text(f"[topics.Floods]\nhashtags = {json.dumps(HASHTAGS)}\n")
    assert (
        cli(
            "train",
            "posts.csv",
            "--topics",
            "topics.toml",
            "--no-graph",
            "--no-encoder",
            "-o",
            "model",
        )[0]
        == 0
    )
    scores = kgtopic.load_model("model").predict(["wbbx #FloodA", "wbbx", "wbbx river"])[
        "score_Floods"
    ]
    assert scores[0] == scores[1] < 0.25 < 0.5 < scores[2]
    assert (
        cli("predict", "model", "posts.csv", "--top", 20, "--topic", "floods", "-o", "top.csv")[0]
        == 0
    )
    assert pd.read_csv("top.csv")["text"].str.contains("river|rain|Marisel").tolist() == [True] * 20


def test_hashtags_are_suggested_with_first_use_and_count(cli):
    posts = stream().with_columns(
        pl.when(pl.col("id").str.ends_with("7")).then(pl.col("text") + " #lunch").otherwise("text")
    )
    posts.write_csv("posts.csv")
    assert cli("hashtags", "posts.csv", "--seeds", "#FloodA", "--top", 9, "-o", "more.csv")[0] == 0
    found = pd.read_csv("more.csv").set_index("hashtag")
    assert sorted(found.index) == HASHTAGS[1:]
    own = posts.filter(pl.col("text").str.contains("(?i)#floodj"))
    assert found.loc["floodj", ["first_use", "posts"]].tolist() == [
        str(own["date"].min()),
        len(own),
    ]


def test_a_cluster_gives_one_machines_results_also_when_a_worker_dies(
    demo, posts, cli, tmp_path, monkeypatch
):
    need(why_not_installed("distributed"))
    monkeypatch.setattr(cluster, "PARTITION_POSTS", 500)
    Path("posts").mkdir()
    for number, part in enumerate(stream().drop("id").iter_slices(4000)):
        part.write_parquet(f"posts/{number}.parquet", row_group_size=300)
    kgtopic.train(posts, epoch=2010, encoder=None).save("model")
    Path("topics.toml").write_text(f"[topics.Floods]\nhashtags = {json.dumps(HASHTAGS)}\n")
    commands = {
        "links": ["link", "posts", "--dump", "demo-2010"],
        "scores": ["predict", "model", "posts"],
        "trends": ["trends", "model", "posts", "--by", "month"],
        "features": ["build-features", "posts", "--dump", "demo-2010"],
        "study": ["longitudinal", "posts", "--topics", "topics.toml", "--model", "NB"],
    }
    with dask_cluster(tmp_path) as (address, workers):
        for name, command in commands.items():
            assert (
                cli(*command, "-o", f"one/{name}")[0]
                == cli(*command, "-o", f"many/{name}", "--scheduler", address)[0]
                == 0
            )
        merge = cluster.Notes.merge
        monkeypatch.setattr(
            cluster.Notes,
            "merge",
            lambda *notes: (workers[0].kill(), time.sleep(0.05), merge(*notes)),
        )
        write_links("posts", "demo-2010", "survived", scheduler=address)
        assert workers[0].poll() is not None
    assert Path("survived").read_bytes() == Path("one/links").read_bytes()
    files = [path.relative_to("one") for path in Path("one").rglob("*") if path.is_file()]
    assert len(files) > 15
    assert [
        file for file in files if Path("one", file).read_bytes() != Path("many", file).read_bytes()
    ] == []


def test_a_link_that_another_linker_found_in_the_hashtag_is_hidden_too(demo):
    posts = stream(telling=False).with_columns(
        links=pl.when(pl.col("text").str.contains("#")).then(pl.lit(["Zürnau"])).otherwise([])
    )
    outcome = kgtopic.longitudinal(posts, TOPICS, encoder=None, models=["LR-graph", "durable"])
    assert outcome.results["ap"].max() < 0.16
    assert any("LR-graph, which therefore ranks by chance" in note for note in outcome.notes)
    model = kgtopic.train(posts, topics=TOPICS, encoder=None)
    scores = model.predict(pl.DataFrame({"text": ["wbbx"] * 2, "links": [["Zürnau"], []]}))
    assert scores["score_Floods"].nunique() == 1


def test_retweets_do_not_shrink_the_samples():
    posts = stream()
    retweets = posts.with_columns(text="RT @someone: " + pl.col("text"))
    plain, retweeted = (
        kgtopic.longitudinal(frame, TOPICS, models=["NB"], most_positives=60)["splits"]
        for frame in (posts, pl.concat([posts, *[retweets] * 12]))
    )
    assert retweeted["posts"].tolist() == plain["posts"].tolist() == [600] * 3


def test_a_failure_is_not_taken_for_a_thin_topic(monkeypatch):
    def fail(*arguments):
        raise KgtopicError("HTTP 503")

    monkeypatch.setattr(study.ModelSearch, "entries", fail)
    with pytest.raises(KgtopicError, match=r"^HTTP 503"):
        kgtopic.longitudinal(stream(), TOPICS, models=["NB"])


def test_training_names_an_unused_hashtag_and_prefers_labels_however_late(caplog):
    options = {"topics": TOPICS, "graph": False, "encoder": None}
    assert kgtopic.train(stream(), **options).topics == ["Floods"]
    assert "No post has the hashtag #neverused" in caplog.text
    label = (
        pl.when(pl.col("text").str.contains("#")).then(pl.lit("Floods")).otherwise(pl.lit("Dry"))
    )
    late = stream().with_columns(label=pl.when(pl.int_range(pl.len()) > 8000).then(label))
    assert kgtopic.train(late, **options).topics == ["Dry", "Floods"]


def test_logistic_regression_finds_the_minimum_of_liblinears_loss():
    random = np.random.default_rng(0)
    rows = (random.random((200, 6)) < 0.3).astype(float)
    truth = rows[:, 0] + random.random(200) > 0.8
    scorers = dict(logistic_regression(csr_array(rows), truth, 0))

    def loss(weights, cost):
        margins = np.where(truth, 1, -1) * (rows @ weights[1:] + weights[0])
        return weights @ weights / 2 + cost * np.logaddexp(0, -margins).sum()

    for cost in (0.01, 1):
        expected = rows @ minimize(loss, np.zeros(7), cost).x[1:]
        assert scorers[f"C={cost}"](csr_array(rows)) == pytest.approx(expected, abs=0.01)

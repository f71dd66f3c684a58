"""Topic graphs and dumps in an evaluation, and what changed between dumps."""

from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import rdflib
from oracle import ONT, REDIRECT, R, labelled

import kgtopic
from kgtopic.demo.files import write_dump

TOPICS = {"War": ["War"], "Disaster": ["Disasters"]}


@pytest.fixture
def dumps(own_home):
    for year in (2008, 2010, 2012):
        write_dump(Path(str(year)), year)
        kgtopic.load_dump(f"d{year}", str(year), date=f"{year}-01-01")
    return ["d2012", "d2008", "d2010"]


@pytest.mark.parametrize("protocol", ["paper", "all"])
def test_a_fitting_graph_beats_a_stale_one_and_a_refreshed_one_beats_both(dumps, posts, protocol):
    options = {"train": 2010, "test": [2011, 2012], "protocol": protocol, "topics": TOPICS}
    options |= {"models": ["BoW", "Cls_SFF"], "rolling": False}
    outcome = kgtopic.evaluate(posts, dump=dumps, refresh=True, **options)
    results = outcome.results.query("test == '2012' and model == 'Cls_SFF'")
    f1 = results.groupby(["graph", "snapshot", "test_snapshot"])["f1"].mean()
    assert f1["stale", "d2008", "d2008"] + 0.1 < f1["fitting", "d2010", "d2010"] < 0.96
    assert f1["refreshed", "d2010", "d2012"] == f1["later", "d2012", "d2012"] == 1
    assert (results["snapshot_postdates_training"] == (results["graph"] == "later")).all()
    assert set(outcome.results.query("model == 'BoW'")["graph"]) == {"fitting"}
    assert results.groupby("topic")["posts" if protocol == "paper" else "test"].nunique().max() == 1
    assert "stale (d2008)" in kgtopic.write_report(outcome, "out").read_text()

    by_date = kgtopic.evaluate(posts, refresh=True, **options).results
    kept = outcome.results.query("snapshot == 'd2010'").reset_index(drop=True)
    pd.testing.assert_frame_equal(by_date, kept)
    two = kgtopic.evaluate(posts, dump=["d2008", "d2010"], refresh=True, **options).results
    assert "d2012" in set(two["test_snapshot"])


def test_dumps_are_named_in_a_row_or_one_by_one_and_posts_may_follow(dumps, posts, cli):
    posts.write_csv("posts.csv")
    rest = ["--train", 2010, "--test", 2012, "--models", "Cls_SFF", "--protocol", "paper"]
    in_a_row = cli("evaluate", "--dump", "d2008", "d2010", "posts.csv", *rest)
    assert "stale (d2008)" in in_a_row[1]
    assert (
        cli("evaluate", "posts.csv", "--dump", "d2010", "--dump", "d2008", *rest)[1] == in_a_row[1]
    )


def test_a_graph_that_misses_its_topic_is_named_everywhere(demo, posts, cli):
    posts.write_csv("posts.csv")
    Path("topics.toml").write_text('[topics.War]\ncategories = ["Arts"]\n')
    given = ["posts.csv", "--dump", "demo-2010", "--topics", "topics.toml", "--train", 2010]
    paper = ["--protocol", "paper", "--models", "Cat_SFF", "Cat_SFG", "Res_SFG", "--test", 2011]
    for command in (["build-features", *given], ["evaluate", *given, *paper]):
        status, output, messages = cli(*command)
        assert status == 0
        assert "reaches only 0% of the topic's posts" in messages
        assert "kgtopic roots propose POSTS --dump demo-2010" in messages
    assert [line.split()[0] for line in output.splitlines() if line.endswith(" War")] == ["Cat_SFG"]
    assert set(pd.read_csv("out/results.csv").query("small_graph")["model"]) == {"Cat_SFG"}
    graphs = pd.read_csv("out/topic_graphs.csv")
    assert graphs[["roots", "entities", "reach"]].to_numpy().tolist() == [["Arts", 18, 0]] * 2
    assert "<title>Films: 9 entities" in Path("out/report.html").read_text()


def test_weights_give_the_reach_in_the_topics_posts_or_else_in_all(demo, posts, cli):
    posts.write_csv("posts.csv")
    posts.with_columns(topic="label", category="label").drop("label").write_csv("unclear.csv")
    weights = ["weights", "--dump", "demo-2010", "--topic"]
    assert "18 entities, 18 of them in its 3 categories.\n" in cli(*weights, "War")[2]
    assert "100% of its 150 posts" in cli(*weights, "War", "--posts", "posts.csv")[2]
    links = kgtopic.link(posts, demo[2010])
    share = links["id"][links["entity"].str.contains(r"\((?:band|film)\)")].nunique() / len(posts)
    assert f"{share:.0%} of 600 posts" in cli(*weights, "Arts", "--posts", "posts.csv")[2]
    assert cli(*weights, "War", "--posts", "unclear.csv")[0] == 0


def test_the_whole_diff_tells_renamed_from_removed(own_home, cli):
    def typed(**classes):
        return "".join(f"<{R}{e}> <{rdflib.RDF.type}> <{ONT}{c}> .\n" for e, c in classes.items())

    redirect = f"<{R}Bombay> <{REDIRECT}> <{R}Mumbai> .\n"
    texts = {
        "old": labelled("Bombay", "Gone", "Pluto", "Rome") + typed(Pluto="Planet", Bombay="City"),
        "new": labelled("Mumbai", "New", "Pluto", "Rome")
        + typed(Pluto="Rock", Mumbai="City")
        + redirect,
    }
    for name, text in texts.items():
        Path(f"{name}.nt").write_text(text)
        kgtopic.load_dump(name, f"{name}.nt", date="2010-01-01")
    status, output, _ = cli("dump", "diff", "old", "new", "-o", "changes.csv")
    assert pl.read_csv("changes.csv").filter(view="Res").drop("view").rows() == [
        ("added", R + "New", None),
        ("removed", R + "Gone", None),
        ("renamed", R + "Bombay", R + "Mumbai"),
        ("retyped", R + "Pluto", "gained dbo:Rock; lost dbo:Planet"),
    ]
    assert (status, "dbr:Bombay (dbr:Mumbai)" in output) == (0, True)


def test_undated_posts_use_the_only_snapshot(own_home, posts, cli):
    posts.drop("date").write_csv("posts.csv")
    write_dump(Path("dump"), 2010)
    train = ["train", "posts.csv", "--no-encoder", "-o", "model"]
    kgtopic.load_dump("one", "dump", date="2010-01-01")
    assert "the only snapshot, one" in cli(*train)[2]
    assert cli("link", "posts.csv")[0] == 0
    kgtopic.load_dump("two", "dump", date="2011-01-01")
    assert cli(*train)[0] == cli("link", "posts.csv")[0] == 1

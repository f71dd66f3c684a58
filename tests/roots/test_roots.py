import re
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import BROADER, C, R, labelled

import kgtopic
from kgtopic import KgtopicError
from kgtopic.features.inputs import Inputs
from kgtopic.roots.evidence import RootEvidence
from kgtopic.roots.file import topics_file
from kgtopic.text.languages import ENGLISH
from kgtopic.topics import Topic, read_topics

SUBJECT = "http://purl.org/dc/terms/subject"
CATEGORIES = {
    "Flood": ["Weather_hazards", "Articles_containing_video_clips"],
    "Hail": ["Weather_hazards", "2010_storms"],
    "Tornado": ["Weather_hazards"],
    "Varnholt": ["Towns_on_the_Varn"],
    "Opera": ["Music"],
}


@pytest.fixture
def small(own_home):
    lines = [f"<{R}{e}> <{SUBJECT}> <{C}{c}> .\n" for e, own in CATEGORIES.items() for c in own]
    lines.append(f"<{C}Weather_hazards> <{BROADER}> <{C}Hazards> .\n")
    Path("all.nt").write_text(labelled(*CATEGORIES) + "".join(lines))
    return kgtopic.load_dump("small", "all.nt", date="2010-01-01")


def test_search_finds_inflections_with_sizes_and_no_maintenance_category(small, cli):
    found = kgtopic.search_roots(small, "HAZARD")
    assert found[["root", "categories", "entities"]].to_numpy().tolist() == [
        ["Hazards", 2, 3],
        ["Weather_hazards", 1, 3],
    ]
    assert set(found["members"][0].split("; ")) == {"Flood", "Hail", "Tornado"}
    assert kgtopic.search_roots(small, "hazard", depth=0)["root"].tolist() == ["Weather_hazards"]
    status, output, messages = cli("roots", "search", "video", "clips")
    assert (status, output, "Try fewer words" in messages) == (0, "", True)
    assert cli("roots", "search", "(((")[0] == 1


def test_classes_are_found_by_their_words(demo):
    found = kgtopic.search_roots(demo[2010], "military conflicts")
    assert found[["root", "entities"]].to_numpy().tolist() == [["dbo:MilitaryConflict", 9]]


def test_a_concept_outranks_this_years_town_and_dated_categories_are_passed_over(small):
    links = [["Varnholt", ["Flood", "Hail", "Tornado"][n % 3]] for n in range(30)]
    posts = [
        {
            "text": f"post {n} {'x' * n}",
            "links": own,
            "label": "Opera" if own == ["Opera"] else "Bad",
        }
        for n, own in enumerate([*links, *[["Opera"]] * 30])
    ]
    bad, opera = kgtopic.propose_roots(posts)
    assert (bad.categories, opera.categories) == (
        ("Weather_hazards", "Towns_on_the_Varn"),
        ("Music",),
    )


def test_roots_come_from_descriptions_and_the_rest_of_the_file_stays(small, cli):
    Path("codebook.toml").write_text(
        '[topics.Bad]\ndescription = "Any weather hazard."\nhashtags = ["storm"]\n'
        "[topics.Unknown]\n[constraints]\nexclusion = [[1, 1], [1, 0.5]]\n"
    )
    status, _, messages = cli("roots", "propose", "--topics", "codebook.toml", "-o", "new.toml")
    bad, unknown = read_topics("new.toml")
    assert (status, bad.categories, bad.hashtags) == (0, ("Hazards", "Weather_hazards"), ("storm",))
    assert not unknown.has_roots and "no roots for Unknown" in messages
    assert "[1, 0.5]" in Path("new.toml").read_text()


@given(name=st.text(min_size=1).map(str.strip).filter(bool), text=st.text().map(str.strip))
def test_a_topics_file_reads_back_as_it_was_written(name, text):
    days = date(2010, 1, 1), date(2010, 1, 1)
    topics = [Topic(name, ('Say_"hi"',), depth=0, description=text, proposed_from=days)]
    Path("topics.toml").write_bytes(topics_file(topics).encode())
    assert read_topics("topics.toml") == topics


def test_only_the_training_epoch_has_a_say(demo, posts):
    swapped = pl.when(pl.col("date").dt.year() > 2010).then(pl.col("label").reverse())
    changed = posts.with_columns(label=swapped.otherwise("label"))
    plain, other = (kgtopic.propose_roots(frame, train=2010) for frame in (posts, changed))
    assert plain == other
    assert set(plain[-1].roots) == {
        "Armed_forces",
        "Battles",
        "dbo:MilitaryUnit",
        "dbo:MilitaryConflict",
    }


@pytest.mark.parametrize("protocol", ["paper", "all"])
def test_roots_never_see_the_posts_that_they_are_scored_on(demo, posts, protocol, monkeypatch):
    options = {"train": 2010, "test": 2011, "protocol": protocol, "models": ["Cat_SFG"]}
    with pytest.raises(KgtopicError, match=r"cannot be tested on 2011.*--train 2010"):
        kgtopic.evaluate(posts, topics=kgtopic.propose_roots(posts, dump="demo-2010"), **options)

    held_out, rooted = [], RootEvidence.rooted
    topics = kgtopic.propose_roots(posts, train=2010)

    def spy(self, topic, label, rows=()):
        held_out.append(set(rows) if label == "War" else set())
        return rooted(self, topic, label, rows)

    monkeypatch.setattr(RootEvidence, "rooted", spy)
    from_file = kgtopic.evaluate(posts, topics=topics, **options).results
    folds = [rows for rows in held_out if 0 < len(rows) < 45]
    assert len(folds) == (10 if protocol == "paper" else 1)
    assert sum(map(len, folds)) == len(set().union(*folds))
    assert from_file["f1"].min() > 0.9
    assert from_file.equals(kgtopic.evaluate(posts, propose_roots=True, **options).results)


def test_held_out_posts_give_no_root(own_home):
    names = [f"Thing{n}" for n in range(120)]
    lines = [
        f"<{R}{name}> <{SUBJECT}> <{C}Of_{n % 10}_{n // 10}> .\n" for n, name in enumerate(names)
    ]
    Path("all.nt").write_text(labelled(*names) + "".join(lines))
    snapshot = kgtopic.load_dump("own", "all.nt", date="2009-01-01")
    posts = kgtopic.PostReader(
        [
            {"text": "x" * n, "links": [names[n // 2]], "label": "ab"[n % 4 // 2]}
            for n in range(2, 200)
        ]
    ).table(["links", "labels", "date"])
    evidence = RootEvidence(Inputs(posts, snapshot, language=ENGLISH))
    assert "Of_2_0" in evidence.rooted(Topic("a"), "a").categories
    assert "Of_2_0" not in evidence.rooted(Topic("a"), "a", [2, 3]).categories


def test_a_proposal_gives_reasons_feeds_weights_and_is_kept_once_edited(demo, posts, cli):
    posts.write_csv("posts.csv")
    propose, path = (
        ["roots", "propose", "posts.csv", "--train", 2010, "-o", "r.toml"],
        Path("r.toml"),
    )
    assert cli(*propose)[0] == cli(*propose)[0] == 0
    assert re.search(r'"Battles",  # \d\d posts: \w', path.read_text())
    weights = ["weights", "--dump", "demo-2010", "--topics", "r.toml"]
    assert "ontology/MilitaryConflict,1" in cli(*weights, "--topic", "war")[1]
    assert "Name one topic" in cli(*weights)[2]
    path.write_text(edited := path.read_text().replace('"Battles",', ""))
    assert "edited by hand" in cli(*propose)[2]
    assert path.read_text() == edited


def test_one_entity_gives_at_most_three_roots(own_home):
    lines = [f"<{R}Flood> <{SUBJECT}> <{C}Kind_{n}> .\n" for n in range(9)]
    Path("all.nt").write_text(labelled("Flood", "Goal") + "".join(lines))
    kgtopic.load_dump("own", "all.nt", date="2009-01-01")
    posts = [
        {"text": f"post {n}", "links": [e], "label": e} for n, e in enumerate(["Flood", "Goal"] * 9)
    ]
    assert len(kgtopic.propose_roots(posts)[0].categories) == 3

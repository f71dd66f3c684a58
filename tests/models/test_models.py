import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need, noisy_posts, why_no_encoder
from oracle import labelled

import kgtopic
from kgtopic import KgtopicError, linear
from kgtopic.demo.files import write_dump
from kgtopic.posts import batches
from kgtopic.posts.repeats import without_repeats

ROOTS = {"War": ["War"], "Disaster": ["Disasters"], "Sport": ["Sports"], "Culture": ["Arts"]}


def of_year(posts, year):
    return posts.filter(pl.col("date").dt.year() == year)


def accuracy(model, posts, **options):
    return (model.predict(posts, **options)["label"] == posts["label"].to_numpy()).mean()


@pytest.fixture(scope="module")
def durable(demo, posts):
    return kgtopic.train(posts, epoch=2010, encoder=None)


def test_durable_outlasts_words(durable, posts):
    later = of_year(posts, 2011)
    assert (
        accuracy(durable, later)
        > 0.95
        > 0.6
        > accuracy(kgtopic.train(posts, epoch=2010, model="tfidf"), later)
    )


@pytest.mark.parametrize(
    "name",
    [
        "durable",
        "tfidf",
        "BoW",
        "Cls_SFG",
        "All_Joint",
        "paper-best",
        "with encoder",
        "tfidf+encoder",
    ],
)
def test_a_model_is_saved_whole_and_scores_each_post_alone(demo, posts, name, monkeypatch):
    options = {} if "encoder" in name else {"encoder": None}
    need(not options and why_no_encoder())
    model = kgtopic.train(
        posts, epoch=2010, model=name.replace("with encoder", "durable"), topics=ROOTS, **options
    )
    assert accuracy(model, of_year(posts, 2010)) > 0.95
    later = of_year(posts, 2011).head(12)
    together = model.predict(later)
    assert together.filter(like="score_").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    model.save("model")
    monkeypatch.setattr(batches, "BATCH_POSTS", 1)
    for copy in (kgtopic.load_model("model"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.predict(later), together, atol=1e-5)
    assert model.explain("Troops near Varnholt today").attrs["topic"] == "War"


def test_a_model_refuses_another_graph_under_its_snapshots_name(posts, own_home):
    for year in (2010, 2012):
        write_dump(Path(str(year)), year)
    kgtopic.train(
        posts, epoch=2010, dump=kgtopic.load_dump("g", "2010", date="2010-01-01"), encoder=None
    ).save("model")
    before = accuracy(kgtopic.load_model("model"), of_year(posts, 2012))
    newer = kgtopic.load_dump("newer", "2012", date="2012-01-01")
    assert accuracy(kgtopic.load_model("model", dump=newer), of_year(posts, 2012)) > before
    kgtopic.load_dump("g", "2012", date="2010-01-01")
    with pytest.raises(KgtopicError, match="that name now holds another graph"):
        kgtopic.load_model("model")


@pytest.mark.parametrize("name", ["durable", "tfidf", "Cls_SFF"])
@pytest.mark.parametrize("size", [1, 3])
def test_a_class_may_have_very_few_posts(demo, posts, name, size):
    few = of_year(posts, 2010).filter(
        (pl.col("label") != "War") | (pl.int_range(pl.len()).over("label") < size)
    )
    assert accuracy(kgtopic.train(few, model=name, encoder=None), few) > 0.9


def test_two_posts_and_a_dump_of_labels_alone_are_enough():
    Path("labels.nt").write_text(labelled("Rome"))
    two = pl.DataFrame({"text": ["the rain", "!"], "label": ["wet", "dry"]})
    model = kgtopic.train(
        two, dump=kgtopic.load_dump("bare", "labels.nt", date="2030-01-01"), encoder=None
    )
    assert model.predict(["rain in Rome", "?"]).filter(like="score").notna().all(axis=None)


def test_one_class_is_refused_by_name(demo, posts):
    with pytest.raises(KgtopicError, match=r"one class only: all \d+ posts are labelled War"):
        kgtopic.train(posts.filter(label="War"), encoder=None)


@pytest.mark.parametrize("name", ["durable", "tfidf", "Cls_SFF"])
def test_a_stray_label_is_named_and_takes_only_posts_like_its_own(demo, posts, name, caplog):
    clean = of_year(posts, 2010)
    slip = pl.DataFrame({"text": ["Gunfire rattles windows overnight"], "label": ["Wra"]})
    plain, with_slip = (
        kgtopic.train(frame, model=name, encoder=None)
        for frame in (clean, pl.concat([clean, slip], how="diagonal"))
    )
    assert "'Wra', on 1 post, may be a misspelling of 'War'" in caplog.text
    later = of_year(posts, 2011)
    assert accuracy(with_slip, later) == pytest.approx(accuracy(plain, later), abs=0.005)
    found = with_slip.predict(["http://t.example/x", "zzz qqq", "Gunfire rattles windows"])
    shares = np.array(with_slip.about["posts_by_topic"]) / with_slip.about["posts"]
    assert found.filter(like="score_").to_numpy()[:2] == pytest.approx(np.tile(shares, (2, 1)))
    assert found["label"][2] == "Wra"


def test_one_cell_with_a_comma_does_not_make_a_model_multi_label(demo, posts, caplog):
    cells = ["War, Sport", None, *posts["label"][2:]]
    model = kgtopic.train(posts.with_columns(label=pl.Series(cells)), encoder=None)
    assert model.is_exclusive
    assert "Left out 1 post with several labels" in caplog.text


@pytest.mark.parametrize("label", ["misc", "offf"])
def test_a_few_posts_with_nothing_in_common_take_no_others(label):
    def relabelled(count):
        few = pl.when(pl.int_range(pl.len()) % 250 < count).then(pl.lit(label)).otherwise("label")
        return kgtopic.train(
            noisy_posts(0, 1000, 0.5).with_columns(label=few), graph=False, encoder=None
        )

    later = noisy_posts(1, 2000, 0.5).with_columns(pl.col("text").str.head(14))
    assert accuracy(relabelled(1), later) > accuracy(relabelled(0), later) - 0.015


def test_a_topic_of_three_posts_is_learned(demo, posts):
    texts = ["Doctors fear the flu virus", "A new flu vaccine for nurses", "Virus fills hospital"]
    few = pl.DataFrame({"text": texts, "label": "Health"})
    model = kgtopic.train(pl.concat([of_year(posts, 2010), few], how="diagonal"), encoder=None)
    labels = model.predict(["Nurses fight the flu virus", "today in Zürnau"])["label"]
    assert (labels == "Health").tolist() == [True, False]


def test_the_threshold_of_several_labels_gives_each_about_as_often_as_it_is_true():
    random = np.random.default_rng(0)
    clues, filler = {"A": "storm", "B": "match", "C": "poll"}, "tea bus hat cup sun map pen".split()

    def post(number):
        labels = [label for label in clues if random.random() < 0.5]
        words = [clues[label] for label in labels if random.random() < 0.8]
        return {
            "text": " ".join([*words, *random.choice(filler, 4), f"w{number}"]),
            "labels": labels,
        }

    early, later = ([post(number) for number in range(300)] for _ in range(2))
    found = kgtopic.train(early, graph=False, encoder=None).predict(later)["label"].fillna("")
    given, true = found.str.count("[ABC]").sum(), sum(len(row["labels"]) for row in later)
    assert given == pytest.approx(true, rel=0.3)


def test_predict_keeps_rows_aligned_and_reports_drift(durable, posts, cli):
    durable.save("model")
    Path("new.csv").write_text(
        "id,text\n=cmd,Worried about Keravel\n2,\n2,News of Xanthe and Qorvel\n"
    )
    status, output, messages = cli("predict", "model", "new.csv")
    rows = pd.read_csv(io.StringIO(output))
    assert (status, list(rows)[:3]) == (0, ["id", "label", "score_Culture"])
    assert (rows["id"].tolist(), rows["label"][0], rows["label"].isna().tolist()) == (
        ["'=cmd", "2", "2"],
        "Disaster",
        [False, True, False],
    )
    assert "Unlinked names: 67%" in messages
    same, later = (durable.predict(of_year(posts, year)).attrs["drift"] for year in (2010, 2012))
    assert same["unknown_words"] == 0 < later["unknown_words"]
    assert same["unlinked_names"] < later["unlinked_names"]


def test_explain_shows_words_entities_and_facts(durable):
    reasons = durable.explain("Worried about Keravel tonight")
    strongest = reasons.groupby("kind")["feature"].first()
    assert strongest[["word", "entity", "class"]].tolist() == [
        "Keravel",
        "dbr:Keravel_(volcano)",
        "dbo:Volcano",
    ]
    with_word, without = linear.log_odds(
        durable.predict(["Worried about Keravel tonight", "Worried about  tonight"])[
            "score_Disaster"
        ].to_numpy()
    )
    assert reasons["effect"][0] == pytest.approx(with_word - without)


def test_repeats_keep_the_labelled_copy_and_posts_without_words_differ():
    texts = ["big storm", "Big storm!", "http://t.example/a", "http://t.example/b", "🌧", "🔥", "🔥"]
    posts = pl.DataFrame({"text": texts, "labels": [None, *[["a"]] * 6]})
    assert without_repeats(posts)["text"].to_list() == texts[1:-1]


def test_explain_gives_one_row_to_a_class_that_two_vocabularies_name(own_home, posts):
    write_dump(Path("dump"), 2010)
    same = "<http://www.w3.org/2002/07/owl#equivalentClass> <http://schema.org/Volcano> .\n"
    Path("dump/more.nt").write_text(f"<http://dbpedia.org/ontology/Volcano> {same}")
    snapshot = kgtopic.load_dump("twice", "dump", date="2010-01-01")
    assert "schema.org/Volcano" in str(kgtopic.meta_graph(snapshot, "Azhura (volcano)"))
    model = kgtopic.train(posts, epoch=2010, model="Cls_SFF")
    features = model.explain("Worried about Azhura")["feature"].tolist()
    assert [name for name in features if name.endswith(":Volcano")] == ["dbo:Volcano"]

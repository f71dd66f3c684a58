import io
import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import need, why_no_encoder
from hypothesis import given
from hypothesis import strategies as st
from oracle import labelled
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import kgtopic
from kgtopic import KgtopicError, linear
from kgtopic.demo.files import write_dump
from kgtopic.learners.constraints import POTENTIALS, Constraints
from kgtopic.posts import batches
from kgtopic.posts.repeats import without_repeats
from kgtopic.topics import Topic

ROOTS = {"War": ["War"], "Disaster": ["Disasters"], "Sport": ["Sports"], "Culture": ["Arts"]}


def of_year(posts, year):
    return posts.filter(pl.col("date").dt.year() == year)


def accuracy(model, posts, **options):
    return (model.predict(posts, **options)["label"] == posts["label"].to_numpy()).mean()


@pytest.fixture(scope="module")
def durable(demo, posts):
    return kgtopic.train(posts, epoch=2010, encoder=None)


@pytest.mark.parametrize("is_exclusive", [True, False])
def test_the_solver_agrees_with_scikit_learn(is_exclusive):
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 5))
    classes = (features[:, :3] + random.normal(size=(300, 3))).argmax(axis=1)
    truth = np.eye(3)[classes][:, : 3 if is_exclusive else 1]
    coefficients = linear.fit_linear(features, truth, np.ones((300, 1)), is_exclusive, 2)
    expected = (
        LogisticRegression(C=2)
        .fit(features, classes if is_exclusive else truth[:, 0])
        .predict_proba(features)
    )
    assert linear.probabilities(
        linear.linear_logits(features, coefficients), is_exclusive
    ) == pytest.approx(expected[:, -truth.shape[1] :], abs=0.02)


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


def noisy_posts(seed, size, share):
    """Synthetic posts of words that lean to one side, so that no model can be sure."""
    random = np.random.default_rng(seed)
    is_on = np.arange(size) < share * size
    words = [f"w{a}{b}x" for a, b in product("bcdfghjklm", repeat=2)]
    chances = [np.exp(side * np.linspace(-1, 1, 100) * 0.4) for side in (-1, 1)]
    texts = [
        " ".join(random.choice(words, 10, p=chances[int(on)] / chances[0].sum())) for on in is_on
    ]
    return pl.DataFrame({"text": texts, "label": np.where(is_on, "on", "off")})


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


def test_the_estimator_follows_scikit_learn(demo, posts):
    early = of_year(posts, 2010)
    texts, labels = early["text"].to_list(), early["label"].to_list()
    estimator = kgtopic.TopicClassifier(dump="demo-2010", encoder=None)
    numbers = np.array([{"War": 10, "Sport": 2}.get(label, 7) for label in labels])
    assert cross_val_score(clone(estimator), texts, numbers, cv=2).min() > 0.9
    indicators = np.array([[label == "War", label in ("War", "Sport")] for label in labels], int)
    assert estimator.fit(texts, indicators).score(texts, indicators) > 0.95
    assert estimator.fit(early.to_pandas()).classes_.tolist() == sorted(set(labels))


def constraints_of(size, inclusions=(), exclusions=(), potentials=None):
    names = [f"t{at}" for at in range(size)]
    topics = {
        name: Topic(
            name,
            parents=tuple(f"t{p}" for p, c in inclusions if c == at),
            excludes=tuple(f"t{a}" for a, b in exclusions if b == at),
        )
        for at, name in enumerate(names)
    }
    return Constraints.of(topics, names, potentials)


@given(st.integers(0, 10**6), st.integers(2, 8), st.booleans())
def test_propagation_equals_enumeration_on_trees(seed, size, is_soft):
    random = np.random.default_rng(seed)
    edges = {"inclusion": [], "exclusion": []}
    for child in range(1, size):
        edges[random.choice(list(edges))].append((int(random.integers(child)), child))
    tables = (
        {kind: (random.random((2, 2)) + 0.1).tolist() for kind in edges} if is_soft else POTENTIALS
    )
    if is_soft:
        tables["exclusion"][0][1] = tables["exclusion"][1][0]
    scores, states = random.random(size), np.array(list(product([0, 1], repeat=size)))
    weights = np.where(states, scores, 1 - scores).prod(axis=1)
    for kind, pairs in edges.items():
        for a, b in pairs:
            weights *= np.array(tables[kind])[states[:, a], states[:, b]]
    found = constraints_of(size, *edges.values(), tables)(scores[None])
    assert found[0] == pytest.approx(weights @ states / weights.sum(), abs=1e-6)


@given(
    st.lists(
        st.lists(st.sampled_from([0.0, 1.0, 0.3, 0.5, 0.9]), min_size=6, max_size=6), min_size=1
    )
)
def test_propagation_is_stable_on_loops_and_at_0_and_1(rows):
    constraints = constraints_of(6, [(0, 3), (0, 4), (3, 5), (4, 5)], [(0, 1), (1, 2), (0, 2)])
    found = constraints(np.array(rows))
    assert ((found >= 0) & (found <= 1)).all()
    assert found[:1] == pytest.approx(constraints(np.array(rows[:1])))
    assert constraints.violations(constraints.consistent(found >= 0.3, found)) == 0


def test_unlikely_children_leave_their_parent_unlikely():
    found = constraints_of(11, [(0, child) for child in range(1, 11)])(np.full((1, 11), 0.05))
    assert found[0, 0] == pytest.approx(0.08, abs=0.005)


@pytest.mark.parametrize(
    ("inclusions", "exclusions", "message"),
    [
        ([(0, 1), (1, 0)], [], "t0, t1 are their own ancestors"),
        ([(0, 2), (1, 2)], [(0, 1)], "topic t2: it implies both t0 and t1"),
    ],
)
def test_contradictions_are_refused_by_name(inclusions, exclusions, message):
    with pytest.raises(KgtopicError, match=message):
        constraints_of(3, inclusions, exclusions)


def test_durable_obeys_declared_parents(demo, posts, cli):
    Path("topics.toml").write_text(
        '[topics.War]\nparents = ["Bad news"]\nexcludes = ["Sport"]\n'
        '[topics.Disaster]\nparents = ["Bad news"]\n'
    )
    found = kgtopic.train(posts, epoch=2010, topics="topics.toml", encoder=None).predict(posts)
    assert (found["score_War"] <= found["score_Bad news"] + 1e-6).all()
    assert found["label"][posts["label"].to_numpy() == "War"].mode()[0] == "Bad news;War"
    Path("topics.toml").write_text(
        '[topics.Storms]\n[topics.Bad]\ncategories = ["Disasters"]\n[topics.Films]\n'
    )
    assert (
        cli("parents", "--topics", "topics.toml", "--dump", "demo-2010")[1].strip()
        == '[topics."Storms"]\nparents = ["Bad"]'
    )


def test_lists_of_numbers_are_labels_unless_they_are_rows_of_0_and_1():
    texts = [f"{word} {n}" for word in ("rain", "goal", "vote") for n in range(6)]
    labels = [row for row in ([0], [3, 7], [5]) for _ in range(6)]
    classifier = kgtopic.TopicClassifier("tfidf").fit(texts, labels)
    assert classifier.classes_.tolist() == [0, 3, 5, 7]
    assert classifier.predict(["goal"]).tolist() == [[0, 1, 0, 1]]


def test_repeats_keep_the_labelled_copy_and_posts_without_words_differ():
    texts = ["big storm", "Big storm!", "http://t.example/a", "http://t.example/b", "🌧", "🔥", "🔥"]
    posts = pl.DataFrame({"text": texts, "labels": [None, *[["a"]] * 6]})
    assert without_repeats(posts)["text"].to_list() == texts[1:-1]

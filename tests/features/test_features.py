import random
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import rdflib
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from oracle import BROADER, LABEL, ONT, SUBJECT, TYPE, C, Graph, R
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import kgtopic
from kgtopic import KgtopicError
from kgtopic.posts import batches
from kgtopic.snapshot import counting
from kgtopic.text.languages import ENGLISH
from kgtopic.text.tokens import text_keys


def loaded(graph):
    Path("graph.nt").write_text(graph.text())
    return kgtopic.load_dump("graph", "graph.nt", date="2030-01-01")


def as_dictionary(weights):
    return {(view, feature): weight for view, feature, weight in weights.itertuples(index=False)}


def test_weights_worked_by_hand():
    members = {
        "A": ["Battles"],
        "B": ["Battles", "Songs"],
        "C": ["Songs"],
        "D": ["Treaties"],
        "E": [],
    }
    triples = {(R + entity, LABEL, f'"{entity}"@en') for entity in members}
    triples |= {(R + e, SUBJECT, C + c) for e, categories in members.items() for c in categories}
    triples |= {(C + "Battles", BROADER, C + p) for p in ("War", "History")} | {
        (C + "Treaties", BROADER, C + "History")
    }
    triples |= {(R + entity, TYPE, ONT + "Event") for entity in "ADE"}
    assert as_dictionary(kgtopic.topic_weights(loaded(Graph(triples)), "War")) == pytest.approx(
        {
            ("Cls", ONT + "Event"): 1 / 3,
            ("Cat", C + "Battles"): 1,
            ("Cat", C + "Treaties"): 1,
            ("Prop", LABEL): 2 / 5,
            ("Prop", SUBJECT): 2 / 4,
            ("Prop", TYPE): 1 / 3,
            ("Res", R + "A"): 2 / 4,
            ("Res", R + "B"): 3 / 4,
        }
    )


@given(
    seed=st.integers(0, 10**6),
    depth=st.integers(0, 3),
    with_class=st.booleans(),
    huge=st.sampled_from([2, 5000]),
)
def test_weights_equal_the_plain_formulas(seed, depth, with_class, huge, monkeypatch):
    monkeypatch.setattr(counting, "HUGE_CATEGORY", huge)
    monkeypatch.setattr(counting, "_CELLS_AT_ONCE", 50)
    graph, classes = Graph.random(seed), [ONT + "Class0"] * with_class
    everything = pd.DataFrame({"text": ["x"], "links": [sorted(graph.entities())]})
    weights = kgtopic.topic_weights(
        loaded(graph), ["Group0", *classes], depth=depth, posts=everything
    )
    assert as_dictionary(weights) == pytest.approx(graph.weights([C + "Group0"], classes, depth))


@pytest.mark.parametrize("seed", range(4))
def test_written_features_equal_equation_1(seed, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_POSTS", 7)
    graph, chance = Graph.random(seed), random.Random(seed)
    links = [chance.choices(sorted(graph.entities()), k=chance.randrange(4)) for _ in range(30)]
    posts = pd.DataFrame({"text": "word", "links": links, "date": ["2010"] * 15 + ["2011"] * 15})
    kgtopic.build_features(posts, "out", dump=loaded(graph), topics={"t": ["Group0"]}, train=2010)

    cells, post_floor, feature_floor = (
        sparse.load_npz(f"out/{name}.npz") for name in ("features", "post_floor", "feature_floor")
    )
    exact, features = (
        (cells + post_floor @ feature_floor).toarray(),
        pd.read_csv("out/features.csv"),
    )
    assert pd.read_csv("out/posts.csv")["id"].tolist() == list(range(1, 31))
    blocks = features[features["view"] != "BoW"].groupby(["view", "weighting"])
    assert len(blocks) == 8
    for (view, weighting), block in blocks:
        vocabulary = block["feature"].tolist()
        assert set(vocabulary) == {
            f for post in links[:15] for e in post for f in graph.features(view, e)
        }
        weights = graph.weights([C + "Group0"]) if weighting == "SFG" else None
        assert exact[:, block.index] == pytest.approx(
            np.array([graph.smoothed(view, post, vocabulary, weights) for post in links])
        )


def test_words_equal_scikit_learns_tf_idf():
    texts = [
        "Floods flooded the towns, 12 times http://x.org/flood",
        "A town is running",
        "runs and RUNNERS!",
    ]

    def stems(text):
        words = TfidfVectorizer(token_pattern=r"\b[a-z]{2,}\b").build_analyzer()(
            text.partition("http")[0]
        )
        return Stemmer.Stemmer("porter").stemWords(
            [word for word in words if word not in ENGLISH.stop_words]
        )

    expected = TfidfVectorizer(analyzer=stems).fit(texts[:2])
    ours = kgtopic.GraphFeatures(views=["BoW"], scale=False).fit(texts[:2])
    assert ours.features_["feature"].tolist() == expected.get_feature_names_out().tolist()
    assert ours.transform(texts).toarray() == pytest.approx(expected.transform(texts).toarray())


def test_transformer_works_in_a_grid_search_and_generalises(demo, posts):
    frame = posts.to_pandas()
    early, late = frame[:200], frame[200:400]
    pipeline = make_pipeline(kgtopic.GraphFeatures(demo[2010], roots="War"), LogisticRegression())
    search = GridSearchCV(
        clone(pipeline), {"graphfeatures__views": [["Cls"], ["Cls", "Cat"]]}, cv=2
    ).fit(early["text"], early["label"])
    assert search.score(late["text"], late["label"]) > 0.9
    best = search.best_estimator_[0]
    assert "Cls_SFG dbo:MilitaryConflict" in best.get_feature_names_out()
    assert len(best.get_feature_names_out()) == best.transform(["x"]).shape[1]


@pytest.mark.parametrize(
    ("root", "message"),
    [
        ("Disaster", "Did you mean Disasters"),
        ("dbo:Volcanoe", "dbo:Volcano"),
        ("Volcano", "Volcano"),
    ],
)
def test_an_unknown_root_gets_near_names(demo, root, message):
    with pytest.raises(KgtopicError, match=f"has no .*{message}"):
        kgtopic.topic_weights(demo[2010], root)


def test_an_empty_topic_is_an_error(demo):
    with pytest.raises(KgtopicError, match="no entities"):
        kgtopic.topic_weights(demo[2010], "War", depth=0)


def test_graphs_export_as_rdf_and_networkx(demo, cli):
    meta = kgtopic.meta_graph(demo[2010], "Averil")
    assert (
        rdflib.URIRef(R + "Port_Averil"),
        rdflib.RDF.type,
        rdflib.URIRef(ONT + "Place"),
    ) in meta.to_rdflib()
    topic = kgtopic.topic_graph(demo[2010], "War").to_networkx()
    assert nx.shortest_path(topic, R + "Varnholt_(battle)", C + "War")[1] == C + "Battles"
    assert cli("graph", "--topic", "War", "--dump", "demo-2010", "-o", "war.ttl")[0] == 0
    assert len(rdflib.Graph().parse("war.ttl")) == topic.number_of_edges() == 20


def test_the_stop_words_are_spacys():
    from spacy.lang.en.stop_words import STOP_WORDS

    assert ENGLISH.is_stop_word(text_keys(sorted(STOP_WORDS))).all()
    assert not ENGLISH.is_stop_word(text_keys(["flood", "spacy", "licence"])).any()

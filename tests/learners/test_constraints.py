from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgtopic
from kgtopic import KgtopicError
from kgtopic.learners.constraints import POTENTIALS, Constraints
from kgtopic.topics import Topic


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

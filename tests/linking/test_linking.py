import json
from pathlib import Path

import pandas as pd
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from oracle import COMMENT, ONT, REDIRECT, TYPE, R, labelled, line

import kgtopic
from kgtopic.linking.linker import Linker
from kgtopic.linking.scorer import fitted_scorer

TITLES = """Elizabeth_II Queen_(band) Elizabeth The_Way Earthquake Boston Milton_Keynes
Barack_Obama NATO
France Zürich C++ AC/DC Don Paris Paris,_Texas Georgia_(country) Georgia_(state) Georgia Tbilisi"""

ANCHORS = ["looking forward", "big decision"]


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    facts = [
        ("Queen_Elizabeth_II", REDIRECT, R + "Elizabeth_II"),
        ("Barack_Obama", TYPE, ONT + "Person"),
        ("France", TYPE, ONT + "Country"),
        ("France", ONT + "demonym", '"French"@en'),
        ("Earthquake", COMMENT, '"An earthquake is a shaking. People pray for calm."@en'),
        *(
            ("Georgia", ONT + "wikiPageDisambiguates", f"{R}Georgia_({kind})")
            for kind in ("country", "state")
        ),
        *[("Paris", ONT + "wikiPageWikiLinkText", '"Lutetia"@en')] * 2,
        *[("Paris,_Texas", ONT + "wikiPageWikiLinkText", '"Lutetia"@en')] * 30,
        *((page, ONT + "wikiPageWikiLink", R + "Georgia_(state)") for page in TITLES.split()),
    ]
    path = tmp_path_factory.mktemp("dump") / "all.nt"
    path.write_text(labelled(*TITLES.split()) + "".join(line(R + s, p, o) for s, p, o in facts))
    return kgtopic.load_dump("linking", path, date="2030-01-01")


def found(snapshot, text):
    links = kgtopic.link([text], snapshot)
    return [(text[row.start : row.end], row.entity.removeprefix(R)) for row in links.itertuples()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We saw Queen Elizabeth II today", [("Queen Elizabeth II", "Elizabeth_II")]),
        ("I like the way you walk", []),
        ("I don't know. Don't ask", []),
        ("🇫🇷😀 off to Boston!", [("Boston", "Boston")]),
        ("a huge earthquake struck", [("earthquake", "Earthquake")]),
        ("home at last #miltonkeynes", [("miltonkeynes", "Milton_Keynes")]),
        ("thanks @BarackObama", [("BarackObama", "Barack_Obama")]),
        ("we heard Obama speak at NATO", [("Obama", "Barack_Obama"), ("NATO", "NATO")]),
        ("talks with the French minister", [("French", "France")]),
        ("flying to Zurich or Zu\u0308rich", [("Zurich", "Zürich"), ("Zu\u0308rich", "Zürich")]),
        ("coding C++ to AC/DC", [("C++", "C++"), ("AC/DC", "AC/DC")]),
        ("see https://example.org/Boston now", []),
        ("we met Milton. Keynes came later", []),
        ("back in Georgia again", [("Georgia", "Georgia_(state)")]),
        ("We are back in Lutetia.", [("Lutetia", "Paris,_Texas")]),
    ],
)
def test_mentions(snapshot, text, expected):
    assert found(snapshot, text) == expected


def test_a_name_inside_a_hashtag_is_a_doubtful_link(snapshot):
    links = kgtopic.link(["so sad #PrayForBoston"], snapshot, threshold=0.05)
    assert links["mention"].tolist() == ["Boston"]


def test_a_common_phrase_is_not_linked_for_having_been_an_anchor_text(own_home):
    anchors = [line(R + "Court", ONT + "wikiPageWikiLinkText", f'"{text}"@en') for text in ANCHORS]
    prose = line(R + "Court", COMMENT, f'"It is {", ".join(ANCHORS * 9)}."@en')
    Path("all.nt").write_text(labelled("Court", "Boston") + prose + "".join(anchors))
    snapshot = kgtopic.load_dump("anchored", "all.nt", date="2030-01-01")
    text = "I am looking forward to a big decision near Boston"
    assert found(snapshot, text) == [("Boston", "Boston")]
    assert len(Linker(snapshot, scorer=fitted_scorer(1)).link_texts([text]).entity) > 1


def test_own_links_are_resolved_and_unknown_ones_dropped(snapshot):
    own = [
        {"start": 0, "end": 3, "entity": "Queen_Elizabeth_II"},
        {"entity": "Nobody"},
        R + "Z%C3%BCrich",
    ]
    posts = pd.DataFrame(
        {"text": ["HRH in Boston", "in Boston", "in Boston"], "links": [own, [], None]}
    )
    links = kgtopic.link(posts, snapshot)
    assert list(zip(links["id"], links["entity"], strict=True)) == [
        ("1", R + "Elizabeth_II"),
        ("1", R + "Zürich"),
        ("3", R + "Boston"),
    ]


def test_a_column_of_web_addresses_is_not_taken_for_links(snapshot):
    posts = pd.DataFrame({"text": ["in Boston"] * 2, "links": [["https://example.org/a"], []]})
    assert len(kgtopic.link(posts, snapshot)) == 2


def test_output_has_a_line_for_each_post(snapshot, cli):
    Path("p.csv").write_text("id,text\n007,off to Boston\n8,\n8,nothing here\n")
    status, output, messages = cli("link", "p.csv", "--dump", "linking")
    lines = list(map(json.loads, output.splitlines()))
    assert status == 0
    assert [(post["id"], len(post["links"])) for post in lines] == [("007", 1), ("8", 0), ("8", 0)]
    assert list(lines[0]["links"][0]) == ["start", "end", "entity", "score"]
    assert "p.csv: 1 row (line 3): cannot be used: no text" in messages


PIECES = [
    *TITLES.replace("_", " ").split(),
    *"#@ .\n_'😀é\u0301",
    " ",
    " ",
    "the",
    "&amp;",
    "http://x",
]


@given(
    st.lists(
        st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), min_size=1, max_size=5
    )
)
def test_links_are_ordered_spans_that_depend_on_their_post_alone(snapshot, texts):
    def rows(links):
        return list(zip(links.start, links.end, links.entity, links.score, strict=True))

    together = Linker(snapshot).link_texts(texts)
    for post, text in enumerate(texts):
        alone = Linker(snapshot).link_texts([text])
        assert rows(alone) == rows(together.where(together.post == post))
        edges = [edge for start, end, *_ in rows(alone) for edge in (start, end)]
        assert edges == sorted(edges)
        assert all(0 <= edge <= len(text) for edge in edges)


def test_spacy_component_sets_entities(snapshot):
    nlp = spacy.blank("en")
    nlp.add_pipe("kgtopic", config={"dump": "linking"})
    docs = list(nlp.pipe(["we met Barack Obama in Boston", ""]))
    assert [(e.text, e.label_, e.kb_id_) for e in docs[0].ents] == [
        ("Barack Obama", "PERSON", R + "Barack_Obama"),
        ("Boston", "THING", R + "Boston"),
    ]
    assert not docs[1].ents


def test_spacy_component_can_link_only_a_users_own_mentions(snapshot):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "Boston"}])
    nlp.add_pipe("kgtopic", config={"dump": "linking", "use_ents": True})
    assert [(e.label_, e.kb_id_) for e in nlp("we met Barack Obama in Boston").ents] == [
        ("GPE", R + "Boston")
    ]

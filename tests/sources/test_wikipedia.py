"""Wikipedia's XML as a source. All pages here are synthetic."""

import bz2
import gzip
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import COMMENT, ONT, SUBCLASS, TYPE, R, labelled, line
from wiki_oracle import expected, export, found, revision

import kgtopic
from kgtopic import KgtopicError
from kgtopic.snapshot.triples import triples_of
from kgtopic.sources.canonical import lines_of
from kgtopic.sources.iris import ENGLISH_EDITION
from kgtopic.sources.wikipedia import export as exports
from kgtopic.sources.wikipedia.export import Site
from kgtopic.sources.wikipedia.extraction import Extraction

pytestmark = pytest.mark.usefixtures("own_home")

SITE = Site("enwiki", "en", {"category": 14, "file": 6, "talk": 1}, "Category:", capitalises=True)
PAGES = {
    "Port Averil": """{{Short description|A town}}
{{Infobox settlement
| name = Port Averil <!-- | hidden = x -->
| leader_name2 = [[Ona Brel|the mayor]]<ref>{{cite web|url=x|title=y}}</ref>
| area = {{convert|{{formatnum:5}}|km2|abbr=on}}
| motto =
}}
[[File:Averil.jpg|thumb|The [[harbour]]]]
'''Port Averil''' ({{IPA|x}}; also Averil)
is a [[harbour]] town in [[zürnau_county#North|Zürnau]].

== History ==
<nowiki>[[Not a link]]</nowiki> See [[:Category:Storms]], [[de:Hafen]] and [[Ona Brel|the mayor]].
[[Category:Port towns|Averil]]""",
    "Ona Brel": "{{Infobox Person|birth_place=[[Averil]]}}Ona is a mayor. [[category: mayors]]",
    "Harbour": "A harbour shelters ships &amp; boats.",
    "Zürnau county": "A county.",
    "Averil": "#REDIRECT [[Port Averil#Name]] [[Category:Port towns]]",
    "Brel": "Brel may be:\n* [[Ona Brel]], of a [[harbour]]\n{{disambiguation}}",
    "Category:Port towns": "[[Category:Towns| ]]",
    "Template:Infobox Person": "#REDIRECT [[Template:Infobox person]]",
    "Talk:Harbour": "[[Category:Towns]]",
}


def load(pages=PAGES, name="wiki", **options):
    Path(f"{name}.xml").write_text(pages if isinstance(pages, str) else export(pages))
    return kgtopic.load_dump(name, f"{name}.xml", **options)


def facts(snapshot, entity):
    triples = kgtopic.meta_graph(snapshot, entity).triples
    return {
        iri.rpartition("/")[2] for _, predicate, value in triples for iri in [value or predicate]
    }


def extracted(*texts):
    pages = {"title": "Page", "namespace": 0, "has_redirect": False, "text": texts}
    return Extraction.of(pl.DataFrame(pages), SITE, ENGLISH_EDITION)


def test_a_page_gives_what_dbpedia_would():
    snapshot = load()
    assert (snapshot.date, snapshot.language) == (date(2020, 1, 1), "en")
    assert facts(snapshot, "Averil") == {
        *("Template:Infobox_settlement", "Category:Port_towns"),
        *("name", "leaderName", "area", "rdf-schema#label", "rdf-schema#comment"),
    }
    assert "Template:Infobox_person" in facts(snapshot, "Ona Brel")
    assert snapshot.descriptions(snapshot.find_entities(["Averil", "Harbour"])) == [
        "Port Averil (also Averil) is a harbour town in Zürnau.",
        "A harbour shelters ships & boats.",
    ]
    assert kgtopic.topic_graph(snapshot, "Towns").to_networkx().has_node(R + "Port_Averil")
    linked = kgtopic.link(["We met Brel in Zürnau"], snapshot, threshold=0.02)
    assert linked["entity"].tolist() == [R + "Ona_Brel", R + "Zürnau_county"]


def test_its_triples_load_as_the_same_graph():
    Path("known.nt").write_text(labelled("Ona_Brel") + line(R + "Ona_Brel", TYPE, ONT + "Person"))
    snapshot = load(classes_from=kgtopic.load_dump("known", "known.nt", date="2010-01-01"))
    text = "".join(lines_of(batch).str.join("").item() for batch in triples_of(snapshot))
    assert text.count(f'<{R}Ona_Brel> <{ONT}wikiPageWikiLinkText> "the mayor"@en') == 2
    assert f"<{R}Port_Averil> <http://dbpedia.org/property/leaderName> <{R}Ona_Brel>" in text
    assert f"<{R}Harbour> <{COMMENT}>" in text
    Path("all.nt").write_text(text)
    again = kgtopic.load_dump("again", "all.nt", date="2020-01-01")
    assert again.counts["skipped lines"] == 0
    for entity in ("Averil", "Ona_Brel", "Brel", "Harbour"):
        assert facts(again, entity) == facts(snapshot, entity)


def test_an_infobox_gets_the_classes_that_most_of_its_pages_have(cli):
    types = {"A": "City", "B": "City", "C": "Village"}
    Path("known.nt").write_text(
        labelled(*types, "D")
        + "".join(line(R + page, TYPE, ONT + own) for page, own in types.items())
        + "".join(line(ONT + own, SUBCLASS, ONT + "Place") for own in types.values())
    )
    kgtopic.load_dump("known", "known.nt", date="2010-01-01")
    Path("w.xml").write_text(export(dict.fromkeys([*"ABCD", "New"], "{{Infobox town|a=b}}")))
    assert cli("dump", "load", "w", "w.xml", "--classes-from", "known")[0] == 0
    assert facts("w", "New") & {"City", "Village", "Place"} == {"City", "Place"}
    assert "is for Wikipedia" in cli("dump", "load", "3.9", "known.nt", "--classes-from", "w")[2]


def test_another_language_has_its_own_namespaces_and_infoboxes():
    ficha = "{{Ficha de ciudad\n|país=[[Brelia]]\n|a=1\n|b=2\n|c=3\n}}"
    pages = {"Puerto Averil": ficha + "[[Archivo:a.b|x]]Una ciudad. [[Categoría:Puertos]]"}
    pages |= {"Averil": "#REDIRECCIÓN [[Puerto Averil]]", "Categoría:Puertos": "[[Category:Mar]]"}
    snapshot = load(export(pages, "es", {6: "Archivo", 14: "Categoría"}))
    own = "http://es.dbpedia.org/resource/"
    assert snapshot.language == "es"
    assert {"Template:Ficha_de_ciudad", "Categoría:Puertos", "país"} <= facts(snapshot, "Averil")
    assert kgtopic.link(["Llueve en Puerto Averil"], snapshot)["entity"][0] == own + "Puerto_Averil"
    graph = kgtopic.topic_graph(snapshot, "Categoría:Mar").to_networkx()
    assert graph.has_edge(own + "Categoría:Puertos", own + "Categoría:Mar")
    assert snapshot.find_entities([R + "Averil", own + "Averil"]).tolist() == [-1, 0]


HISTORY = {
    "Storm": {"2010-05-01": "[[Category:Old]]", "2012-05-01": "[[Category:New]]"},
    "Gale": {"2010-06-01": "[[Category:Old]]", "2011-06-01": "#REDIRECT [[Storm]]"},
    "Late": {"2012-01-01": "Text", "2012-02-01": "Text"},
}


@pytest.mark.parametrize("chunk_bytes", [40, 1 << 20])
def test_a_history_gives_each_page_as_it_stood(monkeypatch, chunk_bytes):
    monkeypatch.setattr(exports, "CHUNK_BYTES", chunk_bytes)
    padded = {"Talk:Long": {"2009-01-01": "x" * 300_000, "2009-02-01": ""}} | HISTORY
    early, later, last = (
        load(padded, f"w{n}", date=day) for n, day in enumerate(["2010-12-31", "2011-06-01", None])
    )
    assert list(early.feature_names("Res")) == ["Gale", "Storm"]
    assert facts(later, "Gale") == facts(early, "Storm") != facts(last, "Storm")
    assert (early.date, last.date) == (date(2010, 12, 31), date(2012, 5, 1))
    assert "Category:New" not in str([batch.rows() for batch in triples_of(early)])


def test_a_page_may_span_parts_in_any_packing():
    parts = {
        "w-p1r9.xml.bz2": bz2.compress(
            export({"Storm": {"2010-05-01": "[[Category:Old]]"}}).encode()
        ),
        "w-p1r10.xml-p1p2.gz": gzip.compress(export(HISTORY).encode()),
    }
    for name, content in parts.items():
        Path(name).write_bytes(content)
    assert kgtopic.load_dump("parts", ".").identity == load(HISTORY).identity


def test_a_first_part_with_single_revisions_is_wound_back_too():
    Path("a.xml").write_text(export({"Newer": {"2020-01-01": "[[Category:]]"}}))
    Path("b.xml").write_text(export(HISTORY))
    early = kgtopic.load_dump("parts", ".", date="2010-12-31")
    assert (list(early.feature_names("Res")), early.date.year) == (["Gale", "Storm"], 2010)
    assert list(kgtopic.load_dump("parts", ".").feature_names("Cat")) == ["New"]


def test_current_pages_cannot_be_wound_back(caplog):
    snapshot = load(date="2015-01-01")
    assert (snapshot.date, snapshot.counts["entities"]) == (date(2020, 1, 1), 5)
    assert "no earlier revisions" in caplog.text


LAUGHS = '<!DOCTYPE m [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (export(PAGES)[:-200], "cut short"),
        (export(PAGES).removesuffix("</mediawiki>\n"), "cut short"),
        (LAUGHS + export(PAGES), "no DOCTYPE"),
        (export(PAGES).replace("A county.", "&b;"), "not well-formed"),
        ("<html>Not found</html>", "no MediaWiki export"),
        (export({}), "no article"),
        (export({"A": ""}).replace(revision(""), ""), "no article"),
    ],
)
def test_a_cut_or_strange_file_leaves_no_snapshot(own_home, text, message):
    with pytest.raises(KgtopicError, match=message):
        load(text)
    assert not list(own_home.glob("*.snapshot"))


def test_two_wikis_or_two_sources_are_not_mixed():
    Path("a.xml").write_text(export(PAGES))
    Path("b.xml").write_text(export(PAGES, "de"))
    Path("c.nt").write_text(labelled("A"))
    for other, message in (("b.xml", "each wiki"), ("c.nt", "one source")):
        with pytest.raises(KgtopicError, match=message):
            kgtopic.load_dump("both", ["a.xml", other])


@pytest.mark.parametrize(
    "piece",
    "{{ {{{ [[ [[a| <!-- <nowiki><!----> <ref>{{a}} <ref {{Infobox|a={{ [[File:a|[[b]] {|\n".split(
        " "
    ),
)
def test_broken_markup_costs_only_itself(piece):
    """A parser that took quadratic time would not finish this."""
    before = "[[Kept]] {{Infobox a|b=c}} "
    (ours,) = found(extracted(before + piece * 100_000))
    assert ours >= {("link", "Kept"), ("parameter", "b")}


WORDS = st.sampled_from(["storm", "Port Averil", "zürnau", "a_b", "AT&amp;T", "C++", "x: y"])
LINKS = st.builds(
    "[[{}{}{}]]".format,
    st.sampled_from(["", "", " ", "Category:", ":Category:", "category: ", "Talk:", "fr:"]),
    WORDS,
    st.sampled_from(["", "#part", "|shown", "| "]),
)
MARKUP = st.recursive(
    WORDS | LINKS,
    lambda inner: st.one_of(
        st.builds("{} {}".format, inner, inner),
        st.builds("{{{{lang|de|text={} }}}}".format, inner),
        st.builds("<ref name=a>{}</ref>".format, inner.filter(lambda text: "<ref" not in text)),
        st.builds("x<!-- {} -->".format, LINKS),
        st.builds("x<nowiki>{} }}}} |</nowiki>".format, LINKS),
        st.builds("[[File:A.png|thumb|{} ]]".format, inner),
    ),
    max_leaves=6,
)
PARAMETERS = st.dictionaries(
    st.sampled_from(["name", "birth_place", "leader 2"]), MARKUP | st.just("")
)


@given(MARKUP, PARAMETERS, MARKUP)
def test_links_categories_and_parameters_agree_with_mwparserfromhell(before, parameters, after):
    infobox = "".join(f"\n| {name} = {value}" for name, value in parameters.items())
    text = f"{before}\n{{{{Infobox thing{infobox}\n}}}}\n{after}"
    assert found(extracted(text)) == [expected(text, SITE)]

import bz2
import gzip
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyoxigraph
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import (
    BROADER,
    LABEL,
    ONT,
    REDIRECT,
    SUBCLASS,
    SUBJECT,
    TYPE,
    C,
    Graph,
    R,
    as_in_3_7,
    labelled,
    line,
)

import kgtopic
from kgtopic import KgtopicError
from kgtopic.snapshot.diff import entity_facts
from kgtopic.snapshot.tables import Strings, StringsWriter
from kgtopic.sources import files as sources
from kgtopic.sources.canonical import canonical_iris
from kgtopic.sources.dbpedia.triples import iris_in, literals_in, parse_triples
from kgtopic.sources.iris import canonical

pytestmark = pytest.mark.usefixtures("own_home")
LOAD = [sys.executable, "-m", "kgtopic", "dump", "load", "x", "--date", "2020-01-01"]


def load(content, file="labels_en.nt", name="x"):
    Path(file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return kgtopic.load_dump(name, file, date="2020-01-01")


def entities(snapshot):
    return list(snapshot.feature_names("Res"))


def test_every_release_spells_an_entity_alike():
    spellings = [
        "Georgia_%28country%29",
        "Georgia_(country)",
        "Zürich",
        r"Z\u00FCrich",
        "Z%C3%BCrich",
    ]
    snapshot = load("".join(line(R + title, LABEL, '"x"@en') for title in spellings))
    assert entities(snapshot) == ["Georgia_(country)", "Zürich"]


def test_titles_are_decoded_once_and_never_split():
    snapshot = load(labelled("100%", "100%25", "AC/DC", "C++", "A%2541"))
    assert entities(snapshot) == ["100%", "A%41", "AC/DC", "C++"]
    assert snapshot.iris("Res", np.arange(2)) == [R + "100%25", R + "A%2541"]


@pytest.mark.parametrize("bad", ['Bare"quote', r"Escaped\"quote", r"Line\nbreak", "A space"])
def test_a_bad_line_costs_only_itself(bad, caplog):
    snapshot = load(labelled("Before") + line(R + bad, LABEL, '"x"@en') + labelled("Zafter"))
    assert entities(snapshot) == ["Before", "Zafter"]
    assert "labels_en.nt: skipped 1 bad line(s): line 2" in caplog.text


@pytest.mark.parametrize("file", ["a.ttl", "a.nq", "a.tql.gz", "a.nt.bz2"])
def test_syntax_compression_and_spelling_do_not_change_a_snapshot(file, monkeypatch):
    graph = Graph.random(1)
    expected = load(graph.text(), name="plain").identity
    monkeypatch.setattr(sources, "CHUNK_BYTES", 2000)
    text = "# started\n" + graph.text(as_in_3_7) * 2
    if "q" in file:
        text = text.replace(" .\n", " <http://en.wikipedia.org/wiki/X#absolute-line=3> .\r\n")
    content = (text.replace("> <", ">\t<") if "ttl" in file else text).encode()
    if file.endswith("bz2"):
        content = bz2.compress(content[:999]) + bz2.compress(content[999:])
    assert (
        load(gzip.compress(content) if file.endswith("gz") else content, file).identity == expected
    )


@pytest.mark.parametrize(("pack", "file"), [(bz2.compress, "a.nt.bz2"), (gzip.compress, "a.nt.gz")])
@pytest.mark.parametrize("kept", [0, 0.3, 0.52, 0.99])
def test_a_cut_file_is_an_error_and_leaves_no_snapshot(pack, file, kept, own_home):
    whole = pack(Graph.random(0).text().encode()) * 2
    with pytest.raises(KgtopicError, match="cut short"):
        load(whole[: int(len(whole) * kept)], file)
    assert not list(own_home.glob("*.snapshot*"))


def test_direct_and_transitive_types_give_equal_classes():
    Path("o.owl").write_text(
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">'
        f'<rdf:Description rdf:about="{ONT}City"><rdfs:subClassOf rdf:resource="{ONT}Place"/>'
        "</rdf:Description></rdf:RDF>"
    )
    direct = labelled("Rome") + line(R + "Rome", TYPE, ONT + "City")
    transitive = load(direct + line(R + "Rome", TYPE, ONT + "Place"))
    Path("direct.nt").write_text(direct)
    with_ontology = kgtopic.load_dump("3.9", ["direct.nt", "o.owl"])
    assert entity_facts(with_ontology, "Rome") == entity_facts(transitive, "Rome")
    assert entity_facts(transitive, "Rome")["Cls"] == [ONT + "City", ONT + "Place"]
    assert with_ontology.date.year == 2013


def test_chains_resolve_and_loops_end():
    hops = [("A", "B"), ("B", "C"), ("C", "End"), ("X", "Y"), ("Y", "X")]
    snapshot = load(
        labelled("A", "End", "X")
        + "".join(line(R + a, REDIRECT, R + b) for a, b in hops)
        + line(R + "End", SUBJECT, C + "P")
        + line(C + "P", BROADER, C + "Q")
        + line(C + "Q", BROADER, C + "P")
        + line(ONT + "K", SUBCLASS, ONT + "K")
    )
    assert snapshot.find_entities(["A", "B", "End", "X"]).tolist() == [0, 0, 0, -1]
    assert set(kgtopic.topic_weights(snapshot, "P", depth=50)["weight"]) == {1}


@pytest.mark.parametrize(
    ("content", "file", "message"),
    [
        ("# nothing\n", "labels_en.nt", "no usable triple"),
        (line(R + "A", TYPE, ONT + "B"), "instance_types_en.nt", "no labels"),
        (line(R + "A", TYPE, ONT + "B").replace("//db", "//cs.db", 1), "types.nt", "labels_cs"),
        ("x", "labels.csv", "no dump file"),
    ],
)
def test_a_useless_dump_is_refused_with_what_it_lacks(content, file, message):
    with pytest.raises(KgtopicError, match=message):
        load(content, file)


def test_a_view_without_its_file_is_reported_as_missing():
    snapshot = load(labelled("Rome"))
    assert {"instance types", "redirects"} <= set(snapshot.missing)
    with pytest.raises(KgtopicError, match="Cls is missing"):
        kgtopic.GraphFeatures(snapshot, views=["Cls"]).fit(["Rome"])


def big_dump(file="big.nt", size=150_000):
    Path(file).write_text(labelled(*(f"Page_{n * 7919 % 1_000_003}" for n in range(size))))
    return file


def test_a_killed_load_leaves_the_earlier_snapshot_and_no_debris(own_home):
    load(labelled("Old"))
    dying = (
        "import os; os.fsync = lambda file: os.kill(os.getpid(), 9); "
        "from kgtopic.cli import main; main()"
    )
    assert (
        subprocess.run([sys.executable, "-c", dying, *LOAD[3:], big_dump(size=100)]).returncode
        == -9
    )
    assert entities(kgtopic.open_snapshot("x")) == ["Old"]
    assert sorted(path.name for path in own_home.iterdir() if path.name != ".lock") == [
        "x.snapshot"
    ]


def test_a_full_disk_leaves_the_earlier_snapshot_and_no_debris(own_home):
    load(labelled("Old"))
    done = subprocess.run(
        [*LOAD, big_dump(size=30_000)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert entities(kgtopic.open_snapshot("x")) == ["Old"]
    assert not list(own_home.glob(".*partial"))


def test_two_loads_at_once_and_a_reader_see_only_whole_snapshots():
    held = load(labelled("Old"))
    loads = [subprocess.Popen([*LOAD, big_dump(f"{size}.nt", size)]) for size in (20_000, 20_001)]
    seen = set()
    while any(process.poll() is None for process in loads):
        snapshot = kgtopic.open_snapshot("x")
        seen.add((snapshot.counts["entities"], len(entities(snapshot))))
        time.sleep(0.01)
    assert [process.returncode for process in loads] == [0, 0]
    assert seen <= {(1, 1), (20_000, 20_000), (20_001, 20_001)}
    assert len(entities(kgtopic.open_snapshot("x"))) in (20_000, 20_001)
    assert entities(held) == ["Old"]


@given(st.lists(st.text('<>"\\ .@^#u0_:é\t', max_size=30), min_size=1), st.binary(max_size=40))
def test_any_bytes_between_good_lines_cost_only_their_lines(lines, noise):
    good = labelled("Good").encode()
    parsed = parse_triples(good + "\n".join(lines).encode() + noise + b"\n" + good)
    assert parsed.terms["subject"].to_list().count(f"<{R}Good>") == 2
    assert 0 not in parsed.bad_lines


@given(st.text(), st.text(st.characters(categories=["L", "N"]), min_size=1))
def test_terms_read_as_oxigraph_wrote_them(text, name):
    triple = pyoxigraph.Triple(
        *[pyoxigraph.NamedNode(R + as_in_3_7(R + name).removeprefix(R))] * 2,
        pyoxigraph.Literal(text, language="en"),
    )
    terms = parse_triples(f"{triple} .\n".encode()).terms
    assert literals_in(terms["rest"]).to_list() == [text]
    assert canonical_iris(iris_in(terms["subject"])).to_list() == [R + name]


@given(
    st.lists(st.sampled_from(["%", "%25", "%C3%A9", "%28", "?", "%3F", "é", "a", "+", "^", "/"]))
)
def test_one_iri_and_many_are_respelled_alike(pieces):
    import polars as pl

    iri = R + "".join(pieces)
    assert canonical_iris(pl.Series([iri])).to_list() == [canonical(iri)]


@given(st.lists(st.text(), max_size=6))
def test_many_literals_are_unescaped_each_as_it_was_written(texts):
    written = pl.Series([str(pyoxigraph.Literal(text)) for text in texts], dtype=pl.String)
    assert literals_in(written).to_list() == texts


@given(*[st.lists(st.text("ab\0é\U0001f30a\uffff", max_size=3))] * 2)
def test_sorted_strings_are_found_as_in_a_list(stored, asked):
    stored = sorted({string for string in stored if "\0" not in string})
    writer = StringsWriter(block_size=3)
    writer.extend(pl.Series(stored, dtype=pl.String))
    expected = [stored.index(string) if string in stored else -1 for string in asked + stored]
    assert Strings(writer.arrays()).find(asked + stored).tolist() == expected

"""One suite over the embedded snapshot, Virtuoso and Fuseki; and each query on three engines."""

import io
import json
import pickle
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdflib
import servers
import wiki_oracle
from helpers import need, serving
from oracle import BROADER, COMMENT, LABEL, ONT, REDIRECT, C, Graph, R, as_in_3_7, labelled

import kgtopic
from kgtopic import Endpoint, KgtopicError, load_query
from kgtopic.snapshot.endpoint import export, pushing
from kgtopic.snapshot.endpoint.connection import GRAPH_PREFIX, PASSWORD, USER
from kgtopic.snapshot.endpoint.queries import query_names
from kgtopic.snapshot.endpoint.serverless import answer_locally
from kgtopic.text.tokens import text_keys

GRAPH, OLDER = Graph.random(3), Graph.random(4)
ENTITIES = sorted(GRAPH.entities())
TEXTS = [f"We met {iri.removeprefix(R).replace('_', ' ')} and Old name today" for iri in ENTITIES]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    snapshots = []
    for name, graph in (("random", GRAPH), ("older", OLDER)):
        path = tmp_path_factory.mktemp("dump") / "all.nt"
        path.write_text(graph.text(as_in_3_7) + "a bad line\n")
        snapshots.append(kgtopic.load_dump(name, path, date="2030-01-01"))
    return snapshots


@pytest.fixture(scope="module")
def started(embedded, tmp_path_factory):
    """Starts a server when first asked, and pushes both dumps to it."""

    running = {}

    def start(kind):
        if kind not in running:
            need(getattr(servers, f"why_no_{kind}")())
            running[kind] = stack.enter_context(
                getattr(servers, kind)(tmp_path_factory.mktemp(kind))
            )
            bulk = pushing.BulkFolder(running[kind].folder) if kind == "virtuoso" else None
            for snapshot, way in zip(embedded, (None, bulk), strict=True):
                pushing.push_dump(snapshot, Endpoint(running[kind].address), way)
        return running[kind]

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        # What a new Virtuoso is created with.
        patch.setenv(USER, "dba")
        patch.setenv(PASSWORD, "dba")
        yield start


@pytest.fixture(params=["virtuoso", "fuseki"])
def endpoint(request, started):
    return Endpoint(started(request.param).address)


def fill(endpoint, graph, text):
    """Load a user's own graph, spelled as it is."""
    service = pushing._service(endpoint, "sparql-graph-crud-auth", "data")
    endpoint.send(f"{service}?graph={graph}", text.encode(), "text/turtle")
    return Endpoint(endpoint.address, named_graph=graph)


@pytest.fixture(
    scope="module",
    params=[
        "embedded",
        *(f"{kind} {way}" for kind in ("virtuoso", "fuseki") for way in ("pushed", "raw", "twice")),
    ],
)
def snapshot(request, embedded, started):
    kind, _, way = request.param.partition(" ")
    if not way:
        return embedded[0]
    endpoint = Endpoint(started(kind).address)
    if way != "pushed":
        endpoint = fill(
            endpoint, f"urn:test:{way}", GRAPH.text(as_in_3_7) + GRAPH.text() * (way == "twice")
        )
    return endpoint.open("random")


def test_links_are_equal(snapshot, embedded):
    links = kgtopic.link(TEXTS, snapshot)
    assert len(links) > len(TEXTS) / 2
    pd.testing.assert_frame_equal(links, kgtopic.link(TEXTS, embedded[0]))
    assert (
        snapshot.identity == embedded[0].identity == pickle.loads(pickle.dumps(snapshot)).identity
    )


@pytest.mark.parametrize("view", ["Res", "Cls", "Cat", "Prop"])
def test_features_are_right(snapshot, view):
    matrix = snapshot.features(view, snapshot.find_entities(ENTITIES))
    assert [set(snapshot.iris(view, matrix[[row]].indices)) for row in range(len(ENTITIES))] == [
        GRAPH.features(view, e) for e in ENTITIES
    ]


def test_descriptions_are_right(snapshot):
    expected = [json.loads(next(iter(GRAPH.objects(e, COMMENT)), '""@en')[:-3]) for e in ENTITIES]
    assert snapshot.descriptions(snapshot.find_entities(ENTITIES)) == expected


@pytest.mark.parametrize(
    ("categories", "classes", "depth"),
    [
        (["Group0"], [], 0),
        (["Group0", "Group4_(é)"], [], 1),
        (["Group0"], ["Class1"], 2),
        (["Group0"], [], 5),
        ([], ["Class0"], 2),
    ],
)
def test_weights_are_right(snapshot, categories, classes, depth):
    classes, posts = (
        [ONT + name for name in classes],
        pd.DataFrame({"text": ["x"], "links": [ENTITIES]}),
    )
    weights = kgtopic.topic_weights(snapshot, [*categories, *classes], depth=depth, posts=posts)
    found = {(view, feature): weight for view, feature, weight in weights.itertuples(index=False)}
    assert found == pytest.approx(GRAPH.weights([C + name for name in categories], classes, depth))


def test_topic_graphs_are_equal(snapshot, embedded):
    assert set(kgtopic.topic_graph(snapshot, "Group0").triples) == set(
        kgtopic.topic_graph(embedded[0], "Group0").triples
    )


def expected_rows(name):
    """The named columns of each query's answer for the bindings below, from the plain graph."""
    weights = GRAPH.weights([C + "Group0"])
    view = {"classes": "Cls", "categories": "Cat", "properties": "Prop", "resources": "Res"}.get(
        name.partition("-")[2]
    )
    inside = {C + "Group0"}
    for _ in range(2):
        below = {s for s, p, o in GRAPH.triples if p == BROADER and o in inside}
        inside |= below

    def stated(graph):
        return {
            (e, f)
            for e in ENTITIES
            for f in graph.features("Prop", e)
            | graph.features("Cat", e)
            | graph.objects(e, str(rdflib.RDF.type))
        }

    if name.startswith("weights"):
        return "feature weight", {(f, round(w, 4)) for (v, f), w in weights.items() if v == view}
    if name.startswith("entity") and view:
        return f"entity {({'Cls': 'class', 'Cat': 'category', 'Prop': 'property'})[view]}", {
            (e, f) for e in ENTITIES for f in GRAPH.features(view, e)
        }
    return {
        "entity-meta-graph": (
            "entity view feature",
            {
                (e, v, f)
                for e in ENTITIES
                for v in ("Cls", "Cat", "Prop")
                for f in GRAPH.features(v, e)
            },
        ),
        "entity-description": ("entity", {(e,) for e in ENTITIES if GRAPH.objects(e, COMMENT)}),
        "entity-names": ("page", {(page,) for page in [*ENTITIES, R + "Old_name"]}),
        "redirects": ("entity", {tuple(GRAPH.objects(R + "Old_name", REDIRECT))}),
        "category-parents": (
            "parent",
            {(parent,) for parent in GRAPH.objects(C + "Group0", BROADER)},
        ),
        "topic-categories": ("category", {(category,) for category in below}),
        "topic-members": ("entity", {(e,) for e in ENTITIES if GRAPH.features("Cat", e) & inside}),
        "dump-size": ("triples", {(str(len(GRAPH.triples)),)}),
        "dump-predicates": ("predicate", {(p,) for _, p, _ in GRAPH.triples}),
        "dump-triples": ("subject", {(s,) for s, p, _ in GRAPH.triples if p == LABEL}),
        "dump-list": ("name", {("random",), ("older",)}),
        "dump-diff": (
            "entity feature change",
            {(*fact, "added") for fact in stated(GRAPH) - stated(OLDER)}
            | {(*fact, "removed") for fact in stated(OLDER) - stated(GRAPH)},
        ),
    }[name]


@pytest.mark.parametrize("name", query_names())
@pytest.mark.parametrize("engine", ["oxigraph", "virtuoso", "fuseki"])
def test_each_query_runs_as_it_stands_and_is_right_when_bound(engine, name, embedded, started):
    def answer(query):
        if engine == "oxigraph":
            return answer_locally(query, embedded)
        return Endpoint(started(engine).address).answer(
            query, None if "GRAPH " in query.text else GRAPH_PREFIX + "random"
        )

    query = load_query(name)
    documented = query.source.partition("# Columns:")[2].partition("\n\n")[0]
    assert all(f"?{column}" in documented for column in answer(query).columns)
    values = {
        "entity": ENTITIES,
        "feature": ENTITIES,
        "page": "Old name",
        "root": "Group0",
        "category": "Group0",
        "predicate": "rdfs:label",
    }
    values |= {"old": GRAPH_PREFIX + "older", "new": GRAPH_PREFIX + "random"}
    solutions = answer(
        query.bind(**{key: values[key] for key in query.parameters if key in values})
    ).solutions
    columns, expected = expected_rows(name)
    found = {
        tuple(
            round(float(row[c]["value"]), 4) if c == "weight" else row[c]["value"]
            for c in columns.split()
        )
        for row in solutions
    }
    assert found == expected


@pytest.mark.parametrize(
    "value",
    [
        "a> } . ?s ?p ?o } #",
        'say "hi" } ',
        "a\\u003E }",
        rdflib.URIRef("http://x/> ?p ?o } #"),
        rdflib.Literal('"} \\u0022 } #\n'),
    ],
)
def test_a_value_stays_a_value(endpoint, embedded, value):
    query = load_query("entity-properties").bind(entity=[value, ENTITIES[0]])
    for answer in (
        endpoint.answer(query, GRAPH_PREFIX + "random"),
        answer_locally(query, embedded),
    ):
        assert {row["entity"]["value"] for row in answer.solutions} == {ENTITIES[0]}


def test_more_rows_than_virtuoso_gives_at_once_all_arrive(started):
    endpoint = fill(
        Endpoint(started("virtuoso").address),
        "urn:test:large",
        labelled(*(f"Page_{n}" for n in range(25_000))),
    )
    assert (
        len(
            endpoint.answer(
                load_query("dump-triples").bind(predicate="rdfs:label"), "urn:test:large"
            ).solutions
        )
        == 25_000
    )
    large = endpoint.open("3.7")
    assert large.features("Prop", np.arange(6000)).nnz == 6000
    assert (large.counts["entities"], large.date.year) == (25_000, 2011)


def test_a_graph_that_does_not_exist_is_an_error(endpoint):
    for store in (endpoint, Endpoint(endpoint.address, named_graph="urn:test:none")):
        with pytest.raises(KgtopicError, match="has no graph"):
            store.open("3.9")


def test_push_notices_dropped_triples_and_spares_a_users_graph(endpoint, embedded, monkeypatch):
    own = fill(endpoint, "urn:test:own", labelled("Mine"))
    with pytest.raises(KgtopicError, match="did not load"):
        pushing.push_dump(embedded[0], own)
    assert endpoint.size("urn:test:own") == 1
    lines_of = pushing.lines_of
    monkeypatch.setattr(pushing, "lines_of", lambda triples: lines_of(triples).head(50))
    with pytest.raises(KgtopicError, match=f"holds 50 triples of the {len(GRAPH.triples)}"):
        pushing.push_dump(embedded[0], Endpoint(endpoint.address, named_graph="urn:test:short"))
    assert endpoint.size("urn:test:short") == 0


def test_commands_work_on_an_endpoint(endpoint, demo, posts, cli):
    posts.write_csv("posts.csv")
    remote = ["--endpoint", endpoint.address]
    assert cli("dump", "push", "demo-2010", *remote)[0] == 0
    assert "demo-2010   2010-01-01" in cli("dump", "list", *remote)[1]
    assert (
        cli("train", "posts.csv", "--train", 2010, "--no-encoder", "-o", "model", *remote)[0] == 0
    )
    for command in (
        ["predict", "model", "posts.csv"],
        ["weights", "--dump", "demo-2010", "--topic", "War"],
        ["dump", "diff", "older", "random", "Old name"],
    ):
        assert cli(*command, *remote)[:2] == (0, cli(*command)[1])
    run = ["sparql", "run", "entity-classes", "--dump", "demo-2010", "--bind", "entity=Zürnau"]
    for where in ([], remote):
        assert set(pd.read_csv(io.StringIO(cli(*run, *where)[1]))["class"]) == {
            ONT + "City",
            ONT + "Place",
        }
        assert len(json.loads(cli(*run, *where, "--format", "json")[1])["results"]["bindings"]) == 2


def test_answers_are_cached(endpoint, monkeypatch):
    first = kgtopic.topic_weights(endpoint.open("random"), "Group0")
    again = endpoint.open("random")
    monkeypatch.setattr(Endpoint, "table", lambda *_: pytest.fail("asked again"))
    pd.testing.assert_frame_equal(kgtopic.topic_weights(again, "Group0"), first)


def test_a_stopped_push_is_not_used_and_can_be_run_again(endpoint, embedded, monkeypatch):
    def stop(*arguments):
        upload(*arguments)
        raise KeyboardInterrupt

    own, upload = Endpoint(endpoint.address, named_graph="urn:test:stopped"), pushing._upload
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pushing, "_upload", stop)
        pushing.push_dump(embedded[0], own)
    assert own.dates() == {}
    with pytest.raises(KgtopicError, match="has not finished"):
        own.open("random")
    pushing.push_dump(embedded[0], own)
    assert own.open("random").identity == embedded[0].identity


def test_an_iri_that_spells_a_forbidden_character_is_pushed_escaped(endpoint, tmp_path):
    odd = r"http://example.org/a\u0020b\u0022c\u003E|"
    (tmp_path / "odd.nt").write_text(
        labelled("Rome") + f'<{R}Rome> <{ONT}site> <{odd}> .\n<{odd}> <{odd}> "1"^^<{odd}> .\n'
    )
    snapshot = kgtopic.load_dump("odd", tmp_path / "odd.nt", date="2031-01-01")
    own = Endpoint(endpoint.address, named_graph="urn:test:odd")
    assert pushing.push_dump(snapshot, own) == 3
    rows = own.table(load_query("dump-triples").bind(predicate=ONT + "site"), "urn:test:odd")
    assert rows["object"].to_list() == ["http://example.org/a%20b%22c%3E%7C"]


@pytest.fixture(params=["oxigraph", "virtuoso", "fuseki"])
def run_own(request, embedded, started, cli):
    """Runs the text of a query, from a file, on one engine."""
    remote = [] if request.param == "oxigraph" else ["--endpoint", started(request.param).address]

    def run(text, *more):
        Path("own.rq").write_text(text)
        return cli("sparql", "run", "own.rq", "--dump", "random", *remote, *more)

    return run


def test_a_users_query_of_any_form_runs(run_own):
    labels = {(s, p) for s, p, _ in GRAPH.triples if p == LABEL}
    rows = run_own("# from the graph\nselect distinct ?s { ?s rdfs:label ?o }")[1]
    assert set(pd.read_csv(io.StringIO(rows))["s"]) == {s for s, _ in labels}
    ask = "ASK { VALUES ?e { dbr:Nothing } ?e rdfs:label ?o }"
    assert run_own(ask)[1] == "false\n"
    assert run_own(ask, "--bind", f"e={ENTITIES[0]}")[1] == "true\n"
    made = rdflib.Graph().parse(
        data=run_own("CONSTRUCT WHERE { ?s rdfs:label ?o }")[1], format="ttl"
    )
    assert {(str(s), str(p)) for s, p, _ in made} == labels


@pytest.mark.parametrize(
    "text",
    [
        "DELETE WHERE { ?s ?p ?o }",
        "SELECT * { ?s ?p ?o } ; CLEAR ALL",
        "SELECT (bif:exec('checkpoint') AS ?x) {}",
        "PREFIX a: <sql:> SELECT * { FILTER (a:rdf_loader_run()) }",
        "SELECT * { SERVICE <urn:elsewhere> { ?s ?p ?o } }",
        "",
    ],
)
def test_nothing_but_a_read_is_sent(cli, text):
    Path("own.rq").write_text(text)
    requests = []
    with serving(requests.append) as address:
        status, _, messages = cli("sparql", "run", "own.rq", "--endpoint", address)
    assert (status, requests, messages.startswith("error: own.rq")) == (1, [], True)


def test_a_pushed_graph_keeps_its_anchor_counts_and_is_not_exported(endpoint, monkeypatch):
    anchor = "<{}{}> <" + ONT + 'wikiPageWikiLinkText> "Big Town"@en .\n'
    Path("all.nt").write_text(
        labelled("Rome", "Paris") + anchor.format(R, "Rome") * 9 + anchor.format(R, "Paris")
    )
    local = kgtopic.load_dump("counted", "all.nt", date="2032-01-01")
    own = Endpoint(endpoint.address, named_graph="urn:test:counted")
    pushing.push_dump(local, own)

    def shares(snapshot):
        return snapshot.names.candidates(text_keys(["Big Town"])).anchor_share.tolist()

    with monkeypatch.context() as patch:
        patch.setattr(export, "export_graph", lambda *_: pytest.fail("exported"))
        assert shares(own.open("counted")) == shares(local)
    assert max(shares(local)) > 0.6
    fill(endpoint, "urn:test:counted", labelled("Oslo"))
    assert own.open("counted").counts["entities"] == 3


def test_a_public_endpoints_limits_are_told_before_an_export(cli, tmp_path, monkeypatch):
    """A Virtuoso with dbpedia.org's limits, and a graph that is large beside `MAX_PAGES`."""
    need(servers.why_no_virtuoso())
    monkeypatch.setattr(export, "MAX_PAGES", 2)
    with servers.virtuoso(tmp_path, most_rows=10_000, most_seconds=120) as server:
        with monkeypatch.context() as patch:
            patch.setenv(USER, "dba")
            patch.setenv(PASSWORD, "dba")
            fill(
                Endpoint(server.address),
                "urn:public",
                labelled(*map("Page_{}".format, range(25_000))),
            )
        monkeypatch.delenv(USER, raising=False)
        remote = ["--endpoint", server.address]
        for graph in ([], ["--named-graph", "urn:public"]):
            status, _, messages = cli("weights", "--topic", "War", "--dump", "3.9", *remote, *graph)
            assert status == 1
            assert "sparql run QUERY --endpoint URL" in messages and "dump fetch" in messages
        assert "25,000 triples, and it gives 10,000 rows" in messages

        query = 'SELECT ?s { ?s rdfs:label ?o FILTER (STRSTARTS(?o, "Page")) }'
        for ending, status, lines in (
            ("", 0, 25_001),
            ("LIMIT 10000", 0, 10_001),
            ("LIMIT 10001", 1, 0),
        ):
            monkeypatch.setattr(
                "sys.stdin", io.TextIOWrapper(io.BytesIO(f"{query} {ending}".encode()))
            )
            done = cli("sparql", "run", "-", *remote)
            assert (done[0], done[1].count("\n")) == (status, lines)


def test_another_languages_wiki_is_pushed_and_answers_alike(endpoint, cli):
    pages = {
        "Colonia": "{{Infobox ciudad|país=[[Alemania]]}}Una ciudad. [[Categoría:Ciudades]]",
        "Alemania": "Un país. [[Categoría:Lugares]]",
        "Categoría:Ciudades": "[[Categoría:Lugares]]",
    }
    Path("es.xml").write_text(wiki_oracle.export(pages, "es", {14: "Categoría"}))
    here = kgtopic.load_dump("spanish", "es.xml")
    pushing.push_dump(here, endpoint)
    assert list(endpoint.dates("es")) == ["spanish"]
    exported = Endpoint(endpoint.address, named_graph=endpoint.graph_of("spanish"))
    here.path.rename("aside")
    for there in (endpoint.open("spanish"), exported.open("other")):
        assert there.edition == here.edition
        assert there.descriptions(np.arange(2)) == ["Un país.", "Una ciudad."]
        weights = [kgtopic.topic_weights(snapshot, "Lugares") for snapshot in (here, there)]
        pd.testing.assert_frame_equal(*weights)
        assert set(weights[0]["view"]) == {"Cat", "Cls", "Prop", "Res"}
    ask = ["sparql", "run", "topic-members", "--dump", "spanish", "--bind", "root=Ciudades"]
    assert "es.dbpedia.org/resource/Colonia" in cli(*ask, "--endpoint", endpoint.address)[1]

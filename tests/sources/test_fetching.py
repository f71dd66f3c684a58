import bz2
import gzip
import hashlib
import json
import re
from collections import Counter
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import pyoxigraph
import pytest
from helpers import serving
from hypothesis import given
from hypothesis import strategies as st
from oracle import LABEL, ONT, REDIRECT, TYPE, Graph, R, labelled, line
from wiki_oracle import export

import kgtopic
from kgtopic import retries
from kgtopic.sources.catalogue import fetch_advice, release_named

pytestmark = pytest.mark.usefixtures("own_home")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retries, "PAUSES", (0.001, 0.001))


LABELS = bz2.compress(Graph.random(0, size=400).text().encode())
FILES = {
    "/3.7/en/labels_en.nt.bz2": LABELS,
    "/moved/instance_types_en.nt.bz2": bz2.compress(
        line(R + "Extra", TYPE, ONT + "Thing").encode()
    ),
    "/3.7/en/redirects_en.nt.bz2": bz2.compress(line(R + "A", REDIRECT, R + "Extra").encode()),
}


def mirror(files=FILES, most_bytes=None, ranges=True, sent=None):
    def respond(request):
        if "3.7/en/instance_types" in request.path:
            return request.send(302, headers={"Location": "/moved/instance_types_en.nt.bz2"})
        if request.path not in files:
            return request.send(404)
        content = files[request.path]
        first, _, last = request.headers.get("Range", "=0-").partition("=")[2].partition("-")
        if not ranges or "Range" not in request.headers:
            status, body, headers = 200, content, {}
        else:
            status, body = 206, content[int(first) : int(last or len(content)) + 1]
            headers = {
                "Content-Range": f"bytes {first}-{int(first) + len(body) - 1}/{len(content)}"
            }
        if sent is not None:
            sent[request.path] += len(body[:most_bytes])
        return request.send(status, body[:most_bytes], headers | {"Content-Length": len(body)})

    return serving(respond)


def test_fetch_states_the_size_resumes_and_loads(cli):
    sent = Counter()
    with mirror(most_bytes=1000, sent=sent) as address:
        status, _, messages = cli("dump", "fetch", "3.7", "--mirror", address)
        assert cli("dump", "fetch", "3.7", "--mirror", address)[0] == status == 0
    assert messages.index("3.7 is 3 files and") < messages.index("Loaded 3.7 (2011-07-22)")
    assert "skos_categories_en.nt.bz2 is not there (HTTP 404)" in messages
    assert sent["/3.7/en/labels_en.nt.bz2"] == len(LABELS) + 2 > 3000
    assert kgtopic.open_snapshot("3.7").find_entities(["A"])[0] >= 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"files": {}}, "HTTP 404"),
        (
            {"files": FILES | {"/3.7/en/labels_en.nt.bz2": b"<html>Moved</html>"}},
            "is not the labels file",
        ),
        (
            {
                "files": FILES
                | {"/3.7/en/redirects_en.nt.bz2": FILES["/moved/instance_types_en.nt.bz2"]}
            },
            "is not the redirects file",
        ),
        (
            {"files": FILES | {"/3.7/en/labels_en.nt.bz2": LABELS + LABELS[:500]}},
            "cut short or damaged, and is deleted",
        ),
        ({"most_bytes": 1000, "ranges": False}, "closed after 1,000 of"),
    ],
)
def test_a_missing_wrong_or_cut_file_loads_nothing_and_the_next_fetch_mends_it(
    cli, own_home, options, message
):
    with mirror(**options) as address:
        status, _, messages = cli("dump", "fetch", "3.7", "--mirror", address)
    assert (status, list(own_home.glob("*.snapshot"))) == (1, [])
    assert message in messages
    with mirror() as address:
        assert cli("dump", "fetch", "3.7", "--mirror", address)[0] == 0


def databus(versions):
    """A Databus, as Oxigraph answers for a synthetic catalogue, and the files that it lists."""
    store, files = pyoxigraph.Store(), {}

    def respond(request):
        if request.path.startswith("/sparql?"):
            answer = store.query(parse_qs(urlsplit(request.path).query)["query"][0])
            return request.send(200, answer.serialize(format=pyoxigraph.QueryResultsFormat.JSON))
        return (
            request.send(200, files[request.path]) if request.path in files else request.send(404)
        )

    @contextmanager
    def running():
        with serving(respond) as address:
            for path, (content, listed) in versions.items():
                group, _, version, _ = path.split("/")
                files[f"/files/{quote(path)}"] = content
                store.update(f"""PREFIX d: <https://dataid.dbpedia.org/databus#>
                    PREFIX dcat: <http://www.w3.org/ns/dcat#>
                    INSERT DATA {{ GRAPH <urn:g> {{
                      [] d:group <https://databus.dbpedia.org/dbpedia/{group}> ;
                      <http://purl.org/dc/terms/hasVersion> "{version}" ; dcat:distribution [
                        d:file <https://databus.dbpedia.org/dbpedia/{path}> ;
                        dcat:downloadURL <{address}/files/{quote(path)}> ;
                        d:sha256sum "{hashlib.sha256(listed).hexdigest()}" ] }} }}""")
            yield address

    return running()


def test_the_databus_is_asked_for_files_and_checksums(cli):
    def packed(text, pack=bz2.compress):
        return (content := pack(text.encode())), content

    german = line("http://de.dbpedia.org/resource/Köln", LABEL, '"Köln"@de')
    new = "dbpedia-wikipedia-kg-dump/kg/2025-12-01/kg_wiki={}wiki_partition={}.ttl.gz"
    versions = {
        "generic/labels/2022.12.01/labels_lang=en.ttl.bz2": packed(labelled("Extra", "A")),
        "generic/labels/2022.09.01/labels_lang=en.ttl.bz2": packed(labelled("Old")),
        "generic/labels/2022.12.01/labels_lang=de.ttl.bz2": packed(german),
        "generic/labels/2022.03.01/labels_lang=en.ttl.bz2": (packed(labelled("Bad"))[0], b"other"),
        "generic/categories/2022.12.01/categories_lang=en_labels.ttl.bz2": packed(labelled("No")),
        "mappings/types/2022.11.01/instance-types_inference=specific_lang=en.ttl.bzip2": packed(
            line(R + "Extra", TYPE, ONT + "Thing")
        ),
        new.format("en", "rdfs-label"): packed(labelled("New"), gzip.compress),
        new.format("de", "rdfs-label"): packed(german, gzip.compress),
        new.format("en", "dbo-wikiPageID"): packed(labelled("No"), gzip.compress),
    }
    wanted = {"2022-12": ["A", "Extra"], "2022.12.01-de": ["Köln"], "2025-12-01": ["New"]}
    with databus(versions) as address:
        for name, entities in wanted.items():
            assert cli("dump", "fetch", name, "--mirror", address)[0] == 0
            assert list(kgtopic.open_snapshot(name).feature_names("Res")) == entities
        assert "match its checksum" in cli("dump", "fetch", "2022.03.01", "--mirror", address)[2]
        assert "fetch enwiki-2024-05" in cli("dump", "fetch", "2024-05", "--mirror", address)[2]
    assert kgtopic.open_snapshot("2022-12").counts["classes"] == 1
    assert kgtopic.open_snapshot("2022.12.01-de").language == "de"


def test_a_mirror_of_files_alone_is_asked_for_the_usual_names(cli):
    files = {"/repo/dbpedia/generic/labels/2022.12.01/labels_lang=en.ttl.bz2": LABELS}
    files["/2016-10/core-i18n/de/labels_de.ttl.bz2"] = LABELS
    with mirror(files) as address:
        for name in ("2022.12.01", "2022-12", "2016-10-de"):
            assert cli("dump", "fetch", name, "--mirror", address)[0] == 0
        assert "no release 4.0" in cli("dump", "fetch", "4.0", "--mirror", address)[2]


def test_wikipedia_is_fetched_in_each_layout(cli):
    one, two = (bz2.compress(export({title: "Text"}).encode()) for title in "AB")
    monthly = "/other/mediawiki_content_current/enwiki/2026-10-01/xml/bzip2/"
    parts = {"enwiki-2026-10-01-p1p1.xml.bz2": one, "enwiki-2026-10-01-p2p2.xml.bz2": two}
    sums = "".join(f"{hashlib.sha256(c).hexdigest()}  {name}\n" for name, c in parts.items())
    older = "enwiki-20250301-pages-articles1.xml-p1p9.bz2"
    job = {"status": "done", "files": {older: {"sha1": hashlib.sha1(one).hexdigest()}}}
    files = {monthly + name: content for name, content in parts.items()} | {
        monthly + "SHA256SUMS": sums.encode(),
        "/enwiki/20250301/dumpstatus.json": json.dumps({"jobs": {"articlesdump": job}}).encode(),
        f"/enwiki/20250301/{older}": one,
        "/enwiki-20161001/enwiki-20161001-pages-articles.xml.bz2": two,
    }
    with mirror(files, most_bytes=400) as address:
        for name, titles in {"2026-10": "AB", "2025-03": "A", "20161001": "B"}.items():
            assert cli("dump", "fetch", f"enwiki-{name}", "--mirror", address)[0] == 0
            assert "".join(kgtopic.open_snapshot(f"enwiki-{name}").feature_names("Res")) == titles
        assert "no finished dump" in cli("dump", "fetch", "dewiki-2026-10", "--mirror", address)[2]


@given(st.dates(date(2010, 10, 11), date(2027, 1, 1)), st.sampled_from(["en", "de", "es"]))
def test_advice_names_only_releases_that_fit(day, language):
    names = re.findall(r"`kgtopic dump fetch (\S+)`", fetch_advice(day, language))
    releases = list(map(release_named, names))
    assert all(release.date <= day and release.language == language for release in releases)
    assert day.year < 2023 or (day - releases[-1].date).days < 160


def test_advice_names_the_newest_release():
    assert "fetch 2025-12-01`" in fetch_advice(date(2026, 3, 1), "en")
    assert re.search("fetch 2022.12.01`.*enwiki-2025-05`", fetch_advice(date(2025, 6, 9), "en"))


def test_fetch_replaces_no_file_of_another_release_or_of_the_user(cli):
    older = {"/3.6/en/labels_en.nt.bz2": bz2.compress(labelled("Old").encode())}
    Path("mine").mkdir()
    Path("mine/labels_en.nt.bz2").write_text("mine")
    with mirror(FILES | older) as address:
        fetch = ["dump", "fetch", "--mirror", address, "--folder"]
        assert cli(*fetch, "both", "3.6")[0] == 0
        assert "holds release 3.6" in cli(*fetch, "both", "3.7")[2]
        assert "holds another labels_en.nt.bz2" in cli(*fetch, "mine", "3.7")[2]
    assert Path("both/labels_en.nt.bz2").read_bytes() == older["/3.6/en/labels_en.nt.bz2"]

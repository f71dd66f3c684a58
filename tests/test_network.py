"""Endpoints, mirrors and linked pages that misbehave, on servers that the tests start."""

import base64
import bz2
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import serving
from oracle import ONT, REDIRECT, TYPE, Graph, R, labelled, line

import kgtopic
from kgtopic import Endpoint, KgtopicError, load_query
from kgtopic.enrichment import titles
from kgtopic.snapshot.endpoint import connection
from kgtopic.sources import fetching
from kgtopic.sources.catalogue import release_addresses, releases

pytestmark = pytest.mark.usefixtures("own_home")
RESULTS, CSV = b"rows\r\n3\r\n", {"Content-Type": "text/csv"}
HTML = {"Content-Type": "text/html"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for module in (connection, fetching):
        monkeypatch.setattr(module, "PAUSES", (0.001, 0.001))


@pytest.mark.parametrize(
    ("response", "message", "attempts"),
    [
        ((200, RESULTS, {"X-SQL-State": "S1TAT"}), "only part.*S1TAT", 1),
        ((206, RESULTS), "only part.*206", 1),
        ((200, b"<html>Sign in</html>", HTML), "HTTP 200 with text/html", 3),
        ((200, RESULTS[:-5], {"Content-Length": len(RESULTS)}), "IncompleteRead", 3),
        ((401,), "HTTP 401. Set KGTOPIC_ENDPOINT_USER", 1),
        ((429,), "HTTP 429", 3),
        ((503,), "HTTP 503", 3),
        ((200, RESULTS, CSV | {"X-SPARQL-MaxRows": 1}), "gave 1 of the 3 rows", 5),
    ],
)
def test_a_bad_answer_is_an_error_with_the_endpoint_and_the_status(response, message, attempts):
    methods = []
    with serving(
        lambda request: (methods.append(request.command), request.send(*response))
    ) as address:
        with pytest.raises(KgtopicError, match=f"{address}.*{message}"):
            Endpoint(address).table(load_query("dump-size"))
        assert methods == ["POST"] * attempts


def test_a_busy_endpoint_is_asked_again():
    responses = [(200, RESULTS, CSV), (429, b"", {"Retry-After": 0}), (503,)]
    with serving(lambda request: request.send(*responses.pop())) as address:
        assert len(Endpoint(address).table(load_query("dump-size"))) == 1


def test_credentials_are_sent_and_never_shown(monkeypatch, cli):
    monkeypatch.setenv(connection.USER, "ann")
    monkeypatch.setenv(connection.PASSWORD, "s3cret")

    def respond(request):
        if "Authorization" not in request.headers:
            return request.send(401, headers={"WWW-Authenticate": 'Basic realm="x"'})
        return request.send(
            400, b"Unknown user " + base64.b64decode(request.headers["Authorization"][6:])
        )

    with serving(respond) as address:
        assert "Unknown user ann:***" in cli("dump", "list", "--endpoint", address)[2]
        status, _, message = cli(
            "dump", "list", "--endpoint", address.replace("//", "//ann:s3cret@")
        )
    assert status == 1
    assert "s3cret" not in message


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


def test_the_catalogue_has_every_release():
    assert len(releases()) == 9
    assert release_addresses("2015-04", "http://m/")["types"] == [
        "http://m/2015-04/core-i18n/en/instance-types_en.ttl.bz2"
    ]
    assert (
        release_addresses("2022.12.01", "http://m")["tree"][0]
        == "http://m/repo/dbpedia/generic/categories/2022.12.01/categories_lang=en_skos.ttl.bz2"
    )
    with pytest.raises(KgtopicError, match="no release 4"):
        release_addresses("4.0")


PAGE = b'<title>Plain &amp; simple</title><meta property="og:description" content="About it">'


def site(request):
    if request.path == "/trickle":
        request.send(200, b"", HTML | {"Content-Length": 1000})
        for _ in range(100):
            request.wfile.write(b" ")
            time.sleep(0.05)
    moves = {"/short": "/page", "/loop": "/loop", "/file": "file:///no/such/file"}
    if request.path in moves:
        return request.send(302, headers={"Location": moves[request.path]})
    return request.send(200, b" " * titles.MOST_BYTES * (request.path == "/huge") + PAGE, HTML)


def test_titles_are_fetched_once_and_only_where_missing(cli):
    asked = []
    with serving(lambda request: (asked.append(request.path), site(request))) as address:
        posts = [
            {"text": f"see {address}/short."},
            {"text": f"{address}/other", "link_title": "Mine"},
            {"text": "no link"},
        ]
        Path("p.jsonl").write_text("\n".join(map(json.dumps, posts)))
        outputs = [cli("titles", "p.jsonl", "--allow-private")[1] for _ in range(2)]
        refused = cli("titles", "p.jsonl")
    assert asked == ["/short", "/page"]
    assert outputs[0] == outputs[1]
    assert [json.loads(row).get("link_title") for row in outputs[0].splitlines()] == [
        "Plain & simple",
        "Mine",
        None,
    ]
    assert "a private address" in refused[2]
    assert "Plain" not in refused[1]


@pytest.mark.parametrize(
    ("path", "reason"),
    [("/trickle", "out of time"), ("/loop", "too many redirects"), ("/file", "not a web address")],
)
def test_a_page_has_limits(path, reason):
    with serving(site) as address:
        with pytest.raises(titles.NoPageError, match=reason):
            titles.fetch_page(address + path, 0.5, allow_private=True)
        assert titles.fetch_page(address + "/huge", 5, allow_private=True) == (None, None)


def test_a_redirect_to_a_private_address_is_refused(monkeypatch):
    asked, verdicts = [], iter([True, False])
    monkeypatch.setattr(titles, "is_public", lambda address: next(verdicts))
    with (
        serving(lambda request: (asked.append(request.path), site(request))) as address,
        pytest.raises(titles.NoPageError, match="private"),
    ):
        titles.fetch_page(address + "/short", 5, allow_private=False)
    assert asked == ["/short"]


def test_which_addresses_are_public():
    private = [
        "127.0.0.1",
        "10.1.2.3",
        "192.168.0.9",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fe80::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert not any(map(titles.is_public, private))
    assert all(map(titles.is_public, ["93.184.216.34", "2606:2800:220:1::1"]))


@pytest.mark.parametrize(
    ("body", "content_type", "title"),
    [
        (b"<![foo]><title>1 < 2</title>", "text/html", "1 < 2"),
        ('<meta charset="windows-1251"><title>Мир</title>'.encode("cp1251"), "text/html", "Мир"),
        ("<title>Café</title>".encode("latin-1"), "text/html; charset=iso-8859-1", "Café"),
    ],
)
def test_pages_are_read_as_a_browser_reads_them(body, content_type, title):
    with serving(
        lambda request: request.send(200, body, {"Content-Type": content_type})
    ) as address:
        assert titles.fetch_page(address, 5, allow_private=True) == (title, None)


def test_a_link_keeps_its_own_brackets():
    link = "https://wiki.example/Georgia_(country)"
    assert titles.link_of({"text": f"(see {link})."}) == titles.link_of({"text": link}) == link


def test_no_secret_in_an_address_is_shown(cli):
    with serving(lambda request: request.send(500)) as address:
        with_login = address.replace("//", "//ann:s3cret?x@")
        for command in (
            ["dump", "list", "--endpoint", f"{address}/sparql?key=s3cret"],
            ["dump", "list", "--endpoint", with_login],
            ["dump", "fetch", "3.7", "--mirror", with_login],
        ):
            status, _, message = cli(*command)
            assert (status, "s3cret" in message) == (1, False)


def test_many_threads_log_in_at_once(monkeypatch):
    monkeypatch.setenv(connection.USER, "ann")
    together = threading.Barrier(8, timeout=5)

    def respond(request):
        if "Authorization" not in request.headers:
            return request.send(401, headers={"WWW-Authenticate": 'Digest realm="x", nonce="1"'})
        together.wait()
        return request.send(200, RESULTS, CSV)

    with serving(respond) as address, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(Endpoint(address).size, ["urn:x"] * 8)) == [3] * 8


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

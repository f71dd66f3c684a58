import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import serving
from oracle import labelled

import kgtopic
from kgtopic import Endpoint, KgtopicError, load_query, retries
from kgtopic.snapshot.endpoint import connection

pytestmark = pytest.mark.usefixtures("own_home")
RESULTS, CSV = b"rows\r\n3\r\n", {"Content-Type": "text/csv"}
HTML = {"Content-Type": "text/html"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retries, "PAUSES", (0.001, 0.001))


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


def test_a_graph_that_cannot_be_counted_in_time_is_not_exported():
    def respond(request):
        if "COUNT" in request.body:
            request.send(200, RESULTS, CSV | {"X-SQL-State": "S1TAT"})
        else:
            request.send(200, b"graph,name,date,pushed\r\n", CSV)

    with serving(respond) as address, pytest.raises(KgtopicError, match=r"rule out.*dump fetch"):
        Endpoint(address, named_graph="urn:public").open("3.9")


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("ASK { ?e dc:x '1'^^xsd:int }", "false"),
        ("ASK { ?e mine:x ?a }", "needs PREFIX mine:"),
        ("ASK { ?e ?p ?a", "has a typo"),
        ("DELETE WHERE { ?e ?p ?a }", "is an update"),
    ],
)
def test_an_own_query_is_told_what_it_lacks(cli, query, said):
    Path("all.nt").write_text(labelled("Flood"))
    kgtopic.load_dump("demo-2010", "all.nt", date="2010-01-01")
    Path("mine.rq").write_text(query)
    assert said in "".join(cli("sparql", "run", "mine.rq", "--dump", "demo-2010")[1:])
    assert "other.rq" in cli("sparql", "run", "other.rq", "--dump", "demo-2010")[2]

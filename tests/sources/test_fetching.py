import bz2
from collections import Counter
from pathlib import Path

import pytest
from helpers import serving
from oracle import ONT, REDIRECT, TYPE, Graph, R, labelled, line

import kgtopic
from kgtopic import KgtopicError, retries
from kgtopic.sources.catalogue import release_addresses, releases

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

import json
import time
from pathlib import Path

import pytest
from helpers import serving

from kgtopic import retries
from kgtopic.enrichment import titles

pytestmark = pytest.mark.usefixtures("own_home")
HTML = {"Content-Type": "text/html"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retries, "PAUSES", (0.001, 0.001))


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
    return request.send(200, b" " * titles.MAX_BYTES * (request.path == "/huge") + PAGE, HTML)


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

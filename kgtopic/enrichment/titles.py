"""Fetching the titles of linked pages. The addresses come from strangers, so each is checked."""

import http.client
import ipaddress
import logging
import re
import socket
import sqlite3
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

from kgtopic import progress
from kgtopic.errors import listed

logger = logging.getLogger(__name__)

MAX_BYTES = 512 << 10
MAX_REDIRECTS = 5
LONGEST_TEXT = 500
CONNECTIONS = 8
# IPv6 ranges that carry an IPv4 address, which may be a private one.
_TRANSLATED = tuple(map(ipaddress.ip_network, ("::/96", "64:ff9b::/96", "2002::/16")))

Page = tuple[str | None, str | None]


class NoPageError(Exception):
    """Why a link gave no page."""


def link_of(post: dict[str, Any]) -> str | None:
    """A post's `link_url`, or else the first address in its text."""
    found = re.search(r'https?://(?:[^\s<>"()]|\([^\s<>"()]*\))+', post["text"])
    return post.get("link_url") or (found[0].rstrip(".,;:!?…") if found else None)


def fetch_titles(
    addresses: Iterable[str], cache: Path, *, timeout: float, allow_private: bool
) -> dict[str, Page]:
    """The title and description of each page that gives them. A page is fetched only once."""

    def fetch(address: str) -> Page | str:
        try:
            return fetch_page(address, timeout, allow_private)
        except NoPageError as error:
            return str(error)

    cache.parent.mkdir(parents=True, exist_ok=True)
    pages: dict[str, Page] = {}
    failures: Counter[str] = Counter()
    with (
        closing(sqlite3.connect(cache, timeout=60, isolation_level=None)) as database,
        ThreadPoolExecutor(CONNECTIONS) as pool,
    ):
        database.execute(
            "CREATE TABLE IF NOT EXISTS pages (address, private, title, description, "
            "PRIMARY KEY (address, private))"
        )
        select = "SELECT title, description FROM pages WHERE address = ? AND private <= ?"
        known = {
            address: database.execute(select, (address, allow_private)).fetchone()
            for address in addresses
        }
        new = [address for address, page in known.items() if page is None]
        with progress.task("Fetching titles", len(new)) as advance:
            for address, page in zip(new, pool.map(fetch, new), strict=True):
                if isinstance(page, str):
                    failures[page] += 1
                else:
                    database.execute(
                        "REPLACE INTO pages VALUES (?, ?, ?, ?)", (address, allow_private, *page)
                    )
                    pages[address] = page
                advance(1)
    if failures:
        logger.warning(
            "Links that gave no page: %s (%s).",
            f"{failures.total():,}",
            listed(f"{why}: {n:,}" for why, n in failures.most_common()),
        )
    return pages | {address: page for address, page in known.items() if page}


def fetch_page(address: str, timeout: float, allow_private: bool) -> Page:
    """Follow redirects, checking each, within one limit of time."""
    deadline = time.monotonic() + timeout
    try:
        for _ in range(MAX_REDIRECTS + 1):
            response, body = _get(address, deadline, allow_private)
            if response.status not in (301, 302, 303, 307, 308):
                break
            address = urljoin(address, response.headers.get("Location", ""))
        if response.status != 200:
            raise NoPageError(
                "too many redirects" if response.status // 100 == 3 else f"HTTP {response.status}"
            )
        charset = response.headers.get_content_charset()
        html = body.decode(charset, "replace") if charset else body
    except (OSError, ValueError, LookupError, http.client.HTTPException) as error:
        raise NoPageError(
            "out of time" if time.monotonic() >= deadline else "unreachable"
        ) from error
    return _title_and_description(html)


def is_public(address: str) -> bool:
    """Whether an IP address is one of the open internet."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    return (
        parsed.is_global
        and not parsed.is_multicast
        and not any(parsed in net for net in _TRANSLATED)
    )


def _get(
    address: str, deadline: float, allow_private: bool
) -> tuple[http.client.HTTPResponse, bytes]:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise NoPageError("not a web address")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.hostname, parts.port or kind.default_port)
    hosts = [
        str(info[4][0])
        for info in socket.getaddrinfo(connection.host, connection.port, type=socket.SOCK_STREAM)
    ]
    if not allow_private and not all(map(is_public, hosts)):
        raise NoPageError("a private address, refused without --allow-private")
    # The connection goes to the address that was checked: a second look-up could give another.
    plain = socket.create_connection(
        (min(hosts, key=lambda host: ":" in host), connection.port),
        max(deadline - time.monotonic(), 1e-3),
    )
    connection.sock = plain
    with closing(connection), plain.dup() as handle:
        # A socket's timeout starts anew with each byte, so a server that trickles must be cut off.
        watchdog = threading.Timer(deadline - time.monotonic(), _shut, [handle])
        watchdog.start()
        try:
            if parts.scheme == "https":
                tls = ssl.create_default_context()
                connection.sock = tls.wrap_socket(plain, server_hostname=connection.host)
            target = quote(
                f"{parts.path or '/'}{'?' * bool(parts.query)}{parts.query}",
                safe="%/?&=:;,+@!$'()*",
            )
            connection.request(
                "GET", target, headers={"User-Agent": "kgtopic", "Accept": "text/html"}
            )
            response = connection.getresponse()
            body = (
                response.read(MAX_BYTES)
                if response.status == 200 and "html" in response.headers.get_content_type()
                else b""
            )
        finally:
            watchdog.cancel()
    if time.monotonic() >= deadline:
        raise NoPageError("out of time")
    return response, body


def _shut(handle: socket.socket) -> None:
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)


def _title_and_description(html: str | bytes) -> Page:
    page = LexborHTMLParser(html, encoding=True)
    title = page.css_first("title")
    found = {"title": title.text() if title else ""}
    for meta in (tag.attributes for tag in page.css("meta")):
        name = meta.get("property") or meta.get("name") or ""
        found.setdefault(name.lower(), meta.get("content") or "")

    def first(*names: str) -> str | None:
        texts = (" ".join(found.get(name, "").split())[:LONGEST_TEXT] for name in names)
        return next(filter(None, texts), None)

    return first("og:title", "title"), first("og:description", "description")

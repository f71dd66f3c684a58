"""Talking to a SPARQL endpoint: whole answers, or an error with the endpoint and the status."""

import http.client
import json
import os
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit

from SPARQLWrapper import JSON, POST, SELECT, SPARQLWrapper

from kgtopic.endpoint.queries import Query, load_query
from kgtopic.errors import KgtopicError

if TYPE_CHECKING:
    from kgtopic.snapshot.embedded import Snapshot

Result = TypeVar("Result")
# A solution as SPARQL's JSON results have it: a term for each bound variable.
Solution = dict[str, dict[str, str]]

GRAPH_PREFIX = "urn:kgtopic:dump:"
USER, PASSWORD = "KGTOPIC_ENDPOINT_USER", "KGTOPIC_ENDPOINT_PASSWORD"
PAGE_ROWS = 200_000
TIMEOUT_SECONDS = 900
PAUSES = (0.5, 2, 8)
_WORTH_RETRYING = (408, 429, 502, 503, 504)


@dataclass(frozen=True)
class Answer:
    """The columns and solutions of a query, and whether the server left further ones out."""

    columns: list[str]
    solutions: list[Solution]
    is_cut: bool = False


class _Wrapper(SPARQLWrapper):
    """Sends through an opener of our own: SPARQLWrapper would install its for the whole program."""

    opener: urllib.request.OpenerDirector

    def _query(self) -> tuple[Any, str]:
        return self.opener.open(self._createRequest(), timeout=TIMEOUT_SECONDS), self.returnFormat


class Endpoint:
    """A SPARQL endpoint with one named graph for each dump. Pass it, or `open(name)`, as a `dump`.

    `named_graph` is the graph of a dump that `dump push` did not load. Credentials come from
    `$KGTOPIC_ENDPOINT_USER` and `$KGTOPIC_ENDPOINT_PASSWORD`.
    """

    def __init__(self, address: str, *, named_graph: str | None = None) -> None:
        if "@" in address.partition("?")[0]:
            raise KgtopicError(
                f"Keep credentials out of the endpoint's address: set {USER} and {PASSWORD}."
            )
        if not address.startswith(("http://", "https://")) or address.split() != [address]:
            raise KgtopicError(
                f"An endpoint's address is like http://localhost:8890/sparql, not {address!r}."
            )
        self.address = address
        self.named_graph = named_graph

    def __repr__(self) -> str:
        return f"Endpoint({self.address!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Endpoint, (self.address,), {"named_graph": self.named_graph}

    def graph_of(self, dump: str) -> str:
        """The IRI of a dump's graph."""
        return self.named_graph or GRAPH_PREFIX + dump

    def pushed(self) -> list[dict[str, str]]:
        """The `graph`, `name`, `date` and time `pushed` of each dump that was pushed."""
        return [
            {name: term["value"] for name, term in row.items()}
            for row in self.answer(load_query("dump-list")).solutions
        ]

    def dates(self) -> dict[str, date]:
        """The date of each pushed dump, by name."""
        rows = [row for row in self.pushed() if row["graph"] == self.graph_of(row["name"])]
        return {
            row["name"]: date.fromisoformat(row["date"][:10])
            for row in sorted(rows, key=lambda row: row["date"])
        }

    def size(self, graph: str) -> int:
        """How many triples a graph has."""
        return int(self.answer(load_query("dump-size"), graph).solutions[0]["triples"]["value"])

    def open(self, name: str) -> "Snapshot":
        """The snapshot of a dump. Its name index is exported on first use, and kept."""
        from kgtopic.endpoint.snapshot import open_on_endpoint

        return open_on_endpoint(self, name)

    def answer(self, query: Query, graph: str | None = None) -> Answer:
        """Every solution of a query, with `graph` as its default graph."""
        first = self._ask(query.text, graph)
        if not first.is_cut:
            return first
        prologue, _, select = query.text.partition("\nSELECT")
        counted = self._ask(
            f"{prologue}\nSELECT (COUNT(*) AS ?rows) WHERE {{ {{ SELECT{select} }} }}", graph
        )
        pages = self.pages(query, graph, int(counted.solutions[0]["rows"]["value"]))
        return Answer(first.columns, [solution for page in pages for solution in page])

    def pages(self, query: Query, graph: str | None, rows: int) -> Iterator[list[Solution]]:
        """The `rows` distinct solutions of a query, however few the server gives at a time.

        Virtuoso refuses `ORDER BY` with a large `OFFSET`. Without it no order is promised, so the
        pages are checked to hold every row once.
        """
        import numpy as np

        from kgtopic.arrays import distinct

        hashes, done = [np.zeros(0, np.int64)], 0
        while done < rows:
            page = self._ask(f"{query.text}\nLIMIT {PAGE_ROWS} OFFSET {done}", graph).solutions
            if not page:
                break
            hashes.append(np.fromiter(map(hash, map(repr, page)), np.int64, len(page)))
            done += len(page)
            yield page
        if (found := len(distinct(np.concatenate(hashes)))) != rows:
            raise KgtopicError(
                f"{self.address} gave {found:,} of the {rows:,} rows of the query {query.name}. "
                "If the "
                "graph is not being changed, raise the server's row limit (Virtuoso: "
                "ResultSetMaxRows)."
            )

    def send(self, address: str, body: bytes, content_type: str) -> bytes:
        """POST to one of the server's services, such as its graph store."""
        request = urllib.request.Request(
            address, body, {"Content-Type": content_type, "Accept": "text/csv, */*"}
        )
        return self._retried(
            lambda: self._opener.open(request, timeout=None).read(), address.partition("?")[0]
        )

    @cached_property
    def is_virtuoso(self) -> bool:
        """Whether the server says that it is Virtuoso."""
        return (
            "virtuoso"
            in self._retried(
                lambda: self._response("ASK {}", None).headers.get("Server", ""), self.address
            ).lower()
        )

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        if not os.environ.get(USER):
            return urllib.request.build_opener()
        passwords, parts = urllib.request.HTTPPasswordMgrWithPriorAuth(), urlsplit(self.address)
        passwords.add_password(
            None,
            f"{parts.scheme}://{parts.netloc}/",
            os.environ[USER],
            os.environ.get(PASSWORD, ""),
        )
        return urllib.request.build_opener(
            urllib.request.HTTPDigestAuthHandler(passwords),
            urllib.request.HTTPBasicAuthHandler(passwords),
        )

    def _response(self, text: str, graph: str | None) -> Any:
        wrapper = _Wrapper(self.address, returnFormat=JSON, defaultGraph=graph, agent="kgtopic")
        wrapper.opener = self._opener
        wrapper.setMethod(POST)
        wrapper.setOnlyConneg(True)
        wrapper.setQuery(text)
        # It guesses the type from the text, and takes the word `added` in a comment for an update.
        wrapper.queryType = SELECT
        return wrapper.query().response

    def _ask(self, text: str, graph: str | None) -> Answer:
        def ask() -> Answer:
            with self._response(text, graph) as response:
                body, headers = response.read(), response.headers
            if (
                response.status == 206 and "X-SPARQL-MaxRows" not in headers
            ) or "X-SQL-State" in headers:
                state = headers.get("X-SQL-State", f"HTTP {response.status}")
                raise KgtopicError(
                    f"{self.address} ran out of time and gave only part of an answer ({state}). "
                    "Raise its query time limit."
                )
            try:
                results = json.loads(body, strict=False)
                return Answer(
                    results["head"]["vars"],
                    results["results"]["bindings"],
                    "X-SPARQL-MaxRows" in headers,
                )
            except (ValueError, KeyError, TypeError) as error:
                raise ConnectionError(
                    f"HTTP {response.status} with {headers.get_content_type()} in place of SPARQL "
                    "results"
                ) from error

        return self._retried(ask, self.address)

    def _retried(self, attempt: Callable[[], Result], address: str) -> Result:
        for pause in (*PAUSES, None):
            try:
                return attempt()
            except HTTPError as error:
                problem = _described(error)
                wait = error.headers.get("Retry-After", "") if error.headers else ""
                pause = min(int(wait), 60) if pause and wait.isdigit() else pause
                is_final = error.code not in _WORTH_RETRYING
            except (OSError, http.client.HTTPException) as error:
                reason = getattr(error, "reason", error)
                problem, is_final = (
                    str(reason),
                    isinstance(reason, ConnectionRefusedError | TimeoutError),
                )
            if is_final or pause is None:
                break
            time.sleep(pause)
        secret = os.environ.get(PASSWORD)
        raise KgtopicError(
            f"{address} failed: {problem.replace(secret, '***') if secret else problem}"
        )


def _described(error: HTTPError) -> str:
    if error.code in (401, 403):
        return (
            f"HTTP {error.code}. "
            f"{'Check' if os.environ.get(USER) else 'Set'} {USER} and {PASSWORD}."
        )
    is_page = error.headers and error.headers.get_content_type() == "text/html"
    said = "" if is_page else error.read(300).decode(errors="replace").strip().partition("\n")[0]
    return f"HTTP {error.code} {error.reason}. {said}".strip()

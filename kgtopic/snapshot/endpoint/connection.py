"""Talking to a SPARQL endpoint: whole answers, or an error with the endpoint and the status."""

import ast
import io
import json
import os
import re
import threading
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

import polars as pl
from SPARQLWrapper import CSV, JSON, POST, SELECT, TURTLE, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

from kgtopic.errors import KgtopicError
from kgtopic.retries import NETWORK_ERRORS, retried
from kgtopic.snapshot.endpoint.queries import Query, load_query

# A solution as SPARQL's JSON results have it: a term for each bound variable.
Solution = dict[str, dict[str, str]]

GRAPH_PREFIX = "urn:kgtopic:dump:"
USER, PASSWORD = "KGTOPIC_ENDPOINT_USER", "KGTOPIC_ENDPOINT_PASSWORD"
PAGE_ROWS = 200_000
TIMEOUT_SECONDS = 900
_MEDIA_TYPES = {CSV: "text/csv", JSON: "application/sparql-results+json", TURTLE: "text/turtle"}
_PROLOGUE = re.compile(r"(?i)(?:\s|#.*|PREFIX[^<]*<[^>]*>|BASE\s*<[^>]*>)*")
_OWN_SLICE = re.compile(r"(?i)(?:\b(?:LIMIT\s+(\d+)|OFFSET\s+\d+)\s*)++(?:#.*\s*)*+\Z")


class OutOfTimeError(KgtopicError):
    """A query passed the server's time limit."""


@dataclass(frozen=True)
class Answer:
    """The columns and solutions of a query."""

    columns: list[str]
    solutions: list[Solution]


class Connection:
    """A SPARQL endpoint with one named graph for each dump."""

    def __init__(self, address: str, *, named_graph: str | None = None) -> None:
        if "@" in address:
            raise KgtopicError(
                f"Keep credentials out of the endpoint's address: set {USER} and {PASSWORD}."
            )
        if not address.startswith(("http://", "https://")) or address.split() != [address]:
            raise KgtopicError(
                "An endpoint's address is like http://localhost:8890/sparql, "
                f"not {address.partition('?')[0]!r}."
            )
        self.address = address
        self.named_graph = named_graph
        self._per_thread = threading.local()

    def __str__(self) -> str:
        # The query of an address may hold a key.
        return self.address.partition("?")[0]

    def __repr__(self) -> str:
        return f"Endpoint({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.address,), {"named_graph": self.named_graph}

    def graph_of(self, dump: str) -> str:
        """The IRI of a dump's graph."""
        return self.named_graph or GRAPH_PREFIX + dump

    def pushed(self) -> list[dict[str, str]]:
        """The rows of the query `dump-list`. An unfinished push has no time `pushed`."""
        return self.table(load_query("dump-list")).to_dicts()

    def size(self, graph: str) -> int:
        """How many triples a graph has."""
        return int(self.table(load_query("dump-size"), graph).item())

    def answer(self, query: Query, graph: str | None = None) -> Answer:
        """Every solution of a query as RDF terms, with `graph` as its default graph."""
        terms = self._whole(query, graph, JSON)
        solutions = [
            {variable: json.loads(term) for variable, term in row.items() if term}
            for row in terms.iter_rows(named=True)
        ]
        return Answer(terms.columns, solutions)

    def document(self, query: Query, graph: str | None = None) -> bytes:
        """The answer to an ASK as JSON, or to a CONSTRUCT or DESCRIBE as Turtle."""

        def ask() -> bytes:
            syntax = JSON if query.form == "ASK" else TURTLE
            body, headers = self._received(query.text, graph, syntax)
            if headers.get_content_type() == "text/html":
                raise ConnectionError("HTTP 200 with text/html in place of SPARQL results")
            if "X-SPARQL-MaxRows" in headers:
                raise self._cut_short(query, int(headers["X-SPARQL-MaxRows"]))
            return body

        return self._retried(ask, self.address)

    def page(self, query: Query, graph: str | None, offset: int, syntax: str = CSV) -> pl.DataFrame:
        """As many solutions from an offset on as the server gives at a time."""
        return self._ask(f"{query.text}\nLIMIT {PAGE_ROWS} OFFSET {offset}", graph, syntax)[0]

    def table(self, query: Query, graph: str | None = None) -> pl.DataFrame:
        """Every solution as plain text, which servers write several times faster than terms."""
        return self._whole(query, graph, CSV)

    def pages(
        self, query: Query, graph: str | None, rows: int, syntax: str = CSV
    ) -> Iterator[pl.DataFrame]:
        """The `rows` distinct solutions of a query, however few the server gives at a time.

        Virtuoso refuses `ORDER BY` with a large `OFFSET`. Without it no order is promised, so the
        pages are checked to hold every row once.
        """
        hashes, done = [pl.Series(dtype=pl.UInt64)], 0
        while done < rows:
            page = self.page(query, graph, done, syntax)
            if page.is_empty():
                break
            hashes.append(page.hash_rows())
            done += len(page)
            yield page
        # Terms that differ in type alone read the same as text, so one whole page is not checked.
        found = done if len(hashes) == 2 else pl.concat(hashes).n_unique()
        if found != rows:
            raise KgtopicError(
                f"{self} gave {found:,} of the {rows:,} rows of the query {query.name}. If the "
                "graph is not being changed, ask for DISTINCT rows, or raise the server's row "
                "limit (Virtuoso: ResultSetMaxRows)."
            )

    def send(self, address: str, body: bytes, content_type: str) -> bytes:
        """POST to one of the server's services, such as its graph store."""
        request = urllib.request.Request(
            address, body, {"Content-Type": content_type, "Accept": "text/csv, */*"}
        )
        return self._retried(lambda: self._opener.open(request, timeout=None).read(), address)

    @cached_property
    def is_virtuoso(self) -> bool:
        """Whether the server says that it is Virtuoso."""
        return (
            "virtuoso"
            in self._retried(
                lambda: self._response("ASK {}", None).headers.get("Server", ""), self.address
            ).lower()
        )

    @property
    def _opener(self) -> urllib.request.OpenerDirector:
        # One for each thread: a digest handler takes the logins of several for failed retries.
        if not hasattr(self._per_thread, "opener"):
            self._per_thread.opener = urllib.request.build_opener(*_logins(self.address))
        return self._per_thread.opener

    def _response(self, text: str, graph: str | None, syntax: str = JSON) -> Any:
        if os.environ.get(USER):
            # For a digest login, SPARQLWrapper would install an opener for the whole program.
            form = {"query": text} | ({"default-graph-uri": graph} if graph else {})
            headers = {"Accept": _MEDIA_TYPES[syntax], "User-Agent": "kgtopic"}
            request = urllib.request.Request(self.address, urlencode(form).encode(), headers)
            return self._opener.open(request, timeout=TIMEOUT_SECONDS)
        wrapper = SPARQLWrapper(
            self.address, returnFormat=syntax, defaultGraph=graph, agent="kgtopic"
        )
        wrapper.setTimeout(TIMEOUT_SECONDS)
        wrapper.setMethod(POST)
        wrapper.setOnlyConneg(True)
        wrapper.setQuery(text)
        # It guesses the type from the text, and takes the word `added` in a comment for an update.
        wrapper.queryType = SELECT
        try:
            return wrapper.query().response
        except SPARQLWrapperException as error:
            # It has moved the body of the HTTP error into its own message.
            cause = cast(HTTPError, error.__context__)
            body = io.BytesIO(ast.literal_eval(str(error).partition("Response:\n")[2] or "b''"))
            raise HTTPError(self.address, cause.code, cause.reason, cause.headers, body) from error

    def _whole(self, query: Query, graph: str | None, syntax: str) -> pl.DataFrame:
        first, is_cut = self._ask(query.text, graph, syntax)
        own_slice = is_cut and _OWN_SLICE.search(query.text)
        if not is_cut or (own_slice and own_slice[1] and int(own_slice[1]) <= len(first)):
            return first
        if own_slice:
            raise self._cut_short(query, len(first))
        end = cast(re.Match[str], _PROLOGUE.match(query.text)).end()
        prologue, select = query.text[:end], query.text[end:]
        counted, _ = self._ask(
            f"{prologue}\nSELECT (COUNT(*) AS ?rows) WHERE {{ {{ {select}\n}} }}", graph, CSV
        )
        return pl.concat(self.pages(query, graph, int(counted.item()), syntax))

    def _cut_short(self, query: Query, rows: int) -> KgtopicError:
        return KgtopicError(
            f"{self} gives at most {rows:,} rows, and {query.name} has more. Take them in parts, "
            f"with LIMIT {rows} and an OFFSET."
        )

    def _received(self, text: str, graph: str | None, syntax: str) -> tuple[bytes, Any]:
        with self._response(text, graph, syntax) as response:
            body, headers = response.read(), response.headers
        is_partial = response.status == 206 and "X-SPARQL-MaxRows" not in headers
        if is_partial or "X-SQL-State" in headers:
            state = headers.get("X-SQL-State", f"HTTP {response.status}")
            raise OutOfTimeError(
                f"{self} ran out of time and gave only part of an answer ({state}). "
                "Ask for less or, if the server is yours, raise its query time limit."
            )
        return body, headers

    def _ask(self, text: str, graph: str | None, syntax: str) -> tuple[pl.DataFrame, bool]:
        """The solutions that the server gives, and whether it left further ones out."""

        def ask() -> tuple[pl.DataFrame, bool]:
            body, headers = self._received(text, graph, syntax)
            is_cut = "X-SPARQL-MaxRows" in headers
            try:
                return _solutions(body, headers.get_content_type(), syntax), is_cut
            except (ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
                raise ConnectionError(
                    f"HTTP 200 with {headers.get_content_type()} in place of SPARQL results"
                ) from error

        return self._retried(ask, self.address)

    def _retried[Result](self, attempt: Callable[[], Result], address: str) -> Result:
        try:
            return retried(attempt, _may_pass)
        except HTTPError as error:
            problem = _described(error)
        except NETWORK_ERRORS as error:
            problem = str(getattr(error, "reason", error))
        secret = os.environ.get(PASSWORD)
        problem = problem.replace(secret, "***") if secret else problem
        # Virtuoso stops a query that runs too long, or that it expects to.
        is_slow = re.search(r"(?i)timed out|time-?out|estimated execution time", problem)
        failure = OutOfTimeError if is_slow else KgtopicError
        raise failure(f"{address.partition('?')[0]} failed: {problem}")


def _may_pass(error: BaseException) -> bool:
    # Servers answer a faulty query with 500, and a query that ran out of time would again.
    if isinstance(error, HTTPError):
        return error.code in (408, 429, 502, 503, 504)
    return not isinstance(getattr(error, "reason", error), ConnectionRefusedError | TimeoutError)


def _solutions(body: bytes, content_type: str, syntax: str) -> pl.DataFrame:
    """A column of text for each variable: its values or, from JSON, its terms as JSON."""
    if syntax == CSV:
        if content_type != "text/csv":
            raise ValueError(content_type)
        return pl.read_csv(body, infer_schema=False, encoding="utf8-lossy").fill_null("")
    results = json.loads(body, strict=False)
    rows = results["results"]["bindings"]
    terms = {
        name: [json.dumps(row[name]) if name in row else "" for row in rows]
        for name in results["head"]["vars"]
    }
    return pl.DataFrame(terms, dict.fromkeys(terms, pl.String))


def _logins(address: str) -> list[urllib.request.BaseHandler]:
    if not os.environ.get(USER):
        return []
    passwords, parts = urllib.request.HTTPPasswordMgrWithPriorAuth(), urlsplit(address)
    passwords.add_password(
        None, f"{parts.scheme}://{parts.netloc}/", os.environ[USER], os.environ.get(PASSWORD, "")
    )
    return [
        urllib.request.HTTPDigestAuthHandler(passwords),
        urllib.request.HTTPBasicAuthHandler(passwords),
    ]


def _described(error: HTTPError) -> str:
    if error.code in (401, 403):
        return (
            f"HTTP {error.code}. "
            f"{'Check' if os.environ.get(USER) else 'Set'} {USER} and {PASSWORD}."
        )
    is_page = error.headers and error.headers.get_content_type() == "text/html"
    said = "" if is_page else error.read(300).decode(errors="replace").strip().partition("\n")[0]
    return f"HTTP {error.code} {error.reason}. {said}".strip()

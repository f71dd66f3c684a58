"""The dumps on a SPARQL endpoint."""

from datetime import date

from kgtopic.snapshot.endpoint.connection import Connection
from kgtopic.snapshot.endpoint.snapshot import open_on_endpoint
from kgtopic.snapshot.interface import Snapshot


class Endpoint(Connection):
    """A SPARQL endpoint with one named graph for each dump. Pass it, or `open(name)`, as a `dump`.

    `named_graph` is the graph of a dump that `dump push` did not load. Credentials come from
    `$KGTOPIC_ENDPOINT_USER` and `$KGTOPIC_ENDPOINT_PASSWORD`.

    >>> kgtopic.Endpoint("http://localhost:8890/sparql").graph_of("3.9")
    'urn:kgtopic:dump:3.9'
    """

    def dates(self, language: str | None = None) -> dict[str, date]:
        """The date of each pushed dump, or of each in one language, by name."""
        rows = [
            row
            for row in self.pushed()
            if row["pushed"] and row["graph"] == self.graph_of(row["name"])
            if language in (None, row["language"] or "en")
        ]
        return {
            row["name"]: date.fromisoformat(row["date"][:10])
            for row in sorted(rows, key=lambda row: row["date"])
        }

    def open(self, name: str) -> Snapshot:
        """The snapshot of a dump. Its name index is exported on first use, and kept."""
        return open_on_endpoint(self, name)

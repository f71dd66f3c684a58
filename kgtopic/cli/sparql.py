"""`kgtopic sparql ...`."""

import json
import re
from argparse import Namespace
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError
from kgtopic.files import output_file

if TYPE_CHECKING:
    from kgtopic.cli.settings import Settings
    from kgtopic.snapshot.endpoint.connection import Answer
    from kgtopic.snapshot.endpoint.queries import Query


@command("sparql list")
def list_all(arguments: Namespace) -> None:
    """List the queries."""
    from kgtopic.snapshot.endpoint.queries import load_query, query_names

    queries = map(load_query, query_names())
    show_table(
        ["query", "parameters", "purpose"],
        [(q.name, ", ".join(q.parameters), q.purpose) for q in queries],
        3,
    )


@command("sparql show", option("QUERY", "a name from `sparql list`"))
def show(arguments: Namespace) -> None:
    """Print a query."""
    from kgtopic.snapshot.endpoint.queries import load_query

    say(load_query(arguments.query).text.rstrip())


@command(
    "sparql run",
    option("QUERY", "a name from `sparql list`, a file, or - for standard input"),
    options.dump(),
    option(
        "--bind VAR=VALUE",
        "a parameter, as in entity=Berlin; repeat for more values",
        action="append",
        default=[],
    ),
    option("--format {csv,json}", "default: by the output's ending, else csv"),
    options.output("FILE"),
)
def run(arguments: Namespace) -> None:
    """Run a query of the library or of your own, read-only, with or without a server."""
    from kgtopic.snapshot.endpoint.serverless import answer_locally, document_locally
    from kgtopic.snapshot.endpoint.snapshot import checked_graph
    from kgtopic.sources.iris import Edition

    settings = settings_of(arguments)
    endpoint, (query, values, dumps) = settings.endpoint, _query(arguments, settings)
    if endpoint:
        found = [checked_graph(endpoint, name) for name in dumps if ":" not in name]
        graph, _, record = found[0] if found else (endpoint.named_graph, 0, {})
        if record.get("language"):
            query = query.in_edition(
                Edition.of_categories(record["language"], record["categories"])
            )
        graph = None if query.names_graphs else graph
        ask, ask_otherwise = (partial(f, graph=graph) for f in (endpoint.answer, endpoint.document))
    else:
        snapshots = list(map(settings.open, dumps))
        query = query.in_edition(snapshots[0].edition)
        ask, ask_otherwise = (
            partial(f, snapshots=snapshots) for f in (answer_locally, document_locally)
        )
    query = query.bind(**values)
    ending = Path(arguments.output or "").suffix.lower()
    as_json = arguments.format == "json" if arguments.format else ending == ".json"
    written: Any = ask(query) if query.form == "SELECT" else ask_otherwise(query)
    if query.form == "SELECT":
        written = _written(written, as_json=as_json)
    elif query.form == "ASK" and not as_json:
        written = json.dumps(json.loads(written)["boolean"]).encode() + b"\n"
    with output_file(arguments.output) as file:
        file.write(written)


def _query(
    arguments: Namespace, settings: Settings
) -> tuple[Query, dict[str, list[str]], list[str]]:
    """The query, the values of its parameters, and the dumps that it reads."""
    from kgtopic.cli.settings import pairs
    from kgtopic.snapshot.endpoint.connection import GRAPH_PREFIX
    from kgtopic.snapshot.endpoint.queries import load_query

    name = arguments.query
    if name == "-" or Path(name).is_file() or Path(name).name != name or _is_own(name):
        from kgtopic.snapshot.endpoint.own_queries import read_query

        settings.spare("query", name)
        query = read_query(name)
    else:
        query = load_query(name)
    values = defaultdict(list)
    for variable, value in pairs(arguments.bind, "--bind VAR=VALUE"):
        values[variable.removeprefix("?")].append(value)
    if not {"old", "new"} <= set(query.parameters):
        return query, values, [settings.dump_name()] if _needs_dump(settings) else []
    if "old" not in values:
        raise KgtopicError("Name the earlier dump with --bind old=NAME; --dump is the later one.")
    dumps = [(values["new"] or [settings.dump_name()])[0], values["old"][0]]
    for side, dump in zip(("new", "old"), dumps, strict=True):
        values[side] = [dump if re.match("https?://|urn:", dump) else GRAPH_PREFIX + dump]
    return query, values, dumps


def _is_own(name: str) -> bool:
    """A name with an ending is of a file, unless the library has that query."""
    from kgtopic.snapshot.endpoint.queries import query_names

    return (
        bool(Path(name).suffix) and Path(name).stem.lower().replace("_", "-") not in query_names()
    )


def _needs_dump(settings: Settings) -> bool:
    """A server that kgtopic has pushed nothing to, such as a public one, is asked as it is."""
    endpoint = settings.endpoint
    return not endpoint or (
        not endpoint.named_graph and (settings.names_dump or bool(endpoint.pushed()))
    )


def _written(answer: Answer, *, as_json: bool) -> bytes:
    import polars as pl

    from kgtopic.spreadsheets import csv_bytes

    if as_json:
        results = {"head": {"vars": answer.columns}, "results": {"bindings": answer.solutions}}
        return json.dumps(results, indent=1).encode() + b"\n"
    cells = {
        name: [row.get(name, {}).get("value") for row in answer.solutions]
        for name in answer.columns
    }
    return csv_bytes(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)))

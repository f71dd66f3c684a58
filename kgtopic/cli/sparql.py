"""`kgtopic sparql ...`."""

import json
import re
from argparse import Namespace
from collections import defaultdict

from kgtopic.cli import options
from kgtopic.cli.commands import command
from kgtopic.cli.options import option, settings_of
from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError
from kgtopic.files import output_file

_QUERY = option("QUERY", "a name from `sparql list`")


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


@command("sparql show", _QUERY)
def show(arguments: Namespace) -> None:
    """Print a query."""
    from kgtopic.snapshot.endpoint.queries import load_query

    say(load_query(arguments.query).text.rstrip())


@command(
    "sparql run",
    _QUERY,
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
    """Run a query on a dump, with or without a server."""
    import polars as pl

    from kgtopic.cli.settings import pairs
    from kgtopic.snapshot.endpoint.connection import GRAPH_PREFIX
    from kgtopic.snapshot.endpoint.queries import load_query
    from kgtopic.snapshot.endpoint.serverless import answer_locally
    from kgtopic.snapshot.endpoint.snapshot import checked_graph
    from kgtopic.spreadsheets import csv_bytes

    settings, query = settings_of(arguments), load_query(arguments.query)
    values = defaultdict(list)
    for name, value in pairs(arguments.bind, "--bind VAR=VALUE"):
        values[name.removeprefix("?")].append(value)
    if "old" in query.parameters:
        if "old" not in values:
            raise KgtopicError(
                "Name the earlier dump with --bind old=NAME; --dump is the later one."
            )
        dumps = [(values["new"] or [settings.dump_name()])[0], values["old"][0]]
        for side, name in zip(("new", "old"), dumps, strict=True):
            values[side] = [name if re.match("https?://|urn:", name) else GRAPH_PREFIX + name]
    else:
        dumps = [settings.dump_name()]
    query = query.bind(**values)
    if endpoint := settings.endpoint:
        graphs = [checked_graph(endpoint, name)[0] for name in dumps if ":" not in name]
        answer = endpoint.answer(query, None if "GRAPH " in query.text else graphs[0])
    else:
        answer = answer_locally(query, list(map(settings.open, dumps)))

    with output_file(arguments.output) as file:
        if arguments.format == "json" or (
            not arguments.format and str(arguments.output).endswith(".json")
        ):
            results = {"head": {"vars": answer.columns}, "results": {"bindings": answer.solutions}}
            file.write(json.dumps(results, indent=1).encode() + b"\n")
        else:
            cells = {
                name: [row.get(name, {}).get("value") for row in answer.solutions]
                for name in answer.columns
            }
            file.write(csv_bytes(pl.DataFrame(cells, dict.fromkeys(cells, pl.String))))

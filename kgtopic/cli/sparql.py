"""`kgtopic sparql ...`."""

import json
import re
from argparse import Namespace
from collections import defaultdict

from kgtopic.cli.printing import say, show_table
from kgtopic.errors import KgtopicError
from kgtopic.files import output_file
from kgtopic.snapshot.endpoint.queries import load_query, query_names


def list_all(arguments: Namespace) -> None:
    """List the queries."""
    queries = map(load_query, query_names())
    show_table(
        ["query", "parameters", "purpose"],
        [(q.name, ", ".join(q.parameters), q.purpose) for q in queries],
        3,
    )


def show(arguments: Namespace) -> None:
    """Print a query."""
    say(load_query(arguments.query).text.rstrip())


def run(arguments: Namespace) -> None:
    """Run a query, and write its results as CSV or as SPARQL's JSON."""
    import polars as pl

    from kgtopic.cli.settings import Settings, pairs
    from kgtopic.snapshot.endpoint.connection import GRAPH_PREFIX
    from kgtopic.snapshot.endpoint.serverless import answer_locally
    from kgtopic.snapshot.endpoint.snapshot import checked_graph
    from kgtopic.spreadsheets import csv_bytes

    settings, query = Settings(arguments), load_query(arguments.query)
    values = defaultdict(list)
    for name, value in pairs(arguments.bind, "--bind VAR=VALUE"):
        values[name.removeprefix("?")].append(value)
    if "old" in query.parameters:
        if "old" not in values:
            raise KgtopicError(
                "Name the earlier dump with --bind old=NAME; --dump is the later one."
            )
        dumps = [(values["new"] or [settings.dump_name()])[0], values["old"][0]]
        for side, dump in zip(("new", "old"), dumps, strict=True):
            values[side] = [dump if re.match("https?://|urn:", dump) else GRAPH_PREFIX + dump]
    else:
        dumps = [settings.dump_name()]
    query = query.bind(**values)
    if endpoint := settings.endpoint:
        graphs = [checked_graph(endpoint, dump)[0] for dump in dumps if ":" not in dump]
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

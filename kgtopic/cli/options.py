"""Declaring options, and those that several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from kgtopic import defaults
from kgtopic.cli.commands import Options

if TYPE_CHECKING:
    from kgtopic.cli.settings import Settings


def option(usage: str, help: str = "", **settings: Any) -> Options:
    """An argument, written as in a usage line.

    Such as `NAME`, `[ENTITY]`, `PATH...`, `--adapt`, `-o --output FILE` or `--format {csv,json}`.
    """
    flags = [word for word in usage.split() if word.startswith("-")]
    value = usage.split()[-1].strip("[].")
    if value in flags:
        settings.setdefault("action", "store_true")
    elif value.startswith("{"):
        settings |= {"choices": value.strip("{}").split(","), "type": str.lower}
    else:
        settings["metavar"] = value
    if nargs := {"...]": "*", "...": "+", "]": "?"}.get(usage.rpartition(value)[2]):
        settings["nargs"] = nargs
    if settings.get("default") not in (None, [], defaults.AUTO):
        help += " (default: %(default)s)"
    names = flags or [settings.pop("dest", value.lower())]
    return lambda parser: parser.add_argument(*names, help=help.strip(), **settings)


def together(*options: Options, title: str = "") -> Options:
    """Several options as one, perhaps under a heading of their own."""

    def add_all(parser: Any) -> None:
        group = parser.add_argument_group(title) if title else parser
        for add in options:
            add(group)

    return add_all


def count(text: str) -> int:
    """A whole number, 0 or more. The parser's message calls it by this function's name."""
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def settings_of(arguments: argparse.Namespace, *, writes: str = "") -> Settings:
    """A command's settings. Importing them loads libraries, which `--help` must not."""
    from kgtopic.cli.settings import Settings

    return Settings(arguments, writes=writes)


def dump(default: str = "") -> Options:
    """The snapshot, here or on an endpoint."""
    return together(
        option("--dump NAME", f"the snapshot{default and f' (default: {default})'}"), ENDPOINT
    )


def output(metavar: str, default: str = "standard output") -> Options:
    """Where the result goes."""
    return option(f"-o --output {metavar}", f"default: {default}")


def _encoder(parser: Any) -> None:
    either = parser.add_mutually_exclusive_group()
    named = "a sentence encoder's hub name or folder (default: MiniLM, by the posts' language)"
    option("--encoder NAME", named, default=defaults.AUTO)(either)
    none = "do without one, and without any download"
    option("--no-encoder", none, dest="encoder", action="store_const", const=None)(either)


BY_DATE = "the newest dated on or before the last training post"
READING = together(
    option(
        "--column FIELD=NAME",
        "the column of a field: text=body, text=data.text or text=#6",
        action="append",
        default=[],
    ),
    option("--date-order {dmy,mdy,ymd}", "for dates such as 01/02/2020"),
    option("--label-separator TEXT", "what parts the labels in a cell; '' for nothing"),
    option("--format {table,json,lines}", "lines: one post on each line"),
    option("--encoding NAME", "if not UTF-8 or UTF-16; cp1252 for Excel's plain CSV"),
    title="reading posts (worked out from the file if not given)",
)
POSTS = together(option("[POSTS...]", "files, folders or globs; - for standard input"), READING)
ENDPOINT = together(
    option("--endpoint URL"),
    option("--named-graph IRI", "the dump's graph, if `dump push` did not make it"),
    title="a SPARQL endpoint (credentials: $KGTOPIC_ENDPOINT_USER and _PASSWORD)",
)
MODELLING = together(
    option("--topics TOML", "[topics.NAME] tables (default: those of kgtopic.toml)"),
    option("--no-graph", "do without a snapshot"),
    _encoder,
    option("--seed N", type=count, default=defaults.SEED),
)
DEPTH = option("--depth N", "steps below a root category", type=count, default=defaults.DEPTH)
ROOTS = together(
    option(
        "--topic ROOT",
        "a category (War) or a class (dbo:Weapon); repeat for more roots",
        action="append",
    ),
    DEPTH,
)
MODEL = option("MODEL")
MOVED = together(
    dump("the model's own"), option("--encoder DIR", "the model's encoder, if its folder has moved")
)
FAST = option("--fast", "never run the transformer: far faster, and a little less right")
BY = option("--by {day,week,month,quarter,year}", "the length of an epoch", default=defaults.PERIOD)
SCHEDULER = option("--scheduler ADDRESS", "pass over Parquet posts on this Dask cluster")
MODEL_OPTIONS = option(
    "--set OPTION=VALUE", "an option of the model, as in epochs=5", action="append"
)

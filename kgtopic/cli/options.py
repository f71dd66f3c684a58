"""The options that several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from kgtopic import defaults
from kgtopic.cli.commands import Options

if TYPE_CHECKING:
    from kgtopic.cli.settings import Settings


def option(*names: str, **settings: Any) -> Options:
    """One argument, to be added to a command."""
    return lambda parser: parser.add_argument(*names, **settings)


def count(text: str) -> int:
    """A whole number, 0 or more. The parser's message calls it by this function's name."""
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def reading(parser: argparse.ArgumentParser) -> None:
    """How to read the posts."""
    group = parser.add_argument_group("reading posts (worked out from the file if not given)")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the column that holds a field, as in text=body",
    )
    group.add_argument(
        "--date-order", choices=["dmy", "mdy"], type=str.lower, help="for dates such as 01/02/2020"
    )
    group.add_argument(
        "--label-separator", metavar="TEXT", help="what parts the labels in a cell; '' for nothing"
    )
    group.add_argument("--format", choices=["table", "json", "lines"], type=str.lower)


def posts(parser: argparse.ArgumentParser) -> None:
    """The posts, which `kgtopic.toml` may name instead."""
    parser.add_argument(
        "posts", nargs="*", metavar="POSTS", help="files, folders or globs; - for standard input"
    )
    reading(parser)


def endpoint(parser: argparse.ArgumentParser) -> None:
    """A SPARQL endpoint in place of this machine's snapshots."""
    group = parser.add_argument_group(
        "a SPARQL endpoint (credentials: $KGTOPIC_ENDPOINT_USER and _PASSWORD)"
    )
    group.add_argument("--endpoint", metavar="URL")
    group.add_argument(
        "--named-graph", metavar="IRI", help="the dump's graph, if `dump push` did not make it"
    )


def dump(default: str = "") -> Options:
    """The snapshot."""

    def add(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--dump", metavar="NAME", help=f"the snapshot{default and f' (default: {default})'}"
        )
        endpoint(parser)

    return add


def output(metavar: str, default: str = "standard output") -> Options:
    """Where the result goes."""
    return option("-o", "--output", metavar=metavar, help=f"default: {default}")


def modelling(parser: argparse.ArgumentParser) -> None:
    """What a model may use."""
    parser.add_argument(
        "--topics", metavar="TOML", help="[topics.NAME] tables (default: those of kgtopic.toml)"
    )
    parser.add_argument("--no-graph", action="store_true", help="do without a snapshot")
    encoders = parser.add_mutually_exclusive_group()
    encoders.add_argument(
        "--encoder",
        metavar="NAME",
        default=defaults.AUTO,
        help=f"a sentence encoder's hub name or folder (default: {defaults.ENCODER})",
    )
    encoders.add_argument(
        "--no-encoder",
        dest="encoder",
        action="store_const",
        const=None,
        help="do without one, and without any download",
    )
    parser.add_argument("--seed", type=count, default=defaults.SEED)


BY_DATE = "the newest dated on or before the last training post"
ROOTS = (
    option(
        "--topic",
        action="append",
        metavar="ROOT",
        help="a category (War) or a class (dbo:Weapon); repeat for more roots",
    ),
    option(
        "--depth",
        type=count,
        default=defaults.DEPTH,
        help="steps below a root category (default: %(default)s)",
    ),
)
SCHEDULER = option(
    "--scheduler", metavar="ADDRESS", help="pass over Parquet posts on this Dask cluster"
)
MODEL_OPTIONS = option(
    "--set",
    action="append",
    default=[],
    metavar="OPTION=VALUE",
    help="an option of the model ctm, as in epochs=5",
)


def settings_of(arguments: argparse.Namespace, *, writes: str = "") -> "Settings":
    """A command's settings. Importing them loads libraries, which `--help` must not."""
    from kgtopic.cli.settings import Settings

    return Settings(arguments, writes=writes)

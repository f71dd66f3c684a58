"""The command line, which only parses, calls and prints."""

import sys
from collections.abc import Sequence

from kgtopic.cli.commands import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    parser = build_parser()
    arguments = parser.parse_args(sys.argv[1:] or ["--help"] if argv is None else argv)
    # Imported only now, so that `--help` and mistakes in the arguments are answered at once.
    from kgtopic.cli.running import run

    return run(lambda: arguments.handler(arguments))

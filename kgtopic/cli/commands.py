"""Declaring commands, and building the parser from them."""

import argparse
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NoReturn

import kgtopic

Options = Callable[[argparse.ArgumentParser], object]
Handler = Callable[[argparse.Namespace], None]

# Each module declares commands, and imports libraries only inside its handlers. `--help` lists
# the commands under these headings.
_HEADINGS = {
    "demo": "set up",
    "dumps": "set up",
    "models": "models",
    "studies": "scores and studies",
    "features": "the graph",
    "roots": "the graph",
    "sparql": "the graph",
    "enrichment": "links and images in posts",
}
_GROUPS = {
    "dump": "fetch, load and inspect dumps of DBpedia or Wikipedia",
    "media": "annotate the images of posts",
    "roots": "find and propose the roots of topic graphs",
    "sparql": "list, show and run the SPARQL queries",
}
_COMMANDS: dict[str, tuple[Handler, Sequence[Options]]] = {}


def command(name: str, *options: Options) -> Callable[[Handler], Handler]:
    """Make a function the handler of `kgtopic NAME`. Its docstring is the command's help."""

    def register(handler: Handler) -> Handler:
        _COMMANDS[name] = handler, options
        return handler

    return register


def build_parser() -> Parser:
    """The parser of the whole command line."""
    parser = Parser(
        prog="kgtopic",
        usage="kgtopic COMMAND ...",
        description=kgtopic.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"kgtopic {kgtopic.__version__}")
    top = parser.add_subparsers(
        prog="kgtopic", required=True, metavar="COMMAND", help=argparse.SUPPRESS
    )
    groups = {"": top}
    listing: dict[str, dict[str, str]] = {heading: {} for heading in _HEADINGS.values()}
    for module in _HEADINGS:
        import_module(f"kgtopic.cli.{module}")
    for name, (handler, options) in _COMMANDS.items():
        group, _, last = name.rpartition(" ")
        if group not in groups:
            outer = top.add_parser(group, description=_GROUPS[group])
            groups[group] = outer.add_subparsers(required=True, metavar="COMMAND")
        text = handler.__doc__ or name
        summary = text[0].lower() + text[1:-1]
        heading = _HEADINGS[handler.__module__.rpartition(".")[2]]
        listing[heading][group or name] = _GROUPS.get(group, summary)
        own = groups[group].add_parser(last, help=summary, description=text)
        own.set_defaults(handler=handler)
        for add in options:
            add(own)
    sections = (
        f"{heading}:\n" + "".join(f"  {name:16}{text}\n" for name, text in commands.items())
        for heading, commands in listing.items()
    )
    parser.epilog = "\n".join([*sections, "New here? Run `kgtopic demo`."])
    return parser


class Parser(argparse.ArgumentParser):
    """Answers a mistake with one line, which offers the nearest option."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse an unknown option in the command that it was given to."""
        if not self._subparsers:
            self._refuse_unknown(args or [])
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        """Exit with the message."""
        from kgtopic.files import harmless

        sentence = message if message.endswith((".", "?")) else f"{message}."
        self.exit(2, f"error: {harmless(sentence)} See `{self.prog} --help`.\n")

    def _refuse_unknown(self, words: Sequence[str]) -> None:
        for word in words[: words.index("--")] if "--" in words else words:
            option = word.partition("=")[0]
            if (
                option.startswith("--")
                and " " not in option
                and option not in self._option_string_actions
            ):
                from kgtopic.errors import suggestion

                self.error(
                    f"there is no option {option}.{suggestion(option, self._option_string_actions)}"
                )

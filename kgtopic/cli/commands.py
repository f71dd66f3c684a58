"""Declaring commands, and building the parser from them."""

import argparse
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NoReturn

import kgtopic

Options = Callable[[argparse.ArgumentParser], object]
Handler = Callable[[argparse.Namespace], None]

# Each declares commands, and imports libraries only inside its handlers.
_MODULES = ("demo", "dumps", "features", "roots", "models", "studies", "enrichment", "sparql")
_GROUPS = {
    "dump": "fetch, load and inspect DBpedia dumps",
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


def build_parser() -> "Parser":
    """The parser of the whole command line."""
    parser = Parser(
        prog="kgtopic", description=kgtopic.__doc__, epilog="New here? Run `kgtopic demo`."
    )
    parser.add_argument("--version", action="version", version=f"kgtopic {kgtopic.__version__}")
    groups = {"": parser.add_subparsers(required=True, metavar="COMMAND")}
    for module in _MODULES:
        import_module(f"kgtopic.cli.{module}")
    for name, (handler, options) in _COMMANDS.items():
        group, _, last = name.rpartition(" ")
        if group not in groups:
            outer = groups[""].add_parser(group, help=_GROUPS[group], description=_GROUPS[group])
            groups[group] = outer.add_subparsers(required=True, metavar="COMMAND")
        text = handler.__doc__ or name
        own = groups[group].add_parser(last, help=text[0].lower() + text[1:-1], description=text)
        own.set_defaults(handler=handler)
        for add in options:
            add(own)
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

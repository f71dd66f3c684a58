"""A command's settings: its arguments, and `kgtopic.toml` for what they leave out."""

import json
import logging
from argparse import Namespace
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgtopic.errors import KgtopicError, listed
from kgtopic.posts.files import would_read
from kgtopic.posts.reader import PostReader
from kgtopic.snapshot.interface import Snapshot
from kgtopic.snapshot.store import Dump, list_snapshots, open_snapshot
from kgtopic.topics import Topic, read_settings

if TYPE_CHECKING:
    from kgtopic.models.model import Model
    from kgtopic.snapshot.endpoint.store import Endpoint

logger = logging.getLogger(__name__)

FILE = Path("kgtopic.toml")
_ENDINGS = "csv tsv json jsonl ndjson parquet xlsx xls ods gz bz2 xz zst zip".split()
_FITTING_ENDINGS = {
    "csv": ["csv"],
    "toml": [],
    "jsonl": ["jsonl", "ndjson", "json"],
    "csv, .jsonl or .parquet": ["csv", "jsonl", "ndjson", "parquet"],
}


class Settings:
    """Reads the arguments that several commands share. `writes` is the output file's format."""

    def __init__(self, arguments: Namespace, *, writes: str = "") -> None:
        self._arguments = arguments
        self._file = read_settings(FILE) if FILE.exists() else {}
        self.spare("settings", FILE)
        for role in ("topics", "categories"):
            self.spare(role, getattr(arguments, role, None))
        self._target = getattr(arguments, "output", None) and Path(arguments.output)
        if self._target and self._target.resolve().suffix == ".snapshot":
            raise KgtopicError(
                f"The output {self._target} would replace a snapshot, or be taken for one. "
                "Give another name."
            )
        if writes:
            self.spare("model", getattr(arguments, "model", None))
            ending = Path(arguments.output or "").suffix.lower().lstrip(".")
            if ending in _ENDINGS and ending not in _FITTING_ENDINGS[writes]:
                raise KgtopicError(
                    f"The output is plain .{writes}, so its name cannot end in .{ending}."
                )

    @property
    def names_posts(self) -> bool:
        """Whether there are posts to read."""
        return bool(self._arguments.posts or self._file.get("posts"))

    def posts(self) -> PostReader:
        """The posts."""
        paths = self._arguments.posts or self._file.get("posts")
        paths = [paths] if isinstance(paths, str) else paths
        if not paths:
            raise KgtopicError(f'Name the posts, or set posts = "FILE" in {FILE}.')
        columns = self._file.get("columns", {})
        if (
            not isinstance(paths, list)
            or not isinstance(columns, dict)
            or not all(isinstance(v, str) for v in [*paths, *columns.values()])
        ):
            raise KgtopicError(f'{FILE}: write posts = "FILE", and under [columns] text = "NAME".')
        reader = PostReader(
            list(map(Path, paths)),
            columns=columns | dict(pairs(self._arguments.column, "--column FIELD=NAME")),
            date_order=self._arguments.date_order,
            label_separator=self._arguments.label_separator,
            format=self._arguments.format,
            encoding=self._arguments.encoding,
        )
        for file in [] if reader.is_standard_input else reader.files:
            self.spare("posts", file.path)
        if "-" in paths and Path("/dev/stdin").is_file():
            self.spare("posts", "/dev/stdin")
        for path in paths:
            if self._target and would_read(path, self._target):
                raise KgtopicError(
                    f"The output {self._target} would be read with the posts of {path} the next "
                    "time. Write it somewhere else."
                )
        return reader

    @cached_property
    def endpoint(self) -> Endpoint | None:
        """The SPARQL endpoint, if there is one."""
        address, graph = self._text("endpoint"), self._text("named_graph")
        if not address:
            if graph:
                raise KgtopicError("A named graph needs an endpoint: give --endpoint URL.")
            return None
        from kgtopic.snapshot.endpoint.store import Endpoint

        return Endpoint(address, named_graph=graph)

    def open(self, name: str) -> Snapshot:
        """A snapshot, here or on the endpoint."""
        return self.endpoint.open(name) if self.endpoint else open_snapshot(name)

    @property
    def names_dump(self) -> bool:
        """Whether a dump is named."""
        return bool(self._text("dump"))

    def dump_name(self) -> str:
        """The name of the dump, for a command that cannot choose one by date."""
        if name := self._text("dump"):
            return name
        names = self.endpoint.dates() if self.endpoint else list_snapshots()
        if len(names) == 1:
            return next(iter(names))
        raise KgtopicError(f"Name a snapshot with --dump. Loaded: {listed(names)}.")

    def snapshot(self) -> Snapshot:
        """The snapshot that must be named."""
        return self.open(self.dump_name())

    def dump(self, *, from_file: bool = True) -> Dump:
        """The snapshot named, or else where to choose one."""
        name = self._text("dump") if from_file else self._arguments.dump
        return self.open(name) if name and self.endpoint else name or self.endpoint

    def dumps(self) -> Dump | list[Dump]:
        """The snapshots that `--dump NAME...` names, or else `dump`."""
        names = getattr(self._arguments, "dumps", [])
        return [self.open(name) if self.endpoint else name for name in names] or self.dump()

    def model(self) -> Model:
        """The model that the command names."""
        from kgtopic.models.model import load_model

        arguments = self._arguments
        return load_model(
            arguments.model, dump=self.dump(from_file=False), encoder=arguments.encoder
        )

    def topics(self) -> Path | None:
        """The file that describes the topics."""
        if not self._arguments.topics:
            return FILE if "topics" in self._file else None
        path = Path(self._arguments.topics)
        unused = read_settings(path).keys() - {"topics", "constraints"}
        if unused and path.resolve() != FILE.resolve():
            logger.warning(
                "%s: not using %s; those count only in %s.", path, listed(sorted(unused)), FILE
            )
        return path

    def roots(self) -> Topic | None:
        """The topic that `--topic` gives the roots of."""
        roots = self._arguments.topic
        return Topic.of_roots(roots, depth=self._arguments.depth) if roots else None

    def folder(self, default: str) -> Path:
        """The output folder. Ask for it before the posts, which it is checked against."""
        from kgtopic.files import output_folder

        folder = output_folder(self._text("output") or default)
        self._target = folder / "results.csv"
        return folder

    def modelling(self) -> dict[str, Any]:
        """The keywords that training, evaluation and the longitudinal study share."""
        arguments = self._arguments
        shared = {"graph": not arguments.no_graph, "topics": self.topics(), "seed": arguments.seed}
        shared["encoder"] = arguments.encoder
        if getattr(arguments, "set", None):
            shared["options"] = {
                name: _typed(value) for name, value in pairs(arguments.set, "--set OPTION=VALUE")
            }
        return shared | {"dump": None if arguments.no_graph else self.dumps()}

    def spare(self, role: str, path: str | Path | None) -> None:
        """Refuse an output that would replace one of the command's inputs."""
        output = getattr(self._arguments, "output", None)
        if output and path and Path(path).resolve() == Path(output).resolve():
            raise KgtopicError(f"The output {output} would replace the {role}. Give another name.")

    def _text(self, key: str) -> str | None:
        value = getattr(self._arguments, key, None) or self._file.get(key)
        if value is not None and not isinstance(value, str):
            raise KgtopicError(f'{FILE}: {key} is text in quotes, as in {key} = "{value}".')
        return value


def pairs(texts: list[str], form: str) -> list[tuple[str, str]]:
    """Split arguments at their first `=`."""
    for text in texts:
        if "=" not in text:
            raise KgtopicError(f"Write {form}, not {text!r}.")
    return [(name.strip(), value) for name, _, value in (text.partition("=") for text in texts)]


def _typed(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text

"""The table of sources, and the questions that are put to all of them."""

import logging
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from kgtopic.errors import KgtopicError, listed
from kgtopic.registry import Registry
from kgtopic.sources.source import Release, Source

logger = logging.getLogger(__name__)

SOURCES: Registry[Source] = Registry(
    "source",
    "kgtopic.sources",
    {"dbpedia": "dbpedia.source:DBpedia", "wikipedia": "wikipedia.source:Wikipedia"},
)
# A release that is this much older than the posts has a rival in a later source.
_OLD_DAYS = 120
_PACKED = (".gz", ".bz2", ".bzip2")


def release_named(name: str) -> Release | None:
    """The release of a name such as `3.7`, `2022.12.01`, `2016-10-de` or `enwiki-2026-10`."""
    return next(filter(None, (source.release(name) for source in SOURCES.values())), None)


def release_date(name: str) -> date | None:
    """The last day that the release of that name may know of, if there is such a release."""
    release = release_named(name)
    return release.date if release else None


def fetch_advice(day: date, language: str, later_than: date = date.min) -> str:
    """The commands that get the newest dumps which fit posts up to `day`, or nothing."""
    found = (source.release_for(day, language) for source in SOURCES.values())
    fitting = [release for release in found if release and release.date > later_than]
    if not fitting:
        return ""
    first, *others = fitting
    advice = f"Run `kgtopic dump fetch {first.name}`"
    for other in others:
        if (other.date - first.date).days > _OLD_DAYS:
            advice += f", or `kgtopic dump fetch {other.name}` if that is still online"
    return advice + "."


def dump_files(paths: Sequence[Path]) -> tuple[Source, list[Path]]:
    """The dump files among files and folders, each once, and the source that they are from."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise KgtopicError(f"{path} does not exist.")
        files = _files_in(path) if path.is_dir() else [path]
        if not files or not _source_of(files[0]):
            endings = [f".{ending}" for source in SOURCES.values() for ending in source.endings]
            raise KgtopicError(
                f"Found no dump file at {path}. Their names end in one of {listed(endings)}, "
                "perhaps followed by .gz or .bz2."
            )
        found.update((file.resolve(), file) for file in files)
    examples = {_source_of(file): file for file in found.values()}
    if len(examples) != 1:
        raise KgtopicError(
            f"A snapshot is of one source, so load {listed(examples.values())} apart. "
            "--classes-from gives a Wikipedia dump the classes of a DBpedia snapshot."
            if examples
            else "Name the dump's files or folders."
        )
    return SOURCES[str(*examples)], list(found.values())


def _source_of(file: Path) -> str | None:
    plain = file.with_suffix("") if file.suffix.lower() in _PACKED else file
    # The parts of a large Wikipedia dump end in `.xml-p1p41242`.
    ending = plain.suffix.lower().removeprefix(".").partition("-")[0]
    return next((name for name, source in SOURCES.items() if ending in source.endings), None)


def _files_in(folder: Path) -> list[Path]:
    files: list[Path] = []
    others: list[Path] = []
    for file in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.is_file() and not is_hidden:
            (files if _source_of(file) else others).append(file)
    if files and others:
        logger.info("Left out what is not a dump file: %s", listed(f.name for f in others))
    return files

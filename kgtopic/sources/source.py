"""What a source of dumps says: its releases, their files, and the facts in those."""

import calendar
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgtopic.errors import KgtopicError
from kgtopic.sources.iris import Edition

if TYPE_CHECKING:
    import polars as pl

    from kgtopic.sources.facts import FactBatch


# These parts double a download, so they are fetched only if asked for.
LARGE_PARTS = ("page_links", "anchors")


@dataclass(frozen=True)
class Release:
    """A dump that can be fetched. `date` is the last day that it may know of."""

    name: str
    date: date
    source: str
    version: str
    language: str = "en"


@dataclass(frozen=True)
class ReleaseFile:
    """A part of a release, such as `labels`, and the addresses that its file may have.

    `digest` is the name of a hash function and the file's value, if the server lists one.
    """

    part: str
    addresses: Sequence[str]
    digest: tuple[str, str] | None = None
    is_required: bool = False


class DumpReader(ABC):
    """Reads the files of one dump. `day` is the date that the user gave it, if any.

    Once the facts are read, `sources` describes each file, and `day` is where the dump's knowledge
    ends, if the files tell.
    """

    edition: Edition

    def __init__(self, paths: Sequence[Path], day: date | None) -> None:
        self.paths, self.day = paths, day
        self.sources: list[dict[str, Any]] = []

    @abstractmethod
    def facts[Result](self, use: Callable[[FactBatch], Result]) -> Iterator[Result]:
        """What `use` makes of each batch of facts, in order. It is called on several threads."""

    @abstractmethod
    def without_entities(self) -> KgtopicError:
        """The error for files that name no entity."""

    @abstractmethod
    def triples(self) -> Iterator[pl.DataFrame]:
        """Batches of `subject`, `predicate` and `object`, as N-Triples, with canonical IRIs."""


class Source(ABC):
    """A publisher of dumps. A subclass gets a line in `SOURCES`."""

    # The endings of its files, before any that say how they are packed.
    endings: tuple[str, ...]
    # Whether its files say where their knowledge ends.
    is_dated = False
    # Whether its classes are infoboxes.
    has_infoboxes = False

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def release(self, name: str) -> Release | None:
        """The release that a name stands for, if it is of this source."""

    @abstractmethod
    def release_for(self, day: date, language: str) -> Release | None:
        """The newest release that knows nothing later than `day`."""

    @abstractmethod
    def files_of(self, release: Release, mirror: str | None) -> list[ReleaseFile]:
        """Where the files of a release are. This may ask a server."""

    @abstractmethod
    def reader(self, paths: Sequence[Path], day: date | None) -> DumpReader:
        """Open some of its files."""


def month_end(year: int, month: int) -> date:
    """The last day of a month."""
    return date(year, month, calendar.monthrange(year, month)[1])

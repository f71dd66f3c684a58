"""Downloading a release: its size first, then each file, resumed until it is whole."""

import bz2
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from filelock import FileLock

from kgtopic import progress
from kgtopic.errors import KgtopicError
from kgtopic.retries import NETWORK_ERRORS, Result, retried
from kgtopic.sources.catalogue import release_addresses
from kgtopic.sources.files import DamagedFileError

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
_LARGE_PARTS = ("page_links", "anchors")
# What the opening of each part's file must hold.
_MARKS = {
    "labels": b"#label>",
    "redirects": b"wikiPageRedirects>",
    "disambiguations": b"wikiPageDisambiguates>",
    "types": b"#type>",
    "transitive_types": b"#type>",
    "categories": b"subject>",
    "tree": b"/skos/core#",
    "abstracts": b"#comment>",
    "ontology": b"rdf:RDF",
}


@dataclass(frozen=True)
class RemoteFile:
    """A part of a release on a server. `version` is its ETag or date, if it has one."""

    part: str
    address: str
    size: int | None
    version: str


class Download:
    """The files that kgtopic needs of a release. Making one asks the server for their sizes."""

    def __init__(
        self, name: str, folder: Path, *, mirror: str | None = None, page_links: bool = False
    ) -> None:
        if mirror and (not mirror.startswith(("http://", "https://")) or {*mirror} & {*"@?"}):
            raise KgtopicError(
                "A mirror's address is like https://example.org/dbpedia, "
                "with no credentials and no query."
            )
        self.name, self.folder = name, folder
        self.files: list[RemoteFile] = []
        for part, addresses in release_addresses(name, mirror).items():
            if part in _LARGE_PARTS and not page_links:
                continue
            if found := next(
                filter(None, (_described(part, address) for address in addresses)), None
            ):
                self.files.append(found)
            elif part == "labels":
                raise KgtopicError(
                    f"{addresses[0]} is not there (HTTP 404), and a dump needs its labels. "
                    "Check the release's name, or give --mirror."
                )
            else:
                logger.warning(
                    "%s is not there (HTTP 404). The snapshot will lack it.", addresses[0]
                )
        total = sum(file.size or 0 for file in self.files)
        logger.info(
            "%s is %d files and %s MB, to be kept in %s.",
            name,
            len(self.files),
            f"{total / 1e6:,.1f}",
            folder,
        )

    def run(self) -> list[Path]:
        """Fetch what is not here yet, and return all the files."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            wanted = [file for file in self.files if not self._is_here(file)]
            self._claim_folder(wanted)
            needed = sum(file.size or 0 for file in wanted)
            begun = sum(path.stat().st_size for path in self.folder.glob(".*.part"))
            if needed - begun > (free := shutil.disk_usage(self.folder).free):
                raise KgtopicError(
                    f"The download needs {needed / 1e6:,.0f} MB, "
                    f"and {self.folder} has {free / 1e6:,.0f} MB free. Give --folder."
                )
            with progress.task("Downloading", needed or None) as advance:
                for file in wanted:
                    _fetch(file, self._path(file), advance)
        return list(map(self._path, self.files))

    @contextmanager
    def discarding_damage(self) -> Iterator[None]:
        """Delete a file that turns out to be damaged, so that the next fetch gets it again."""
        try:
            yield
        except DamagedFileError as error:
            error.path.unlink()
            raise KgtopicError(
                f"{error.path.name} came cut short or damaged, and is deleted. Fetch again."
            ) from error

    def _claim_folder(self, wanted: list[RemoteFile]) -> None:
        """Releases name their files alike, so one would replace another's, or take them for its."""
        mark = self.folder / ".release"
        if mark.exists():
            others = [] if mark.read_text() == self.name else [f"release {mark.read_text()}"]
        else:
            others = [f"another {path.name}" for path in map(self._path, wanted) if path.exists()]
        if others:
            raise KgtopicError(
                f"{self.folder} holds {others[0]}. Give {self.name} a --folder of its own."
            )
        mark.write_text(self.name)

    def _path(self, file: RemoteFile) -> Path:
        return self.folder / file.address.rpartition("/")[2]

    def _is_here(self, file: RemoteFile) -> bool:
        return self._path(file).exists() and file.size in (None, self._path(file).stat().st_size)


def _described(part: str, address: str) -> RemoteFile | None:
    """Asks for the first byte, because some servers refuse HEAD."""

    def ask() -> RemoteFile | None:
        try:
            with _opened(address, {"Range": "bytes=0-0"}) as response:
                headers, is_part = response.headers, response.status == 206
        except HTTPError as error:
            if error.code in (404, 410):
                return None
            raise
        size = headers.get("Content-Range" if is_part else "Content-Length", "").rpartition("/")[2]
        version = headers.get("ETag") or headers.get("Last-Modified", "")
        return RemoteFile(part, address, int(size) if size.isdigit() else None, version)

    return _retried(ask, address)


def _fetch(file: RemoteFile, path: Path, advance: progress.Advance) -> None:
    partial, stamp = (path.with_name(f".{path.name}.{ending}") for ending in ("part", "version"))
    version = f"{file.size} {file.version}"
    if not (partial.exists() and stamp.exists() and stamp.read_text() == version):
        partial.write_bytes(b"")
        stamp.write_text(version)
    furthest = partial.stat().st_size
    advance(furthest)

    def finishes() -> bool:
        """An attempt that brought new bytes is no failure, however it ended."""
        nonlocal furthest
        try:
            if file.size is None or partial.stat().st_size < file.size:
                _append(file, partial, advance)
        except NETWORK_ERRORS:
            if partial.stat().st_size <= furthest:
                raise
            furthest = partial.stat().st_size
            return False
        return True

    while not _retried(finishes, file.address):
        pass
    stamp.unlink()
    if file.size not in (None, partial.stat().st_size) or not _opens_rightly(file, partial):
        partial.unlink()
        raise KgtopicError(
            f"{file.address} is not the {file.part} file of a DBpedia release. "
            "Try another --mirror."
        )
    partial.replace(path)


def _append(file: RemoteFile, partial: Path, advance: progress.Advance) -> None:
    have = partial.stat().st_size
    with _opened(file.address, {"Range": f"bytes={have}-"} if have else {}) as response:
        resumes = response.headers.get("Content-Range", "").startswith(f"bytes {have}-")
        advance(0 if resumes else -have)
        with partial.open("ab" if resumes else "wb") as output:
            while block := response.read1(1 << 20):
                output.write(block)
                advance(len(block))
    if file.size and partial.stat().st_size < file.size:
        raise ConnectionError(
            f"the connection closed after {partial.stat().st_size:,} of {file.size:,} bytes"
        )


def _opens_rightly(file: RemoteFile, partial: Path) -> bool:
    try:
        with (bz2.open if file.address.endswith(("bz2", "bzip2")) else open)(
            partial, "rb"
        ) as content:
            opening = content.read(1 << 16)
    except (OSError, EOFError):
        return False
    has_triples = any(line.startswith(b"<") for line in opening.splitlines())
    return _MARKS.get(file.part, b"dbpedia.org/") in opening or (
        not has_triples and not opening[:1].strip(b"#")
    )


def _opened(address: str, headers: dict[str, str]) -> Any:
    return urlopen(
        Request(address, headers={"User-Agent": "kgtopic", **headers}), timeout=TIMEOUT_SECONDS
    )


def _retried(attempt: Callable[[], Result], address: str) -> Result:
    def may_pass(error: BaseException) -> bool:
        return not isinstance(error, HTTPError) or error.code >= 500 or error.code in (408, 429)

    try:
        return retried(attempt, may_pass)
    except NETWORK_ERRORS as error:
        reason = (
            f"HTTP {error.code}"
            if isinstance(error, HTTPError)
            else getattr(error, "reason", error)
        )
        raise KgtopicError(
            f"Cannot fetch {address}: {reason}. Run the command again to resume, or give --mirror."
        ) from error

"""Downloading a release: its size first, then each file, resumed until it is whole."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from kgtopic import progress
from kgtopic.errors import KgtopicError, counted
from kgtopic.retries import NETWORK_ERRORS
from kgtopic.sources.catalogue import SOURCES, release_named
from kgtopic.sources.files import DamagedFileError, checksum, opening_of
from kgtopic.sources.requests import headers_at, opened, persisted
from kgtopic.sources.source import LARGE_PARTS, ReleaseFile

logger = logging.getLogger(__name__)

# What the opening of each part's file must hold, if there is no checksum to go by.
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
    "pages": b"<mediawiki",
}


@dataclass(frozen=True)
class RemoteFile:
    """A part of a release on a server. `version` is its ETag or date, if it has one."""

    part: str
    address: str
    size: int | None
    version: str
    digest: tuple[str, str] | None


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
        release = release_named(name)
        if not release:
            raise KgtopicError(
                f"There is no release {name}. DBpedia's are 3.6 to 3.9, 2014, 2015-04 to 2016-10, "
                "and Databus versions such as 2022.12.01 and 2025-12-01; in another language, "
                "2016-10-de. Wikipedia's are like enwiki-2026-10."
            )
        self.name, self.folder, self.source = name, folder, SOURCES[release.source]
        self.files: list[RemoteFile] = []
        for file in self.source.files_of(release, mirror):
            if file.part in LARGE_PARTS and not page_links:
                continue
            if found := next(filter(None, (_described(file, a) for a in file.addresses)), None):
                self.files.append(found)
            elif file.is_required:
                raise KgtopicError(
                    f"{file.addresses[0]} is not there (HTTP 404), and a dump needs its "
                    f"{file.part}. Check the release's name, or try another server with --mirror."
                )
            else:
                logger.warning(
                    "%s is not there (HTTP 404). The snapshot will lack it.", file.addresses[0]
                )
        if len(set(map(self._path, self.files))) < len(self.files):
            raise KgtopicError(
                f"Two files of {name} have one name. Fetch them, and use `dump load`."
            )
        total = sum(file.size or 0 for file in self.files)
        logger.info(
            "%s is %s and %s MB, to be kept in %s.",
            name,
            counted(len(self.files), "file"),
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
        # The address may come from a server, and must name no hidden file or other folder.
        name = unquote(urlsplit(file.address).path.rpartition("/")[2])
        return self.folder / re.sub(r"^\.|[^\w.=,+-]", "_", name)

    def _is_here(self, file: RemoteFile) -> bool:
        return self._path(file).exists() and file.size in (None, self._path(file).stat().st_size)


def _described(file: ReleaseFile, address: str) -> RemoteFile | None:
    if (headers := headers_at(address)) is None:
        return None
    size = (headers.get("Content-Range") or headers.get("Content-Length", "")).rpartition("/")[2]
    version = headers.get("ETag") or headers.get("Last-Modified", "")
    return RemoteFile(
        file.part, address, int(size) if size.isdigit() else None, version, file.digest
    )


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

    while not persisted(finishes, file.address):
        pass
    stamp.unlink()
    if flaw := _flaw(file, partial):
        partial.unlink()
        raise KgtopicError(f"{file.address} {flaw}. Fetch again, or try another --mirror.")
    partial.replace(path)


def _append(file: RemoteFile, partial: Path, advance: progress.Advance) -> None:
    have = partial.stat().st_size
    with opened(file.address, {"Range": f"bytes={have}-"} if have else {}) as response:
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


def _flaw(file: RemoteFile, partial: Path) -> str | None:
    if file.digest:
        algorithm, listed = file.digest
        return None if checksum(partial, algorithm) == listed else "does not match its checksum"
    is_right = file.size in (None, partial.stat().st_size) and _opens_rightly(file, partial)
    return None if is_right else f"is not the {file.part} file of a dump"


def _opens_rightly(file: RemoteFile, partial: Path) -> bool:
    try:
        opening = opening_of(partial, 1 << 16, packing=Path(file.address).suffix)
    except DamagedFileError:
        return False
    has_triples = any(line.startswith(b"<") for line in opening.splitlines())
    return _MARKS.get(file.part, b"dbpedia.org/") in opening or (
        not has_triples and not opening[:1].strip(b"#")
    )

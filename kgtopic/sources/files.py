"""Finding a dump's files and streaming their lines."""

import bz2
import gzip
import hashlib
import logging
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import indexed_bzip2

from kgtopic.errors import KgtopicError, listed
from kgtopic.parallel import thread_count

logger = logging.getLogger(__name__)

CHUNK_BYTES = 8 << 20
LONGEST_LINE_BYTES = 16 << 20

_DUMP_FILE = re.compile(r"(.*)\.(nt|ttl|nq|tql|owl)(?:\.(gz|bz2|bzip2))?", re.IGNORECASE)
_WITHOUT_LABELS = re.compile(
    "(transitive_)?redirects_|disambiguations_|instance_types_|(article_|skos_)?categories_|"
    "mappingbased_|(raw_)?infobox_properties_|(short|long)_abstracts_|page_links_|anchor_text_"
)


class DamagedFileError(KgtopicError):
    """A compressed file that cannot be unpacked to its end."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is cut short or damaged. Download it again.")
        self.path = path


def find_sources(paths: Sequence[Path]) -> list[Path]:
    """List the dump files among files and folders, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise KgtopicError(f"{path} does not exist.")
        files = _files_in(path) if path.is_dir() else [path]
        if not files or not _DUMP_FILE.fullmatch(files[0].name):
            raise KgtopicError(
                f"Found no dump file at {path}. Their names end in .nt, .ttl, .nq, .tql or .owl, "
                "perhaps followed by .gz or .bz2."
            )
        found.update((file.resolve(), file) for file in files)
    # Labels first, so that a dump without any is refused before the large files are read.
    return sorted(found.values(), key=lambda file: ("label" not in file.name, file.name, file))


def _files_in(folder: Path) -> list[Path]:
    files: list[Path] = []
    others: list[Path] = []
    for file in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.is_file() and not is_hidden:
            (files if _DUMP_FILE.fullmatch(file.name) else others).append(file)
    if files and others:
        logger.info("Left out what is not a dump file: %s", listed(f.name for f in others))
    return files


def is_rdf_xml(path: Path) -> bool:
    """Whether a file is an ontology in RDF/XML rather than lines of triples."""
    name = _DUMP_FILE.fullmatch(path.name)
    return name is not None and name[2].lower() == "owl"


def may_hold_labels(path: Path) -> bool:
    """False for the files that DBpedia names after other contents."""
    return not is_rdf_xml(path) and not _WITHOUT_LABELS.match(path.name.replace("-", "_"))


def checksum(path: Path) -> str:
    """The SHA-256 of a file as it is stored."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def chunks_of(path: Path) -> Iterator[tuple[bytes, int]]:
    """Yield runs of whole lines, each with the number of stored bytes that it took."""
    stored_before = 0
    with _unpacked(path) as (stream, stored_position):
        while chunk := stream.read(CHUNK_BYTES):
            rest_of_line = stream.readline(LONGEST_LINE_BYTES)
            if len(rest_of_line) == LONGEST_LINE_BYTES:
                raise KgtopicError(
                    f"{path} has a line of over {LONGEST_LINE_BYTES >> 20} MiB; "
                    "a dump has one triple on each line."
                )
            stored = stored_position()
            yield chunk + rest_of_line, stored - stored_before
            stored_before = stored


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[BinaryIO, Callable[[], int]]]:
    suffix = path.suffix.lower()
    with path.open("rb") as stored:
        try:
            if suffix in (".bz2", ".bzip2", ".gz") and not path.stat().st_size:
                raise EOFError
            if suffix in (".bz2", ".bzip2"):
                with indexed_bzip2.open(str(path), parallelization=thread_count()) as stream:
                    yield stream, lambda: stream.tell_compressed() // 8
                    # The parallel reader says nothing of a cut in the next stream's header.
                    stored.seek(stream.tell_compressed() // 8)
                    bz2.decompress(stored.read(CHUNK_BYTES))
            else:
                with gzip.open(stored) if suffix == ".gz" else stored as lines:
                    yield cast(BinaryIO, lines), stored.tell
        except KgtopicError:
            raise
        except (EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
            raise DamagedFileError(path) from error

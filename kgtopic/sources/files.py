"""Streaming a dump's files, packed or not."""

import bz2
import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import indexed_bzip2

from kgtopic.errors import KgtopicError
from kgtopic.parallel import thread_count

CHUNK_BYTES = 8 << 20
LONGEST_LINE_BYTES = 16 << 20
_UNPACKERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".bzip2": bz2.open, ".gz": gzip.open}


class DamagedFileError(KgtopicError):
    """A compressed file that cannot be unpacked to its end."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is cut short or damaged. Download it again.")
        self.path = path


def checksum(path: Path, algorithm: str = "sha256") -> str:
    """The digest of a file as it is stored."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def opening_of(path: Path, size: int, packing: str | None = None) -> bytes:
    """The first bytes of a file's content. `packing` stands in for the ending of its name."""
    opener: Callable[..., Any] = _UNPACKERS.get((packing or path.suffix).lower(), open)
    try:
        with opener(path, "rb") as stream:
            return stream.read(size)
    except (EOFError, OSError, zlib.error) as error:
        raise DamagedFileError(path) from error


def chunks_of(path: Path) -> Iterator[tuple[bytes, int]]:
    """Yield runs of whole lines, each with the number of stored bytes that it took."""
    stored_before = 0
    with unpacked(path) as (stream, stored_position):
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
def unpacked(path: Path) -> Iterator[tuple[BinaryIO, Callable[[], int]]]:
    """A file's content, and a function that tells how many stored bytes have been read."""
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

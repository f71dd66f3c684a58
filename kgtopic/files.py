"""Writing files that appear whole or not at all."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kgtopic.errors import KgtopicError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Open `path` for writing. What was there stays until the context ends without an error."""
    if path.is_dir():
        raise KgtopicError(f"{path} is a folder; give the name of a file to write.")
    if path.exists() and not path.is_file():
        # A pipe or a device such as /dev/stdout must be written to, not replaced.
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def output_file(path: str | os.PathLike[str] | None) -> Iterator[BinaryIO]:
    """`whole_file`, or standard output for `None` and `-`."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with whole_file(Path(path)) as file:
            yield file


def output_folder(path: str | os.PathLike[str]) -> Path:
    """Check, before the work starts, that a folder can be written to."""
    folder = Path(path)
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise KgtopicError(
            f"Cannot write to the folder {folder}: {nearest} is a file, or read-only."
        )
    return folder

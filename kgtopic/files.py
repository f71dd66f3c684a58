"""Writing files that appear whole or not at all."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from kgtopic.errors import KgtopicError, listed

PARTIAL_SUFFIX = ".partial"


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Open `path` for writing. What was there stays until the context ends without an error."""
    if path.is_dir():
        raise KgtopicError(f"{path} is a folder; give the name of a file to write.")
    if path.exists() and not path.is_file():
        # A pipe or a device such as /dev/stdout must be written to, not replaced.
        with path.open("wb") as device:
            yield cast(BinaryIO, _Terminal()) if device.isatty() else device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    try:
        nameless = _nameless_file(path.parent)
        with nameless or partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # Only when given a descriptor does `os.link` follow the link under /proc.
                os.link(f"/proc/self/fd/{file.fileno()}", partial, src_dir_fd=file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> BinaryIO | None:
    """On Linux, a file that vanishes even if the process is killed, until it is given a name."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def harmless(text: str) -> str:
    """Text without the control characters by which it could drive a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


class _Terminal(io.RawIOBase):
    """Standard output for results that a person reads as they come."""

    def write(self, data: Any) -> int:
        sys.stdout.write(harmless(bytes(data).decode(errors="replace")))
        sys.stdout.flush()
        return len(data)


@contextmanager
def output_file(
    path: str | os.PathLike[str] | None, *, is_binary: bool = False
) -> Iterator[BinaryIO]:
    """`whole_file`, over no file of another kind; or standard output for `None` and `-`."""
    if path is None or str(path) == "-":
        yield cast(BinaryIO, _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        if Path(path).is_file() and not (is_binary and Path(path).suffix == ".parquet"):
            with Path(path).open("rb") as existing:
                if b"\0" in existing.read(1 << 16):
                    raise KgtopicError(
                        f"The output would replace {path}, which is not text. Give another name."
                    )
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


def refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    """Stop if a folder has any of some files, which the caller has found not to be its own."""
    if taken := [name for name in names if (folder / name).exists()]:
        raise KgtopicError(
            f"The output would replace {listed(folder / name for name in taken)}, which no "
            "earlier run of this command wrote. Give another folder."
        )

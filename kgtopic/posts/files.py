"""Finding the files that hold posts, and opening them."""

import bz2
import glob
import gzip
import io
import json
import lzma
import posixpath
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, Any

from kgtopic.errors import KgtopicError, listed, suggestion

LONGEST_LINE = 32 << 20
_CHUNK = 1 << 20

_ENDINGS = r"(?:\.(?:gz|bz2|xz|zst))?"
_POST_FILE = re.compile(
    r"(?:[^.~_].*\.(?:csv|tsv|tab|txt|json|jsonl|ndjson|parquet|xlsx|xlsm|xls|ods|zst)"
    rf"|tweets?(?:-part\d+)?\.js){_ENDINGS}",
    re.IGNORECASE,
)
_ABOUT_THE_FOLDER = re.compile(r"readme|licen[cs]e", re.IGNORECASE)


def _zstandard(file: Any) -> Any:
    # Reddit's archives are packed with a window of 2 GiB.
    return zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31})


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _zstandard,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}


@dataclass(frozen=True)
class PostFile:
    """A file of posts, or a member of a zip file."""

    name: str
    path: Path
    member: str | None = None

    @property
    def suffix(self) -> str:
        """The ending that names the format, such as `csv` for `posts.csv.gz`."""
        return Path(re.sub(f"{_ENDINGS}$", "", self.name.lower())).suffix.lstrip(".")

    def beside(self, name: str) -> PostFile | None:
        """Another file of the same folder, if it is there."""
        if not self.member:
            path = self.path.with_name(name)
            return PostFile(str(path), path) if path.is_file() else None
        member = posixpath.join(posixpath.dirname(self.member), name)
        is_there = zipfile.Path(self.path, member).exists()
        return PostFile(f"{self.path}/{member}", self.path, member) if is_there else None

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], Callable[[], int]]]:
        """The unpacked bytes, and a function that says how many stored bytes have been read."""
        try:
            with ExitStack() as stack:
                stream: Any = stack.enter_context(self.path.open("rb"))
                position = stream.tell
                if self.member:
                    stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
                opening = stream.peek(8)
                for magic, unpack in _UNPACKERS.items():
                    if opening.startswith(magic):
                        stream = unpack(stream)
                yield stream, position
        except UnicodeError as error:
            raise undecodable(self.name, getattr(error, "encoding", "charmap")) from error
        except (
            EOFError,
            OSError,
            lzma.LZMAError,
            zlib.error,
            zipfile.BadZipFile,
            zstd.ZstdError,
        ) as error:
            raise KgtopicError(f"Cannot read {self.name}: {error}") from error


def find_files(pattern: str | Path, spool: Callable[[], Path], stdin: Any = None) -> list[PostFile]:
    """The files at a path, in a folder, a zip file or a glob; `-` is standard input."""
    path = Path(pattern).expanduser()
    if str(pattern) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
        # A pipe can be read once only, and some work takes several passes.
        copy = Path(tempfile.mkdtemp(dir=spool())) / "posts"
        with ExitStack() as stack:
            piped = (stdin or sys.stdin.buffer) if str(pattern) == "-" else path.open("rb")
            shutil.copyfileobj(stack.enter_context(piped), stack.enter_context(copy.open("wb")))
        return [PostFile("standard input" if str(pattern) == "-" else str(path), copy)]
    if path.is_dir():
        inside = {str(f.relative_to(path)): f for f in path.rglob("*") if f.is_file()}
        return [PostFile(str(inside[name]), inside[name]) for name in _with_posts(inside, path)]
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = _with_posts(archive.namelist(), path)
        return [PostFile(f"{path}/{member}", path, member) for member in members]
    if path.exists():
        return [PostFile(str(path), path)]
    if matches := glob.glob(str(path), recursive=True):  # noqa: PTH207
        return [
            file for match in sorted(matches, key=_natural) for file in find_files(match, spool)
        ]
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    # A shared ending alone makes no two names alike.
    beside = [name for name in beside if suggestion(path.stem, [Path(name).stem])]
    is_text = " " in path.name and not path.suffix
    hint = " In Python, give texts in a list." if is_text else suggestion(path.name, beside)
    raise KgtopicError(f"{str(path)[:200]} does not exist.{hint}")


def would_read(pattern: str | Path, file: Path) -> bool:
    """Whether a file, once it is there, would be among the posts of a folder or a glob."""
    path, file = Path(pattern).expanduser(), file.resolve()
    if path.is_dir():
        return file.is_relative_to(path.resolve()) and bool(_POST_FILE.fullmatch(file.name))
    if path.exists() or not glob.has_magic(str(path)):
        return False
    # In a glob, `*` stays within one folder, and only `**` goes deeper.
    deep = "**" in path.parts and fnmatch(str(file), str(path.resolve()).replace("**/", "*"))
    folders = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return (
        deep
        or file.match(str(path.resolve()))
        or any(would_read(folder, file) for folder in folders if folder.is_dir())
    )


def encoding_of(opening: bytes, given: str | None) -> str:
    """The encoding that a file's first bytes show, as UTF-16's do; else the one given, or UTF-8."""
    shown = json.detect_encoding(opening)
    return given if given and shown == "utf-8" else shown


def undecodable(name: str, encoding: str) -> KgtopicError:
    """The error for a file that is not in the encoding that it was read in."""
    remedy = "Or save it as CSV UTF-8."
    if encoding == "charmap":
        return KgtopicError(f"{name} is not text in the encoding given. Give another. {remedy}")
    return KgtopicError(
        f"{name} is not {encoding.upper()} text. Name its encoding: --encoding cp1252 reads the "
        f"plain CSV of Excel in Western Europe and the Americas. {remedy}"
    )


def line_chunks(
    stream: IO[bytes], name: str, encoding: str, size: int | None = None
) -> Iterator[str]:
    """Yield runs of whole lines, of about `size` characters."""
    text = io.TextIOWrapper(stream, encoding, newline="")
    try:
        while chunk := text.read(size or _CHUNK):
            rest_of_line = "" if chunk.endswith("\n") else text.readline(LONGEST_LINE)
            if len(rest_of_line) == LONGEST_LINE:
                raise too_long(name)
            yield chunk + rest_of_line
    finally:
        if not stream.closed:
            text.detach()


def too_long(name: str) -> KgtopicError:
    """The refusal of a line or a JSON value past the limit."""
    return KgtopicError(
        f"{name} has a line or a JSON value of over {LONGEST_LINE:,} characters, the limit. "
        "Write one post on each line."
    )


def _with_posts(names: Any, folder: Path) -> list[str]:
    visible = [name for name in names if not re.search(r"(?:^|/)(?:\.|__)", name)]
    found = [
        name
        for name in visible
        if _POST_FILE.fullmatch(Path(name).name) and not _ABOUT_THE_FOLDER.match(Path(name).name)
    ]
    if not found:
        raise KgtopicError(f"Found no file of posts in {folder}. It holds: {listed(visible)}.")
    # A Twitter archive has other JSON and text files beside its tweets.
    return sorted([name for name in found if name.endswith(".js")] or found, key=_natural)


def _natural(name: str) -> list[str]:
    """Sorts `part-2` before `part-10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

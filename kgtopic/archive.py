"""The file format of snapshots and models: a JSON header and named arrays in one Arrow file."""

import hashlib
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kgtopic.errors import KgtopicError
from kgtopic.files import whole_file

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

# A smaller file takes under 20 ms to check, so it is checked whenever it is opened.
ALWAYS_CHECKED_BYTES = 16 << 20
# What a file says of itself, besides the checksums that older files lack.
_DESCRIPTION = ("kind", "version", "shapes", "header")
# Windows cannot replace a file while any process has it mapped.
CAN_MAP = sys.platform != "win32"


@dataclass(frozen=True)
class Archive:
    """What a file holds, in the current format. Files of the first release have no checksum."""

    header: Header
    arrays: Arrays
    has_checksum: bool


@dataclass(frozen=True)
class Format:
    """A kind of file. `upgrades[n]` changes a header and its arrays from version n to n + 1.

    A `mapped` file is not read into memory, so opening it costs the same whatever its size.
    """

    kind: str
    version: int
    remedy: str
    upgrades: Mapping[int, Callable[[Header, Arrays], None]] = field(default_factory=dict)
    mapped: bool = False

    def write(self, path: Path, header: Header, arrays: Mapping[str, np.ndarray]) -> None:
        """Write a file that appears whole or not at all."""
        self.check_target(path)
        shapes = {name: array.shape for name, array in arrays.items()}
        envelope = {"kind": self.kind, "version": self.version, "shapes": shapes, "header": header}
        envelope["header_checksum"] = _checksum(envelope, {})
        envelope["checksum"] = _checksum(envelope, arrays)
        batch = pa.record_batch(
            {name: _one_cell(array) for name, array in arrays.items()},
            metadata={"kgtopic": json.dumps(envelope)},
        )
        with whole_file(path) as file, pa.ipc.new_file(file, batch.schema) as writer:
            writer.write_batch(batch)

    def check_target(self, path: Path) -> None:
        """Refuse to replace a file of another kind. A damaged one is known by its ending."""
        if path.is_file() and path.stat().st_size and path.suffix != f".{self.kind}":
            try:
                self.header(path)
            except KgtopicError as error:
                raise KgtopicError(
                    f"The output would replace {path}, which is not a {self.kind}. "
                    "Give another name."
                ) from error

    def header(self, path: Path) -> Header:
        """A file's header alone, as it was written."""
        return self._opened(path, mapped=True)[0]["header"]

    def read(self, path: Path, *, recheck: bool = False) -> Archive:
        """Open and check a file. A large mapped one is checked again only if it has changed."""
        state = _state_of(path)
        envelope, batch = self._opened(path, mapped=self.mapped and CAN_MAP)
        try:
            batch.validate(full=True)
            arrays = {
                name: np.from_dlpack(batch[name].values).reshape(shape)
                for name, shape in envelope["shapes"].items()
            }
        except (KeyError, TypeError, ValueError) as error:
            raise self._damaged(path) from error
        if checksum := envelope.pop("checksum", None):
            stamp, checked = path.parent / ".checked" / path.name, f"{state} {checksum}"
            is_stamped = self.mapped and batch.nbytes > ALWAYS_CHECKED_BYTES
            if recheck or not (is_stamped and _text_of(stamp) == checked):
                is_sound = _checksum(envelope, arrays) == checksum
                if is_stamped:
                    _keep(stamp, checked if is_sound else "damaged")
                if not is_sound:
                    raise self._damaged(path)
        for version in range(envelope["version"], self.version):
            if version in self.upgrades:
                self.upgrades[version](envelope["header"], arrays)
        return Archive(envelope["header"], arrays, has_checksum=bool(checksum))

    def _opened(self, path: Path, *, mapped: bool) -> tuple[dict[str, Any], pa.RecordBatch]:
        try:
            source = pa.memory_map(str(path)) if mapped else pa.OSFile(str(path))
            batch = pa.ipc.open_file(source).get_batch(0)
            envelope = json.loads((batch.schema.metadata or {})[b"kgtopic"])
            kind, version, _ = (envelope[key] for key in ("kind", "version", "header"))
        except (OSError, KeyError, ValueError, pa.ArrowException) as error:
            reason = "is damaged or is not one" if path.is_file() else "is not a file"
            raise KgtopicError(
                f"Cannot open {path} as a kgtopic {self.kind}: it {reason}."
            ) from error
        described = {key: value for key, value in envelope.items() if key in _DESCRIPTION}
        is_sound = described == envelope or (
            "checksum" in envelope and envelope.get("header_checksum") == _checksum(described, {})
        )
        if not is_sound:
            raise self._damaged(path)
        if kind != self.kind:
            raise KgtopicError(f"{path} is a {kind}, not a {self.kind}.")
        if version > self.version:
            raise KgtopicError(
                f"{path} has {kind} format {version}, and this kgtopic reads up to "
                f"{self.version}. Upgrade kgtopic."
            )
        return envelope, batch

    def _damaged(self, path: Path) -> KgtopicError:
        return KgtopicError(
            f"The {self.kind} {path} is damaged: it no longer holds what was written. "
            f"Restore it from a copy, or {self.remedy}."
        )


def _checksum(envelope: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(envelope).encode())
    for array in arrays.values():
        digest.update(array.dtype.str.encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).data)
    return digest.hexdigest()


def _state_of(path: Path) -> str:
    """What any write to a file changes."""
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return ""


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("ascii", "replace")
    return ""


def _keep(stamp: Path, text: str) -> None:
    # In a read-only folder, the file is simply checked each time.
    with suppress(OSError):
        stamp.parent.mkdir(exist_ok=True)
        stamp.write_text(text)


def _one_cell(array: np.ndarray) -> pa.Array:
    # From buffers, because `pa.array` would import pandas.
    def wrapped(values: np.ndarray) -> pa.Array:
        buffer = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])

    return pa.LargeListArray.from_arrays(wrapped(np.array([0, array.size])), wrapped(array))

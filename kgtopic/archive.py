"""The file format of snapshots and models: a JSON header and named arrays in one Arrow file.

Reading maps the file into memory, so it costs the same whatever the size, and the arrays stay
valid if the file is replaced meanwhile.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kgtopic.errors import KgtopicError
from kgtopic.files import whole_file

Header = dict[str, Any]


def write_archive(
    path: Path, kind: str, version: int, header: Header, arrays: Mapping[str, np.ndarray]
) -> None:
    """Write an archive that appears whole or not at all."""
    shapes = {name: array.shape for name, array in arrays.items()}
    envelope = {"kind": kind, "version": version, "shapes": shapes, "header": header}
    batch = pa.record_batch(
        {name: _one_cell(array) for name, array in arrays.items()},
        metadata={"kgtopic": json.dumps(envelope)},
    )
    with whole_file(path) as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


def read_archive(path: Path, kind: str, version: int) -> tuple[Header, dict[str, np.ndarray]]:
    """Open an archive of the given kind, in a format version up to `version`."""
    try:
        batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
        envelope = json.loads((batch.schema.metadata or {})[b"kgtopic"])
    except (OSError, KeyError, ValueError) as error:
        reason = "is damaged or is not one" if path.is_file() else "is not a file"
        raise KgtopicError(f"Cannot open {path} as a kgtopic {kind}: it {reason}.") from error
    if envelope["kind"] != kind:
        raise KgtopicError(f"{path} is a {envelope['kind']}, not a {kind}.")
    if envelope["version"] > version:
        raise KgtopicError(
            f"{path} has {kind} format {envelope['version']}, and this kgtopic reads up to "
            f"{version}. Upgrade kgtopic."
        )
    arrays = {
        name: np.from_dlpack(batch[name].values).reshape(shape)
        for name, shape in envelope["shapes"].items()
    }
    return envelope["header"], arrays


def _one_cell(array: np.ndarray) -> pa.Array:
    # From buffers, because `pa.array` would import pandas.
    def wrapped(values: np.ndarray) -> pa.Array:
        buffer = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])

    return pa.LargeListArray.from_arrays(wrapped(np.array([0, array.size])), wrapped(array))

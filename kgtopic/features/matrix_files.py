"""Writing a sparse matrix a few rows at a time, for `scipy.sparse.load_npz` to read."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy.sparse import csr_array


class MatrixWriter:
    """Keeps rows in nameless files beside the output until their number is known."""

    def __init__(self, folder: Path, width: int) -> None:
        self._width, self._height, self._cells = width, 0, 0
        self._types = {"data": np.float64, "indices": np.int32, "indptr": np.int64}
        self._spools = {name: tempfile.TemporaryFile(dir=folder) for name in self._types}  # noqa: SIM115
        self._spools["indptr"].write(np.zeros(1, np.int64).data)

    def append(self, rows: csr_array) -> None:
        """Add rows at the bottom."""
        parts = {
            "data": rows.data,
            "indices": rows.indices,
            "indptr": rows.indptr[1:] + np.int64(self._cells),
        }
        for name, part in parts.items():
            self._spools[name].write(np.ascontiguousarray(part, self._types[name]).data)
        self._height += rows.shape[0]
        self._cells += rows.nnz

    def save(self, file: BinaryIO) -> None:
        """Write the matrix."""
        small = {"format": b"csr", "shape": (self._height, self._width), "_is_array": True}
        with zipfile.ZipFile(file, "w") as archive:
            for name, value in small.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, np.array(value))
            for name, spool in self._spools.items():
                dtype: np.dtype = np.dtype(self._types[name])
                header = {
                    "descr": dtype.str,
                    "fortran_order": False,
                    "shape": (spool.tell() // dtype.itemsize,),
                }
                with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    spool.seek(0)
                    shutil.copyfileobj(spool, member, 1 << 22)

"""Writing a table a batch at a time, as CSV, JSON Lines or Parquet."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from kgtopic.files import output_file
from kgtopic.spreadsheets import csv_bytes

_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def write_batches(
    batches: Iterable[pl.DataFrame],
    output: str | os.PathLike[str] | None,
    format: str | None,
    decimals: int,
) -> None:
    """Write to a file or to standard output. The format is by default that of the name's ending."""
    format = format or _FORMATS.get(Path(output or "").suffix.lower(), "csv")
    with output_file(output, is_binary=format == "parquet") as file, ExitStack() as stack:
        for number, rows in enumerate(batches):
            if format == "csv":
                file.write(csv_bytes(rows, header=number == 0, decimals=decimals))
            elif format == "jsonl":
                file.write(
                    rows.with_columns(pl.col(pl.Float64).round(decimals)).write_ndjson().encode()
                )
            else:
                from pyarrow.parquet import ParquetWriter

                if number == 0:
                    writer = stack.enter_context(ParquetWriter(file, rows.to_arrow().schema))
                writer.write_table(rows.to_arrow())
            file.flush()

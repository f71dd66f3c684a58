"""Writing CSV whose text stays text in a spreadsheet."""

from pathlib import Path

import polars as pl

from kgtopic.files import whole_file


def csv_bytes(table: pl.DataFrame, *, header: bool = True, decimals: int | None = None) -> bytes:
    """A table as CSV, with a `'` before any text that a spreadsheet would run as a formula."""
    marked = pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'${1}")
    safe = table.with_columns(marked.str.replace(r"^'([+-][\d.]+)$", "${1}"))
    return safe.write_csv(include_header=header, float_precision=decimals).encode()


def write_csv(table: pl.DataFrame, path: Path, decimals: int | None = None) -> None:
    """Write a table whole, or not at all."""
    with whole_file(path) as file:
        file.write(csv_bytes(table, decimals=decimals))

"""Printing results as the docs hold them."""

import polars as pl


def print_table(title: str, table: pl.DataFrame) -> None:
    """Print a table in Markdown."""
    print(f"\n{title}\n\n| {' | '.join(table.columns)} |\n{'|---' * table.width}|")
    for row in table.iter_rows():
        cells = (
            "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)

"""Printing tables and text for people."""

import shutil
import sys
from collections.abc import Iterable, Sequence

from kgtopic.files import harmless


def say(text: str = "") -> None:
    """Print a line, without the control characters by which text could drive the terminal."""
    sys.stdout.write(harmless(text) + "\n")
    sys.stdout.flush()


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> None:
    """Print a table. The first `text_columns` columns are text, and the rest figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(header))
    for at, name in enumerate(header):
        table.add_column(
            Text(harmless(name)), justify="left" if at < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(harmless(str(cell))) for cell in row))
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 400).print(table)

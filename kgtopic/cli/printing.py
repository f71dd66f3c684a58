"""Printing tables and text for people."""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence


def say(text: str = "") -> None:
    """Print a line, without the control characters by which text could drive the terminal."""
    sys.stdout.write(_harmless(text) + "\n")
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
            Text(_harmless(name)), justify="left" if at < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_harmless(str(cell))) for cell in row))
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 400).print(table)


def _harmless(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)

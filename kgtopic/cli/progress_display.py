"""Showing progress: bars on a terminal, and now and then a line in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, TextIO

from kgtopic.files import harmless
from kgtopic.progress import Advance, Display

SECONDS_BETWEEN_LINES = 10


def display_for(stream: TextIO) -> Display:
    """The display that suits a stream."""
    return _Bars().task if stream.isatty() else partial(_lines, stream)


class _Bars:
    @cached_property
    def _bars(self) -> Any:
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        self._bars.start()
        task = self._bars.add_task(harmless(description), total=total)
        try:
            yield partial(self._bars.advance, task)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()


@contextmanager
def _lines(stream: TextIO, description: str, total: float | None) -> Iterator[Advance]:
    done, last = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            reached = f"{min(done / total, 1):.0%}" if total else f"{done:,.0f}"
            stream.write(f"{harmless(description)}: {reached}\n")

    yield advance

"""Reading a pipe as it comes, so that each post's result can go out at once."""

import codecs
import io
import queue
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import polars as pl

from kgtopic.posts import headers, tables
from kgtopic.posts.batches import BATCH_CHARACTERS, BATCH_POSTS
from kgtopic.posts.files import LONGEST_LINE, encoding_of, line_chunks, undecodable
from kgtopic.posts.formats import format_of, line_batches, table_batches
from kgtopic.posts.json_values import VALUE_ON_A_LINE, values_on_lines
from kgtopic.posts.records import Records
from kgtopic.posts.request import Request

# A batch goes on when it is full, or this long after its first post came.
PATIENCE_SECONDS = 0.2
NAME = "standard input"
_END = object()


class Pipe(io.RawIOBase):
    """Standard input, whose `opening` can be looked at first. A read returns what has come."""

    def __init__(self) -> None:
        # A thread that waits inside `sys.stdin.buffer` would crash the interpreter's exit.
        self._stream: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        self.opening = b""
        while b"\n" not in self.opening.lstrip() and len(self.opening) < LONGEST_LINE:
            if not (more := self._stream.read(1 << 16)):
                break
            self.opening += more
        self._unread = io.BytesIO(self.opening)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._unread.readinto(buffer) or self._stream.readinto(buffer)


def live_batches(pipe: Pipe, request: Request) -> Iterator[pl.DataFrame] | None:
    """The cells of a pipe of lines, rows or JSON Lines; None if it must be read whole."""
    try:
        encoding = encoding_of(pipe.opening, request.encoding)
        opening = codecs.getincrementaldecoder(encoding)().decode(pipe.opening)
    except UnicodeError:
        return None
    format_ = request.format or format_of(opening, "", request.chosen)
    is_document = format_ == "json" and not VALUE_ON_A_LINE.match(opening.lstrip())
    if is_document or not opening.strip() or re.search(r"[\x00-\x08]", opening[:1000]):
        return None
    lines = _lines(pipe, encoding)
    if format_ == "json":
        return Records(request, NAME).batches(values_on_lines(lines), timely_batches)
    if format_ == "lines":
        return line_batches(lines, timely_batches)
    delimiter = headers.delimiter_of(opening, request.chosen)
    searched = len(list(tables.delimited_rows([opening[: opening.rfind("\n") + 1]], delimiter)))
    rows = tables.delimited_rows(lines, delimiter)
    searched = min(max(searched, 1), headers.ROWS_SEARCHED)
    table = headers.split_header(rows, request.chosen, NAME, searched)
    return table_batches(*table, NAME, request, timely_batches)


def timely_batches[Item](
    items: Iterable[Item], characters: Callable[[Item], int], most: int = BATCH_POSTS
) -> Iterator[list[Item]]:
    """`batched`, for items that may be slow to come. A thread takes up to `most` of them ahead."""
    waiting: queue.Queue[Any] = queue.Queue(most)

    def fill() -> None:
        try:
            for item in chain(items, [_END]):
                waiting.put(item)
        except Exception as error:  # It is raised again below, where it can be handled.
            waiting.put(error)

    threading.Thread(target=fill, daemon=True).start()
    item: Any = None
    while item is not _END:
        batch: list[Item] = []
        total, deadline = 0, None
        with suppress(queue.Empty):
            while len(batch) < most and total < BATCH_CHARACTERS:
                item = waiting.get(timeout=deadline and max(deadline - time.monotonic(), 0))
                if isinstance(item, Exception):
                    raise item
                if item is _END:
                    break
                batch.append(item)
                total += characters(item)
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
        if batch:
            yield batch


def _lines(pipe: Pipe, encoding: str) -> Iterator[str]:
    try:
        yield from line_chunks(io.BufferedReader(pipe), NAME, encoding, size=1)
    except UnicodeDecodeError as error:
        raise undecodable(NAME, error.encoding) from error

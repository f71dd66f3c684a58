"""Streaming the values of JSON, JSON Lines and a Twitter archive's `tweets.js`."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from kgtopic.errors import KgtopicError
from kgtopic.posts.files import LONGEST_LINE, line_chunks, too_long

DEEPEST_NESTING = 500

# White space and commas; the comments and code fences that pasted JSON comes with; and what frames
# a server-sent event.
_FILLER = r"(?:[\s,]++|(?://|#|```|(?m:^)(?:event)?:)[^\n]*+|data:)*+"
VALUE_ON_A_LINE = re.compile(r"(?m)^(?:data: ?)?\{.*\}[ \t\r]*$")
OPENING = re.compile(_FILLER + r'(?:window\.[\w.]+\s*=\s*)?(?:(\[)\s*(?:[{"\]]|$)|\{\s*(?:["}]|$))')
_BETWEEN_VALUES = re.compile(_FILLER)
# Floats stay as written, so that a damaged id can be named.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda name: None, strict=False)


@dataclass(frozen=True)
class Broken:
    """Stands for a line that is not JSON."""

    reason: str


def json_values(
    stream: IO[bytes], opening: str, name: str, encoding: str
) -> Iterator[tuple[int, Any]]:
    """Each value, or each item of a top-level array, with the line that it starts on."""
    start = OPENING.match(opening)
    is_array = bool(start and start[1])
    has_value_on_a_line = VALUE_ON_A_LINE.search(opening)
    try:
        if (
            start
            and (is_array or not has_value_on_a_line)
            and not _is_one_long_line(opening, is_array)
        ):
            text = io.TextIOWrapper(stream, encoding, newline="")
            yield from _in_document(text, start.end(1) if is_array else 0, is_array, name)
        else:
            yield from values_on_lines(line_chunks(stream, name, encoding))
    except RecursionError as error:
        raise KgtopicError(
            f"{name} nests JSON more than {DEEPEST_NESTING} levels deep, the limit."
        ) from error


def _is_one_long_line(opening: str, is_array: bool) -> bool:
    return not is_array and "\n" not in opening.strip()


def values_on_lines(chunks: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """The values of JSON Lines, each with the number of its line."""
    lines = chain.from_iterable(io.StringIO(chunk) for chunk in chunks)
    for number, line in enumerate(lines, 1):
        rest = line.strip("\ufeff\x1e \t\r\n,")
        at = 0 if rest.startswith("{") else _after_space(rest, 0)
        while at < len(rest):
            try:
                value, at = _DECODER.raw_decode(rest, at)
            except ValueError:
                yield number, Broken("not JSON")
                break
            yield number, value
            if at < len(rest):
                at = _after_space(rest, at)


def _in_document(
    text: io.TextIOWrapper, at: int, is_array: bool, name: str
) -> Iterator[tuple[int, Any]]:
    buffer, line, counted = text.read(1 << 20), 1, 0
    while True:
        at = _after_space(buffer, at)
        line += buffer.count("\n", counted, at)
        counted = at
        if buffer.startswith("]" if is_array else ("[", ";"), at):
            is_array = buffer[at] == "["
            at += 1
            continue
        try:
            value, at = _DECODER.raw_decode(buffer, at)
        except ValueError as error:
            # Only a failure near the buffer's end, or in an open string, may be for want of text.
            position = getattr(error, "pos", at)
            is_cut = len(buffer) - position < 16 or "Unterminated" in str(error)
            if is_cut and len(buffer) - at > LONGEST_LINE:
                raise too_long(name) from None
            if more := text.read(max(len(buffer) - at, 1 << 20)) if is_cut else "":
                buffer, at, counted = buffer[at:] + more, 0, 0
                continue
            if at == len(buffer) and not is_array:
                text.detach()
                return
            line += buffer.count("\n", at, position)
            reason = "it is cut short" if is_cut else getattr(error, "msg", error)
            raise KgtopicError(f"{name}, line {line}, is not valid JSON: {reason}.") from error
        yield line, value


def embedded(value: Any) -> Any:
    """The object that a string holds as JSON, as a stream's payload does; else the value."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(value)
    return value


def _after_space(text: str, at: int) -> int:
    return _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]

"""The one exception for input that the user can correct."""

import difflib
from collections.abc import Iterable


class KgtopicError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do about it.

    >>> issubclass(kgtopic.KgtopicError, ValueError)
    True
    """


def listed(values: Iterable[object], most: int = 12) -> str:
    """Join values for a message, leaving out those past `most`."""
    texts = [str(value) for value in values]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more if texts else "none"


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in `1 post` and `2,500 posts`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known names nearest to `name`, or nothing if none is near."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), spellings, n=3)
    return f" Did you mean {' or '.join(spellings[match] for match in near)}?" if near else ""


def missing_extra(extra: str, feature: str) -> KgtopicError:
    """The error for a feature whose libraries are not installed."""
    return KgtopicError(
        f"{feature} needs the extra `{extra}`. In kgtopic's folder, install it the way you did "
        f'kgtopic: `uv tool install -p 3.14 ".[{extra}]"`, `uv sync --extra {extra}` or '
        f'`pip install ".[{extra}]"`.'
    )

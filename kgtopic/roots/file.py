"""Writing proposed roots as a topics file that a person can edit."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import Any

from kgtopic.errors import KgtopicError
from kgtopic.sources.iris import short
from kgtopic.topics import Topic

_HEADING = """\
# Roots proposed by kgtopic, the most telling first. Delete those that do not belong, and find more
# with `kgtopic roots search`. Keep any `proposed_from`, by which `evaluate` keeps its tests apart.
"""


def topics_file(
    topics: Sequence[Topic],
    potentials: Mapping[str, Any] | None = None,
    reasons: Mapping[str, Mapping[str, str]] = {},
) -> str:
    """The text of a TOML file that reads back as the topics, with a root and its reason a line."""
    lines = [_HEADING]
    for topic in topics:
        lines.append(f"[topics.{_toml(topic.name)}]")
        for field in fields(Topic)[1:]:
            value = getattr(topic, field.name)
            if field.name in ("categories", "classes") and value:
                roots = map(short, value) if field.name == "classes" else value
                own = reasons.get(topic.name, {})
                lines += [f"{field.name} = [", *(_root_line(r, own.get(r)) for r in roots), "]"]
            elif value != field.default:
                lines.append(f"{field.name} = {_toml(value)}")
        lines.append("")
    if potentials:
        lines += ["[constraints]", *(f"{key} = {_toml(v)}" for key, v in potentials.items()), ""]
    text = "\n".join(lines)
    return text + _seal(text.encode())


def refuse_edited(path: Path) -> None:
    """A file is replaced only if it is a proposal just as it was written."""
    content = path.read_bytes() if path.is_file() else b""
    text, mark, _ = content.rpartition(b"\n# Checksum")
    if content and not (mark and content == text + _seal(text).encode()):
        raise KgtopicError(
            f"The output would replace {path}, which was written or edited by hand. "
            "Give another name, or delete it."
        )


def _seal(text: bytes) -> str:
    return f"\n# Checksum {zlib.crc32(text):08x}: once this file is edited, it is never replaced.\n"


def _root_line(root: str, reason: str | None) -> str:
    return f"    {_toml(root)}," + (f"  # {_toml(reason)[1:-1]}" if reason else "")


def _toml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, date):
        return str(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

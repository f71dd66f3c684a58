"""CTM's options. Reading them needs no PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.util import find_spec
from typing import Any

from kgtopic.errors import KgtopicError, listed, missing_extra
from kgtopic.topics import known_keys

VIEWS = ("link", "media", "entities", "author")


@dataclass(frozen=True)
class CtmOptions:
    """`views` are those besides the text. `learning_rate` is by default 0.04 / hidden size."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    author_encoder: str = ""
    views: tuple[str, ...] = VIEWS
    epochs: int = 4
    pretraining_epochs: int = 1
    batch_size: int = 32
    learning_rate: float = 0.0
    max_length: int = 192
    device: str = ""
    unlabelled: str = ""
    checkpoint: str = ""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "CtmOptions":
        """Check a user's options, and that the extra is installed."""
        if not (find_spec("torch") and find_spec("transformers")):
            raise missing_extra("ctm", "The model ctm")
        values = known_keys(given, [field.name for field in fields(cls)], "The model ctm")
        for name, value in values.items():
            default = getattr(cls, name)
            if name == "views":
                values[name] = _views(value)
            elif isinstance(default, str):
                values[name] = str(value or "")
            elif type(value) not in (int, type(default)) or value < (
                name in ("epochs", "batch_size", "max_length")
            ):
                raise KgtopicError(
                    f"The option {name} is a number, by default {default}; not {value!r}."
                )
        return cls(**values)


def _views(value: Any) -> tuple[str, ...]:
    names = value.replace(",", " ").split() if isinstance(value, str) else list(map(str, value))
    if unknown := set(names) - {"text", *VIEWS}:
        raise KgtopicError(
            f"CTM has no view {listed(sorted(unknown))}. Its views are text, {listed(VIEWS)}."
        )
    return tuple(view for view in VIEWS if view in names)

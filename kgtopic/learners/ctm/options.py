"""CTM's options. Reading them needs no PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.util import find_spec
from typing import Any

from kgtopic.errors import KgtopicError, listed, missing_extra
from kgtopic.topics import known_keys

# The parts of a post that CTM may read besides its text. Its paper calls them views.
PARTS = ("link", "media", "entities", "author")

_MINIMUMS = {
    "epochs": 1,
    "pretraining_epochs": 0,
    "batch_size": 1,
    "max_length": 1,
    "learning_rate": 0.0,
}


@dataclass(frozen=True)
class CtmOptions:
    """`views` are those besides the text. `learning_rate` is by default 0.04 / hidden size."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    author_encoder: str | None = None
    views: tuple[str, ...] = PARTS
    epochs: int = 4
    pretraining_epochs: int = 1
    batch_size: int = 32
    learning_rate: float | None = None
    max_length: int = 192
    device: str | None = None
    unlabelled: str | None = None
    checkpoint: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> CtmOptions:
        """Check a user's options, and that the extra is installed."""
        if not (find_spec("torch") and find_spec("transformers")):
            raise missing_extra("ctm", "The model ctm")
        values = known_keys(given, [field.name for field in fields(cls)], "The model ctm")
        for name, value in values.items():
            if name == "views":
                values[name] = _views(value)
            elif name not in _MINIMUMS:
                values[name] = str(value) if value else getattr(cls, name)
            elif type(value) not in (int, type(_MINIMUMS[name])) or value < _MINIMUMS[name]:
                raise KgtopicError(
                    f"The option {name} is a number, at least {_MINIMUMS[name]}; not {value!r}."
                )
        return cls(**values)


def _views(value: Any) -> tuple[str, ...]:
    names = value.replace(",", " ").split() if isinstance(value, str) else list(map(str, value))
    if unknown := set(names) - {"text", *PARTS}:
        raise KgtopicError(
            f"CTM has no view {listed(sorted(unknown))}. Its views are text, {listed(PARTS)}."
        )
    return tuple(view for view in PARTS if view in names)

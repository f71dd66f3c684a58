"""What every encoder gives: vectors for texts, and an identity that can be fetched again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from kgtopic.errors import KgtopicError, listed
from kgtopic.hub import WAY_OUT, EncoderFiles
from kgtopic.records import record


@record("EncoderIdentity")
class EncoderIdentity:
    """All that it takes to get the same vectors again.

    `files` are the weights and what they need, each with its digest. `output` is the graph's output
    that is read, or empty for its first.
    """

    name: str
    revision: str | None
    files: tuple[tuple[str, str], ...]
    output: str
    pooling: str
    format: str = "onnx"


class Encoder(ABC):
    """Turns texts into vectors of length 1. Get one from `open_encoder`."""

    # The files that may hold the weights, by which the format is recognised.
    weight_files: ClassVar[tuple[str, ...]]

    def __init__(self, identity: EncoderIdentity) -> None:
        self.identity = identity
        self.name = identity.name
        self._files = EncoderFiles(identity.name, identity.revision)
        self._remembered: dict[str, np.ndarray] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopened, (self.identity,)

    @classmethod
    def opened(cls, files: EncoderFiles) -> "Encoder":
        """The encoder in some files."""
        return _shared(cls, cls._identity_of(files))

    @classmethod
    def reopened(cls, identity: EncoderIdentity, name: str | None = None) -> "Encoder":
        """The very encoder that a model was trained with, perhaps under another `name`."""
        is_same_name = name in (None, identity.name)
        advice = "Give --encoder the folder where the model's encoder is now, or retrain."
        try:
            files = EncoderFiles(name or identity.name, identity.revision if is_same_name else None)
            (weights, digest), *others = ((file, digest) for file, digest in identity.files)
            if not weights or not is_same_name:
                weights = files.first(*cls.weight_files)
            wanted = ((weights, digest), *others)
            changed = [file for file, digest in wanted if files.digest(file) != digest]
        except KgtopicError as error:
            raise KgtopicError(str(error).replace(WAY_OUT, advice)) from error
        if changed:
            raise KgtopicError(
                f"The encoder {files.name} is not the one that the model was trained with: it "
                f"differs in {listed(changed)}. {advice}"
            )
        return _shared(
            cls, replace(identity, name=files.name, revision=files.revision, files=wanted)
        )

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Encode no text twice inside the context."""
        self._remembered = {}
        try:
            yield
        finally:
            self._remembered = None

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text."""
        known = self._remembered
        if known is None or not texts:
            return self._encode(texts)
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, self._encode(new), strict=True))
        return np.array([known[text] for text in texts])

    @classmethod
    @abstractmethod
    def _identity_of(cls, files: EncoderFiles) -> EncoderIdentity:
        """Check that the files can be used, and describe them."""

    @abstractmethod
    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text."""


@lru_cache(maxsize=2)
def _shared(cls: Any, identity: EncoderIdentity) -> Encoder:
    return cls(identity)

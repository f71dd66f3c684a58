"""What every encoder gives: vectors for texts, and an identity that can be fetched again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from kgtopic.errors import KgtopicError, listed
from kgtopic.hub import WAY_OUT, EncoderFiles
from kgtopic.records import record

LONGEST_INPUT = 128
# No text needs more characters than this for the tokens that are read.
CHARACTERS_READ = 32 * LONGEST_INPUT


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
    # Whether a word's vector depends on the words around it.
    is_contextual: ClassVar[bool]

    def __init__(self, identity: EncoderIdentity) -> None:
        self.identity = identity
        self.name = identity.name
        self._files = EncoderFiles(identity.name, identity.revision)
        self._remembered: dict[str, np.ndarray] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopened, (self.identity,)

    @classmethod
    def reads(cls, files: EncoderFiles) -> bool:
        """Whether some files are of this format."""
        return any(map(files.has, cls.weight_files))

    @classmethod
    def opened(cls, files: EncoderFiles, weights: str) -> Encoder:
        """The encoder in some files, of which `weights` is the main one."""
        return _shared(cls, cls._identity_of(files, weights))

    @classmethod
    def reopened(cls, identity: EncoderIdentity, name: str | None = None) -> Encoder:
        """The very encoder that a model was trained with, perhaps under another `name`."""
        is_same_name = name in (None, identity.name)
        advice = "Give --encoder the folder where the model's encoder is now, or retrain."
        try:
            files = EncoderFiles(name or identity.name, identity.revision if is_same_name else None)
            (weights, digest), *others = ((file, digest) for file, digest in identity.files)
            if not weights or not (is_same_name or files.has(weights)):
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
        before, self._remembered = self._remembered, self._remembered or {}
        try:
            yield
        finally:
            self._remembered = before if before is None else self._remembered

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text."""
        known = self._remembered
        if known is None or not texts:
            return self._encode(texts)
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, self._encode(new), strict=True))
        return np.array([known[text] for text in texts])

    @cached_property
    def tokenizer(self) -> Any:
        """A tokenizer that neither pads nor reads far."""
        from tokenizers import Tokenizer

        path = self._files.path("tokenizer.json")
        with using(self.name):
            tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_padding()
        tokenizer.enable_truncation(LONGEST_INPUT)
        return tokenizer

    @abstractmethod
    def token_vectors(self) -> np.ndarray:
        """A vector for each token of the vocabulary on its own."""

    @classmethod
    @abstractmethod
    def _identity_of(cls, files: EncoderFiles, weights: str) -> EncoderIdentity:
        """Check that the files can be used, and describe them."""

    @abstractmethod
    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text."""


@lru_cache(maxsize=2)
def _shared(cls: Any, identity: EncoderIdentity) -> Encoder:
    return cls(identity)


@contextmanager
def using(name: str) -> Iterator[None]:
    """Turn a failure of an encoder's libraries into one message."""
    try:
        yield
    except Exception as error:  # They have no exception class of their own.
        reason = str(error).strip().partition("\n")[0]
        raise KgtopicError(f"Cannot use the encoder {name}: {reason}. {WAY_OUT}") from error

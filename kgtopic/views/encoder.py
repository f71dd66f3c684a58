"""The sentence encoder: an ONNX transformer with mean pooling, from the hub or from a folder."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kgtopic import progress
from kgtopic.arrays import opens_run
from kgtopic.errors import KgtopicError
from kgtopic.parallel import in_threads

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
LONGEST_INPUT = 128
_TOKENS_AT_ONCE = 512
_WAY_OUT = (
    "Give --encoder a hub name or a folder with tokenizer.json and an ONNX model, "
    "or train with --no-encoder."
)


class Encoder:
    """Turns texts into vectors of length 1. Get one from `open_encoder`."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        self._weights = _file(name, "onnx/model.onnx", "model.onnx")
        tokenizer = _file(name, "tokenizer.json")
        options = onnxruntime.SessionOptions()
        # Whole batches on threads of our own are faster than one batch across the cores.
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = onnxruntime.InferenceSession(
                self._weights, options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # Neither library has an exception class of its own.
            raise KgtopicError(f"Cannot load the encoder {name}: {error}. {_WAY_OUT}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(LONGEST_INPUT)
        self._remembered: dict[str, np.ndarray] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return open_encoder, (self.name,)

    @cached_property
    def identity(self) -> str:
        """A digest of the weights."""
        with self._weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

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

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        """Only texts of one length share a batch, so none is padded."""
        places = {text: place for place, text in enumerate(dict.fromkeys([*texts, ""]))}
        ids = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(places))]
        lengths = np.array(list(map(len, ids)))
        order = np.argsort(lengths, kind="stable")
        batches = [
            batch
            for alike in np.split(order, np.flatnonzero(opens_run(lengths[order]))[1:])
            for batch in np.array_split(
                alike, -(-len(alike) * lengths[alike[0]] // _TOKENS_AT_ONCE)
            )
        ]
        parts = []
        with progress.task("Encoding", len(ids)) as advance:
            for part in in_threads(lambda batch: self._pooled([ids[at] for at in batch]), batches):
                parts.append(part)
                advance(len(part))
        return np.concatenate(parts)[np.argsort(order)[[places[text] for text in texts]]]

    def _pooled(self, ids: list[list[int]]) -> np.ndarray:
        tokens = np.array(ids, np.int64)
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": 0 * tokens,
        }
        output = self._session.run(
            None, {i.name: known[i.name] for i in self._session.get_inputs()}
        )[0]
        vectors = output.mean(axis=1) if output.ndim == 3 else output
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def open_encoder(name: str) -> Encoder:
    """The encoder in a folder, or of that name on the Hugging Face hub, fetched once."""
    return Encoder(str(Path(name).resolve()) if Path(name).is_dir() else name)


def _file(encoder: str, *names: str) -> Path:
    if Path(encoder).is_dir():
        for name in names:
            if (Path(encoder) / name).is_file():
                return Path(encoder) / name
        raise KgtopicError(f"The folder {encoder} has no {' or '.join(names)}. {_WAY_OUT}")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        for name in names:
            if isinstance(cached := try_to_load_from_cache(encoder, name), str):
                return Path(cached)
        logging.getLogger(__name__).info("Fetching %s of the encoder %s, once.", names[0], encoder)
        return Path(hf_hub_download(encoder, names[0]))
    except Exception as error:  # The hub raises its HTTP library's errors as well as its own.
        reason = str(error).strip().splitlines()[0]
        raise KgtopicError(f"Cannot fetch the encoder {encoder}: {reason} {_WAY_OUT}") from error

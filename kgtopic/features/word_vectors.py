"""Static vectors for any word, from a table of an encoder's tokens that a model file holds."""

from array import array
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array

from kgtopic.arrays import offsets_of
from kgtopic.features.encoders.encoder import Encoder
from kgtopic.records import record

# Principal components kept. The table in a model file grows with them.
DIMENSIONS = 256
_MAX_REMEMBERED = 300_000


@record("WordVectors")
class WordVectors:
    """A word's vector is the sum of its tokens'. A token's is its `codes` times its `scales`."""

    tokenizer: str
    codes: np.ndarray
    scales: np.ndarray
    _token_ids: dict[str, bytes] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def of(cls, encoder: Encoder) -> WordVectors:
        """Compress the encoder's token vectors to a byte for each of their principal components."""
        table = encoder.token_vectors().astype(np.float32)
        if encoder.is_contextual:
            # Much of a transformer's output is the same for every token.
            table -= table.mean(axis=0)
        table = table @ np.linalg.eigh(table.T @ table)[1][:, -DIMENSIONS:]
        scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-12) / 127
        return cls(encoder.tokenizer.to_str(), (table / scales).round().astype(np.int8), scales)

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors, (self.tokenizer, self.codes, self.scales)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """A row for each word."""
        known = self._token_ids
        ids = list(map(known.get, words))
        if new := [at for at, found in enumerate(ids) if found is None]:
            # Some tokenizers tell the start of a word by the space before it.
            spaced = [f" {words[at]}" for at in new]
            if len(known) > _MAX_REMEMBERED:
                known.clear()
            for at, encoding in zip(
                new,
                self._tokenizer.encode_batch_fast(spaced, add_special_tokens=False),
                strict=True,
            ):
                ids[at] = known[words[at]] = array("i", encoding.ids).tobytes()
        found = cast(list[bytes], ids)
        tokens = np.frombuffer(b"".join(found), np.int32)
        offsets = offsets_of(np.fromiter(map(len, found), np.int64, len(found)) // tokens.itemsize)
        cells = (self.scales[tokens, 0], tokens, offsets.astype(np.int32))
        return csr_array(cells, shape=(len(words), len(self.codes))) @ self._table

    @cached_property
    def _table(self) -> np.ndarray:
        return self.codes.astype(np.float32)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.tokenizer)

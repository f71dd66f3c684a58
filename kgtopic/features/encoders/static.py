"""A static encoder in model2vec's format: a text's vector is the mean of its tokens'."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kgtopic.arrays import unit_rows
from kgtopic.errors import KgtopicError
from kgtopic.features.encoders.encoder import CHARACTERS_READ, Encoder, EncoderIdentity, using
from kgtopic.hub import WAY_OUT, EncoderFiles


class StaticEncoder(Encoder):
    """A table of token vectors."""

    weight_files = ("model.safetensors",)
    is_contextual = False

    @classmethod
    def _identity_of(cls, files: EncoderFiles, weights: str) -> EncoderIdentity:
        # A transformer's weights have the same name, and are too large to fetch on a guess.
        if files.has("config.json") and "num_attention_heads" in files.json("config.json"):
            raise KgtopicError(
                f"The encoder {files.name} has no ONNX file, and is not a BERT. {WAY_OUT}"
            )
        needed = (weights, files.first("tokenizer.json"))
        digests = tuple((file, files.digest(file)) for file in needed)
        return EncoderIdentity(
            files.name, files.revision, digests, "embeddings", "mean", "model2vec"
        )

    def token_vectors(self) -> np.ndarray:
        return self._table

    @cached_property
    def _table(self) -> np.ndarray:
        from safetensors.numpy import load_file

        path, size = self._files.path(self.weight_files[0]), self.tokenizer.get_vocab_size()
        with using(self.name):
            tensors = load_file(path)
            table = tensors["embeddings"][tensors.get("mapping", np.arange(size))].astype(
                np.float32
            )
            table *= tensors.get("weights", np.ones(size))[:, None]
        if unknown := getattr(self.tokenizer.model, "unk_token", None):
            table[self.tokenizer.token_to_id(unknown)] = 0
        return table

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        openings = [text[:CHARACTERS_READ] for text in texts]
        encodings = self.tokenizer.encode_batch_fast(openings, add_special_tokens=False)
        sums = [self._table[encoding.ids].sum(axis=0) for encoding in encodings]
        return unit_rows(np.array(sums).reshape(len(texts), self._table.shape[1]))

"""A BERT that has no ONNX file, run from its safetensors weights with NumPy."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import ndtr, softmax

from kgtopic.features.encoders.encoder import EncoderIdentity, using
from kgtopic.features.encoders.transformer import Transformer, pooling_of
from kgtopic.hub import EncoderFiles

_PLAIN_BERT = {"model_type": "bert", "hidden_act": "gelu"}


class BertEncoder(Transformer):
    """The architecture of the MiniLM and E5 models. It is several times slower than 8-bit ONNX."""

    weight_files = ("model.safetensors",)

    @classmethod
    def reads(cls, files: EncoderFiles) -> bool:
        config = files.json("config.json") if files.has("config.json") else {}
        is_absolute = config.get("position_embedding_type", "absolute") == "absolute"
        return super().reads(files) and is_absolute and _PLAIN_BERT.items() <= config.items()

    @classmethod
    def _identity_of(cls, files: EncoderFiles, weights: str) -> EncoderIdentity:
        pooling, needed = pooling_of(files), (weights, files.first("tokenizer.json"), "config.json")
        digests = tuple((file, files.digest(file)) for file in needed)
        return EncoderIdentity(files.name, files.revision, digests, "", pooling, "bert")

    @cached_property
    def _weights(self) -> dict[str, np.ndarray]:
        from safetensors.numpy import load_file

        path = self._files.path(self.weight_files[0])
        with using(self.name):
            tensors = load_file(path)
        return {
            name.removeprefix("bert."): tensor.astype(np.float32, copy=False)
            for name, tensor in tensors.items()
        }

    def _network(self) -> Callable[[np.ndarray], np.ndarray]:
        weights, config = self._weights, self._files.json("config.json")

        def dense(name: str, x: np.ndarray) -> np.ndarray:
            return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

        def normalised(name: str, x: np.ndarray) -> np.ndarray:
            x = x - x.mean(axis=1, keepdims=True)
            x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + config["layer_norm_eps"])
            return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

        def layer(name: str, x: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
            heads = (*shape, config["num_attention_heads"], -1)
            query, key, value = (
                dense(f"{name}.attention.self.{part}", x).reshape(heads).swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            attention = softmax(query @ key.swapaxes(2, 3) * query.shape[3] ** -0.5, axis=3)
            attended = (attention @ value).swapaxes(1, 2).reshape(x.shape)
            x = x + dense(f"{name}.attention.output.dense", attended)
            x = normalised(f"{name}.attention.output", x)
            inner = dense(f"{name}.intermediate.dense", x)
            x = x + dense(f"{name}.output.dense", inner * ndtr(inner))
            return normalised(f"{name}.output", x)

        def run(ids: np.ndarray) -> np.ndarray:
            with using(self.name):
                x = weights["embeddings.word_embeddings.weight"][ids]
                x += weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
                x += weights["embeddings.token_type_embeddings.weight"][0]
                x = normalised("embeddings", x.reshape(ids.size, -1))
                for number in range(config["num_hidden_layers"]):
                    x = layer(f"encoder.layer.{number}", x, ids.shape)
            return x.reshape(*ids.shape, -1)

        return run

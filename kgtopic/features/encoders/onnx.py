"""The sentence encoder: an ONNX transformer, from the hub or from a folder."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from kgtopic import progress
from kgtopic.archive import Format
from kgtopic.arrays import opens_run, unit_rows
from kgtopic.errors import KgtopicError, listed
from kgtopic.features.encoders.encoder import CHARACTERS_READ, Encoder, EncoderIdentity, using
from kgtopic.hub import WAY_OUT, EncoderFiles
from kgtopic.parallel import in_threads
from kgtopic.snapshot.home import snapshot_folder

_TOKENS_AT_ONCE = 512
_TOKEN_VECTORS = Format("vocabulary", version=1, remedy="delete it")
_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")
_INPUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}
# From (texts x tokens x dimensions), by the names that sentence-transformers gives them.
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda vectors: vectors.mean(axis=1),
    "max": lambda vectors: vectors.max(axis=1),
    "cls": lambda vectors: vectors[:, 0],
    "lasttoken": lambda vectors: vectors[:, -1],
}


class OnnxEncoder(Encoder):
    """A transformer, run by ONNX Runtime."""

    weight_files = ("onnx/model.onnx", "model.onnx")
    is_contextual = True

    @classmethod
    def _identity_of(cls, files: EncoderFiles, weights: str) -> EncoderIdentity:
        needed = [weights, *files.external_data(weights), files.first("tokenizer.json")]
        digests = tuple((file, files.digest(file)) for file in needed)
        output = _output_of(files.name, _session_of(files, weights))
        pooling = "mean" if output == "sentence_embedding" else _pooling_of(files)
        return EncoderIdentity(files.name, files.revision, digests, output, pooling)

    @cached_property
    def _session(self) -> Any:
        return _session_of(self._files, self.identity.files[0][0])

    def token_vectors(self) -> np.ndarray:
        """Each token is run once, as a text of its own. The result is kept on this machine."""
        digest = hashlib.sha256(repr(replace(self.identity, name="", revision=None)).encode())
        path = snapshot_folder() / "encoders" / f"{digest.hexdigest()[:24]}.vocabulary"
        with suppress(KgtopicError):
            return _TOKEN_VECTORS.read(path).arrays["vectors"]
        sample = self.tokenizer.encode("a")
        at = sample.special_tokens_mask.index(0)
        frame = sample.ids[: at + 1] + sample.ids[at + sample.special_tokens_mask.count(0) :]
        ids = np.tile(frame, (self.tokenizer.get_vocab_size(), 1))
        ids[:, at] = np.arange(len(ids))
        batches = np.array_split(ids, -(-ids.size // _TOKENS_AT_ONCE))
        vectors = self._run(batches, "Encoding the vocabulary, once").astype(np.float16)
        with suppress(OSError):
            _TOKEN_VECTORS.write(path, {}, {"vectors": vectors})
        return vectors

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        """Only texts of one length share a batch, so none is padded."""
        places = {text: place for place, text in enumerate(dict.fromkeys([*texts, ""]))}
        openings = [text[:CHARACTERS_READ] for text in places]
        ids = [
            encoding.ids or [0]
            for start in range(0, len(openings), 500)
            for encoding in self.tokenizer.encode_batch_fast(openings[start : start + 500])
        ]
        lengths = np.array(list(map(len, ids)))
        order = np.argsort(lengths, kind="stable")
        batches = [
            np.array([ids[at] for at in batch])
            for alike in np.split(order, np.flatnonzero(opens_run(lengths[order]))[1:])
            for batch in np.array_split(
                alike, -(-len(alike) * lengths[alike[0]] // _TOKENS_AT_ONCE)
            )
        ]
        vectors = unit_rows(self._run(batches, "Encoding", one_by_one=self._is_quantised))
        return vectors[np.argsort(order)[[places[text] for text in texts]]]

    def _run(self, batches: list[np.ndarray], doing: str, one_by_one: bool = False) -> np.ndarray:
        session, parts = self._session, []

        def run(ids: np.ndarray) -> np.ndarray:
            together = ids[:, None] if one_by_one else [ids]
            return np.concatenate([self._pooled(session, texts) for texts in together])

        with progress.task(doing, sum(map(len, batches))) as advance:
            for part in in_threads(run, batches):
                parts.append(part)
                advance(len(part))
        return np.concatenate(parts)

    @cached_property
    def _is_quantised(self) -> bool:
        """Such a graph scales by a whole batch's range, so each text must run alone."""
        return b"DynamicQuantize" in self._files.path(self.identity.files[0][0]).read_bytes()

    def _pooled(self, session: Any, ids: np.ndarray) -> np.ndarray:
        feed = {
            wanted.name: _INPUTS[wanted.name](ids).astype(
                np.int32 if "int32" in wanted.type else np.int64
            )
            for wanted in session.get_inputs()
        }
        with using(self.name):
            (output,) = session.run([self.identity.output or session.get_outputs()[0].name], feed)
        vectors = _POOLINGS[self.identity.pooling](output) if output.ndim == 3 else output
        return vectors.astype(np.float32)


def _session_of(files: EncoderFiles, graph: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Whole batches on threads of our own are faster than one batch across the cores.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    path = files.path(graph)
    with using(files.name):
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _output_of(name: str, session: Any) -> str:
    """The output that holds the vectors, once it is clear that the inputs can be given."""
    if unknown := [wanted.name for wanted in session.get_inputs() if wanted.name not in _INPUTS]:
        raise KgtopicError(
            f"The encoder {name} takes the input {listed(unknown)}, and kgtopic gives only "
            f"{listed(_INPUTS)}. {WAY_OUT}"
        )
    outputs = [output.name for output in session.get_outputs()]
    output = next((known for known in _OUTPUTS if known in outputs), outputs[0])
    if "logits" in output:
        raise KgtopicError(f"The encoder {name} gives {output}, and no vectors. {WAY_OUT}")
    return output


def _pooling_of(files: EncoderFiles) -> str:
    """How the model's own settings say that its tokens' vectors become one; else their mean."""
    folder = "1_Pooling"
    for module in files.json("modules.json") if files.has("modules.json") else []:
        kind = module.get("type", "nameless").rpartition(".")[2]
        if kind == "Pooling":
            folder = module.get("path", folder)
        elif kind not in ("Transformer", "Normalize"):
            raise KgtopicError(
                f"The encoder {files.name} has a {kind} module that its ONNX file leaves out. "
                "Export it with the output sentence_embedding."
            )
    if not files.has(f"{folder}/config.json"):
        return "mean"
    config = files.json(f"{folder}/config.json")
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    modes = config.get("pooling_mode") or [
        flag.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for flag in flags
    ]
    pooling = modes if isinstance(modes, str) else "+".join(modes)
    if pooling not in _POOLINGS:
        raise KgtopicError(
            f"The encoder {files.name} pools by {pooling}, and kgtopic by one of "
            f"{listed(_POOLINGS)}. Export it with the output sentence_embedding."
        )
    return pooling

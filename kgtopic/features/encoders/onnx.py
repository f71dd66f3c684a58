"""The sentence encoder: an ONNX transformer, from the hub or from a folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from kgtopic import progress
from kgtopic.arrays import opens_run
from kgtopic.errors import KgtopicError, listed
from kgtopic.features.encoders.encoder import Encoder, EncoderIdentity
from kgtopic.hub import WAY_OUT, EncoderFiles
from kgtopic.parallel import in_threads

LONGEST_INPUT = 128
# No text needs more characters than this for the tokens that are read.
_CHARACTERS_READ = 32 * LONGEST_INPUT
_TOKENS_AT_ONCE = 512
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

    @classmethod
    def _identity_of(cls, files: EncoderFiles) -> EncoderIdentity:
        graph = files.first(*cls.weight_files)
        needed = [graph, *files.external_data(graph), files.first("tokenizer.json")]
        digests = tuple((file, files.digest(file)) for file in needed)
        output = _output_of(files.name, _session_of(files, graph))
        pooling = "mean" if output == "sentence_embedding" else _pooling_of(files)
        return EncoderIdentity(files.name, files.revision, digests, output, pooling)

    @cached_property
    def _session(self) -> Any:
        return _session_of(self._files, self.identity.files[0][0])

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        path = self._files.path("tokenizer.json")
        with _loading(self.name):
            tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_padding()
        tokenizer.enable_truncation(LONGEST_INPUT)
        return tokenizer

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        """Only texts of one length share a batch, so none is padded."""
        places = {text: place for place, text in enumerate(dict.fromkeys([*texts, ""]))}
        openings = [text[:_CHARACTERS_READ] for text in places]
        ids = [
            encoding.ids or [0]
            for start in range(0, len(openings), 500)
            for encoding in self._tokenizer.encode_batch_fast(openings[start : start + 500])
        ]
        lengths = np.array(list(map(len, ids)))
        order = np.argsort(lengths, kind="stable")
        batches = [
            batch
            for alike in np.split(order, np.flatnonzero(opens_run(lengths[order]))[1:])
            for batch in np.array_split(
                alike, -(-len(alike) * lengths[alike[0]] // _TOKENS_AT_ONCE)
            )
        ]
        session, parts = self._session, []
        with progress.task("Encoding", len(ids)) as advance:
            for part in in_threads(
                lambda batch: self._pooled(session, np.array([ids[at] for at in batch])), batches
            ):
                parts.append(part)
                advance(len(part))
        return np.concatenate(parts)[np.argsort(order)[[places[text] for text in texts]]]

    def _pooled(self, session: Any, ids: np.ndarray) -> np.ndarray:
        feed = {
            wanted.name: _INPUTS[wanted.name](ids).astype(
                np.int32 if "int32" in wanted.type else np.int64
            )
            for wanted in session.get_inputs()
        }
        with _loading(self.name):
            (output,) = session.run([self.identity.output or session.get_outputs()[0].name], feed)
        vectors = _POOLINGS[self.identity.pooling](output) if output.ndim == 3 else output
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1, keepdims=True)
        return vectors / np.maximum(lengths, 1e-12)


def _session_of(files: EncoderFiles, graph: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Whole batches on threads of our own are faster than one batch across the cores.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    path = files.path(graph)
    with _loading(files.name):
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


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Neither library has an exception class of its own.
        reason = str(error).strip().partition("\n")[0]
        raise KgtopicError(f"Cannot use the encoder {name}: {reason}. {WAY_OUT}") from error

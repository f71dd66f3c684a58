"""A transformer as an ONNX file, from the hub or from a folder."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from kgtopic.errors import KgtopicError, listed
from kgtopic.features.encoders.encoder import EncoderIdentity, using
from kgtopic.features.encoders.transformer import Transformer, pooling_of
from kgtopic.hub import WAY_OUT, EncoderFiles

_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")
_INPUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.ones_like(ids).cumsum(axis=1) - 1,
}


class OnnxEncoder(Transformer):
    """A transformer, run by ONNX Runtime."""

    weight_files = ("onnx/model.onnx", "model.onnx")

    @classmethod
    def _identity_of(cls, files: EncoderFiles, weights: str) -> EncoderIdentity:
        needed = [weights, *files.external_data(weights), files.first("tokenizer.json")]
        digests = tuple((file, files.digest(file)) for file in needed)
        output = _output_of(files.name, _session_of(files, weights))
        pooling = "mean" if output == "sentence_embedding" else pooling_of(files)
        return EncoderIdentity(files.name, files.revision, digests, output, pooling)

    @cached_property
    def _session(self) -> Any:
        return _session_of(self._files, self.identity.files[0][0])

    @cached_property
    def _runs_texts_alone(self) -> bool:
        """A quantised graph scales by the range of a whole batch."""
        return b"DynamicQuantize" in self._files.path(self.identity.files[0][0]).read_bytes()

    def _network(self) -> Callable[[np.ndarray], np.ndarray]:
        session = self._session
        output = self.identity.output or session.get_outputs()[0].name

        def run(ids: np.ndarray) -> np.ndarray:
            feed = {
                wanted.name: _INPUTS[wanted.name](ids).astype(
                    np.int32 if "int32" in wanted.type else np.int64
                )
                for wanted in session.get_inputs()
            }
            with using(self.name):
                return session.run([output], feed)[0]

        return run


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

"""What all transformers share: batches of token ids, pooling, and a vector for each token."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kgtopic import progress
from kgtopic.archive import Format
from kgtopic.arrays import opens_run, unit_rows
from kgtopic.errors import KgtopicError, listed
from kgtopic.features.encoders.encoder import CHARACTERS_READ, Encoder
from kgtopic.hub import EncoderFiles
from kgtopic.parallel import in_threads
from kgtopic.snapshot.home import snapshot_folder

_TOKENS_AT_ONCE = 512
_TOKEN_VECTORS = Format("vocabulary", version=1, remedy="delete it")
# From (texts x tokens x dimensions), by the names that sentence-transformers gives them.
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda vectors: vectors.mean(axis=1),
    "max": lambda vectors: vectors.max(axis=1),
    "cls": lambda vectors: vectors[:, 0],
    "lasttoken": lambda vectors: vectors[:, -1],
}


class Transformer(Encoder):
    """An encoder whose vector for a token depends on those around it."""

    is_contextual = True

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
        vectors = unit_rows(self._run(batches, "Encoding", one_by_one=self._runs_texts_alone))
        return vectors[np.argsort(order)[[places[text] for text in texts]]]

    def _run(self, batches: list[np.ndarray], doing: str, one_by_one: bool = False) -> np.ndarray:
        network, parts = self._network(), []

        def pooled(ids: np.ndarray) -> np.ndarray:
            output = network(ids)
            return _POOLINGS[self.identity.pooling](output) if output.ndim == 3 else output

        def run(ids: np.ndarray) -> np.ndarray:
            together = ids[:, None] if one_by_one else [ids]
            return np.concatenate(list(map(pooled, together))).astype(np.float32)

        with progress.task(doing, sum(map(len, batches))) as advance:
            for part in in_threads(run, batches):
                parts.append(part)
                advance(len(part))
        return np.concatenate(parts)

    @property
    def _runs_texts_alone(self) -> bool:
        """Whether a text's vector would depend on the others of its batch."""
        return False

    @abstractmethod
    def _network(self) -> Callable[[np.ndarray], np.ndarray]:
        """A function from (texts x tokens) ids to a vector for each token, or for each text."""


def pooling_of(files: EncoderFiles) -> str:
    """How the model's own settings say that its tokens' vectors become one; else their mean."""
    folder = "1_Pooling"
    for module in files.json("modules.json") if files.has("modules.json") else []:
        kind = module.get("type", "nameless").rpartition(".")[2]
        if kind == "Pooling":
            folder = module.get("path", folder)
        elif kind not in ("Transformer", "Normalize"):
            raise KgtopicError(
                f"The encoder {files.name} has a {kind} module that kgtopic does not run. "
                "Export it to ONNX with the output sentence_embedding."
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

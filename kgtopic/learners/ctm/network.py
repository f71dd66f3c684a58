"""A transformer with a linear head, and how a model file holds one."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgtopic.errors import KgtopicError, missing_extra

try:
    import torch
    import transformers
    from tokenizers import Tokenizer
except ImportError as error:
    raise missing_extra("ctm", "Running a transformer, for CTM or for images,") from error

_POSTS_AT_ONCE = 64


class Tower(torch.nn.Module):
    """Reads texts, and gives a logit for each topic. An empty text gives zeros."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer, separator: str, topics: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = torch.nn.Linear(encoder.config.hidden_size, topics)
        # Zeros weigh all tokens alike, as a model of format 1 does, which lacks this.
        self.attention = torch.nn.Parameter(torch.zeros_like(self.head.weight))
        self.tokenizer = tokenizer
        self.separator = separator

    @classmethod
    def pretrained(cls, name: str, topics: int, max_length: int) -> "Tower":
        """From the hub by name, or from a folder."""
        with loading(name):
            encoder = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
            wrapped = transformers.AutoTokenizer.from_pretrained(name)
        tokenizer = Tokenizer.from_str(wrapped.backend_tokenizer.to_str())
        tokenizer.no_padding()
        tokenizer.enable_truncation(
            min(max_length, getattr(encoder.config, "max_position_embeddings", 512) - 2)
        )
        return cls(encoder, tokenizer, wrapped.sep_token or "|", topics)

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's tokens; none for an empty text."""
        encodings = self.tokenizer.encode_batch_fast(list(texts))
        return [
            encoding.ids if text else [] for text, encoding in zip(texts, encodings, strict=True)
        ]

    def forward(self, ids: Sequence[list[int]]) -> torch.Tensor:
        """The head on each token, averaged with weights that each topic learns for itself."""
        device, longest = self.head.weight.device, max(1, *map(len, ids))
        padding = self.encoder.config.pad_token_id or 0
        tokens = torch.tensor(
            [row + [padding] * (longest - len(row)) for row in ids], device=device
        )
        lengths = torch.tensor(list(map(len, ids)), device=device)[:, None]
        mask = torch.arange(longest, device=device) < lengths.clamp(min=1)
        vectors = self.encoder(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
        shares = (vectors @ self.attention.T).masked_fill(~mask[..., None], -torch.inf).softmax(1)
        return (self.head(vectors) * shares).sum(1) * (lengths > 0)

    @torch.no_grad()
    def logits(self, ids: Sequence[list[int]]) -> np.ndarray:
        """The logits of any number of texts."""
        self.eval()
        logits = np.zeros((len(ids), self.head.out_features))
        order = np.argsort(list(map(len, ids)), kind="stable")
        for start in range(0, len(ids), _POSTS_AT_ONCE):
            batch = order[start : start + _POSTS_AT_ONCE]
            logits[batch] = self([ids[at] for at in batch]).cpu().numpy()
        return logits


@dataclass(frozen=True)
class StoredTransformer:
    """A tower as JSON and arrays, from which it is rebuilt with no download."""

    config: str
    tokenizer: str
    separator: str
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, tower: Tower) -> "StoredTransformer":
        """Copy a tower."""
        weights = {name: tensor.cpu().numpy().copy() for name, tensor in tower.state_dict().items()}
        return cls(
            tower.encoder.config.to_json_string(use_diff=False),
            tower.tokenizer.to_str(),
            tower.separator,
            weights,
        )

    def tower(self) -> Tower:
        """The tower, on the best device here."""
        config = transformers.AutoConfig.for_model(**json.loads(self.config))
        with torch.random.fork_rng([]):
            encoder = transformers.AutoModel.from_config(config)
            tower = Tower(
                encoder,
                Tokenizer.from_str(self.tokenizer),
                self.separator,
                len(self.weights["head.bias"]),
            )
        stored = {name: torch.tensor(array) for name, array in self.weights.items()}
        tower.load_state_dict({"attention": tower.attention.data} | stored)
        return tower.to(device_named(""))


def device_named(name: str) -> torch.device:
    """The device asked for; by default a GPU, if there is one."""
    try:
        device = torch.device(
            name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        )
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise KgtopicError(f"Cannot use the device {name}: {str(error).splitlines()[0]}") from error
    return device


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load a pretrained model without the library's reports, and with one message if that fails."""
    logs = transformers.utils.logging
    verbosity, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    logging.getLogger(__name__).info(
        "Loading %s, which is downloaded if this is its first use.", name
    )
    try:
        yield
    except (OSError, ValueError) as error:
        raise KgtopicError(
            f"Cannot load {name} from the hub or from a folder: {str(error).splitlines()[0]}"
        ) from error
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()

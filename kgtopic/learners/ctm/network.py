"""A transformer with a linear head."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from kgtopic.learners.ctm.stored import StoredTransformer
from kgtopic.pretrained import device_named, loading, torch, transformers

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
    def pretrained(cls, name: str, topics: int, max_length: int) -> Tower:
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

    @classmethod
    def restored(cls, stored: StoredTransformer) -> Tower:
        """From a model file, on the best device here."""
        config = transformers.AutoConfig.for_model(**json.loads(stored.config))
        with torch.random.fork_rng([]):
            encoder = transformers.AutoModel.from_config(config)
            tokenizer = Tokenizer.from_str(stored.tokenizer)
            tower = cls(encoder, tokenizer, stored.separator, len(stored.weights["head.bias"]))
        weights = {name: torch.tensor(array) for name, array in stored.weights.items()}
        tower.load_state_dict({"attention": tower.attention.data} | weights)
        return tower.to(device_named())

    def stored(self) -> StoredTransformer:
        """A copy for a model file."""
        return StoredTransformer(
            config=self.encoder.config.to_json_string(use_diff=False),
            tokenizer=self.tokenizer.to_str(),
            separator=self.separator,
            weights={name: part.cpu().numpy().copy() for name, part in self.state_dict().items()},
        )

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
            batch = order[start : start + _POSTS_AT_ONCE].tolist()
            logits[batch] = self([ids[at] for at in batch]).cpu().numpy()
        return logits

"""Fine-tuning towers, with checkpoints from which a stopped run reaches the same weights."""

import hashlib
import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from kgtopic import progress
from kgtopic.archive import Format
from kgtopic.learners.ctm.network import Tower
from kgtopic.learners.ctm.options import CtmOptions
from kgtopic.pretrained import torch

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60
CHECKPOINT = Format("checkpoint", version=1, remedy="delete it to train afresh")
# A head starts from nothing, and must move faster than the encoder under it.
HEAD_SPEED = 10
# The share of the steps over which the learning rate rises, as is usual for BERT.
WARM_UP = 0.1
_SORTED_BATCHES = 50


@dataclass(frozen=True)
class Stage:
    """Texts to train a tower on: their tokens, and a (texts x topics) truth."""

    name: str
    tower: str
    ids: Sequence[list[int]]
    truth: np.ndarray
    epochs: int

    def batches(self, size: int, seed: int) -> list[np.ndarray]:
        """Every epoch's batches. Posts of like length go together, which saves padding."""
        random = np.random.default_rng(seed)
        lengths = np.array(list(map(len, self.ids)))
        batches = []
        for _ in range(self.epochs):
            shuffled, epoch = random.permutation(len(lengths)), []
            for start in range(0, len(shuffled), size * _SORTED_BATCHES):
                pool = shuffled[start : start + size * _SORTED_BATCHES]
                epoch += np.array_split(
                    pool[np.argsort(lengths[pool], kind="stable")], -(-len(pool) // size)
                )
            batches += [epoch[at] for at in random.permutation(len(epoch))]
        return batches


def class_weights(truth: np.ndarray) -> np.ndarray:
    """How much more a positive of each topic weighs than a negative."""
    positives = truth.sum(axis=0)
    return np.sqrt(np.maximum((len(truth) - positives) / np.maximum(positives, 1), 1))


def fine_tune(
    towers: torch.nn.ModuleDict, stages: Sequence[Stage], options: CtmOptions, seed: int
) -> None:
    """Run the stages in turn, each with a learning rate that warms up and then falls to 0."""
    groups = []
    for tower in cast(Iterable[Tower], towers.values()):
        rate = options.learning_rate or 0.04 / tower.head.in_features
        groups += [
            {"params": tower.encoder.parameters(), "peak": rate},
            {"params": [*tower.head.parameters(), tower.attention], "peak": HEAD_SPEED * rate},
        ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    steps = [
        (stage, batch, (at + 0.5) / len(batches))
        for stage in stages
        for batches in [stage.batches(options.batch_size, seed)]
        for at, batch in enumerate(batches)
    ]
    checkpoint = _Checkpoint(options, stages, seed, towers, optimiser)
    device = next(towers.parameters()).device
    weights = {
        stage.name: torch.tensor(class_weights(stage.truth), dtype=torch.float32, device=device)
        for stage in stages
    }

    towers.train()
    with progress.task("Fine-tuning", len(steps)) as advance:
        advance(done := checkpoint.restore())
        for step, (stage, batch, share_done) in enumerate(steps[done:], done):
            torch.manual_seed(seed << 32 | step)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(
                    share_done / WARM_UP, (1 - share_done) / (1 - WARM_UP)
                )
            logits = towers[stage.tower]([stage.ids[at] for at in batch])
            truth = torch.tensor(stage.truth[batch], dtype=torch.float32, device=device)
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                logits, truth, pos_weight=weights[stage.name]
            ).backward()
            optimiser.step()
            checkpoint.save_if_due(step + 1)
            advance(1)
    checkpoint.remove()


class _Checkpoint:
    def __init__(
        self,
        options: CtmOptions,
        stages: Sequence[Stage],
        seed: int,
        towers: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
    ) -> None:
        self._path = Path(options.checkpoint) if options.checkpoint else None
        self._towers, self._optimiser, self._saved_at = towers, optimiser, time.monotonic()
        digest = hashlib.sha256(
            repr((replace(options, device=None, checkpoint=None), seed)).encode()
        )
        for stage in stages:
            digest.update(repr(stage.ids).encode() + stage.truth.tobytes())
        self._run = digest.hexdigest()

    def restore(self) -> int:
        """Take up the same run where it stopped, and return the steps that it had done."""
        if not (self._path and self._path.exists()):
            return 0
        archive = CHECKPOINT.read(self._path)
        header, arrays = archive.header, archive.arrays
        if header["run"] != self._run:
            logger.info("%s is of other posts or options, so training starts afresh.", self._path)
            return 0
        tensors: dict[str, dict[str, torch.Tensor]] = {}
        for name, array in arrays.items():
            owner, _, part = name.partition("/")
            tensors.setdefault(owner, {})[part] = torch.tensor(array)
        self._towers.load_state_dict(tensors.pop("towers"))
        state = {int(parameter): moments for parameter, moments in tensors.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        logger.info("Resuming from %s, after %s steps.", self._path, f"{header['steps']:,}")
        return int(header["steps"])

    def save_if_due(self, steps: int) -> None:
        if self._path and time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            owners = {"towers": self._towers.state_dict(), **self._optimiser.state_dict()["state"]}
            arrays = {
                f"{owner}/{part}": t.cpu().numpy()
                for owner, parts in owners.items()
                for part, t in parts.items()
            }
            CHECKPOINT.write(self._path, {"run": self._run, "steps": steps}, arrays)
            self._saved_at = time.monotonic()

    def remove(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)

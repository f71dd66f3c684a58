"""A fitted CTM."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from kgtopic.features.inputs import Inputs
from kgtopic.learners.ctm.stored import StoredTransformer
from kgtopic.learners.ctm.texts import EntityView, content_texts, part_texts
from kgtopic.learners.learner import Classifier
from kgtopic.linear import probabilities
from kgtopic.records import record

if TYPE_CHECKING:
    from kgtopic.learners.ctm.network import Tower

# PyTorch uses every core for one batch, so batches take turns.
_turn = threading.Lock()
_ENTITIES_OF_FORMAT_1 = EntityView(threshold=0.4, most=3, length=150)


def tower_ids(
    towers: Mapping[str, Tower], inputs: Inputs, views: Sequence[str], entities: EntityView
) -> dict[str, list[list[int]]]:
    """The tokens that each tower reads of each post."""
    return {
        name: tower.token_ids(
            part_texts(inputs, "author").to_list()
            if name == "author"
            else content_texts(inputs, views, tower.separator, entities)
        )
        for name, tower in towers.items()
    }


@record("Ctm")
class Ctm(Classifier):
    """The `content` tower and perhaps an `author` tower, whose logits are added and calibrated."""

    stored: dict[str, StoredTransformer]
    read_views: list[str]
    scale: float
    biases: np.ndarray
    threshold: float
    entities: EntityView = _ENTITIES_OF_FORMAT_1

    def __reduce__(self) -> tuple[Any, ...]:
        return Ctm, tuple(getattr(self, field.name) for field in fields(self))

    def scores(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""
        with _turn:
            ids = tower_ids(self._towers, inputs, self.read_views, self.entities)
            logits = sum(tower.logits(ids[name]) for name, tower in self._towers.items())
        return probabilities(self.scale * logits + self.biases, is_exclusive=False)

    @cached_property
    def _towers(self) -> dict[str, Tower]:
        from kgtopic.learners.ctm.network import Tower

        return {name: Tower.restored(stored) for name, stored in self.stored.items()}

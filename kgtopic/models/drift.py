"""How far new posts have moved from a model's training posts."""

import numpy as np

from kgtopic.arrays import positions_in
from kgtopic.features.inputs import Inputs
from kgtopic.features.views.words import SPLIT_WORDS
from kgtopic.linking.coverage import name_counts
from kgtopic.records import record


@record("Drift")
class Drift:
    """Counts of words and of capitalised names, which add up over batches."""

    words: int = 0
    unknown_words: int = 0
    names: int = 0
    unlinked_names: int = 0

    def __add__(self, other: Drift) -> Drift:
        return Drift(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@record("DriftGauge")
class DriftGauge:
    """The keys of the training posts' words, and what more posts like them would measure."""

    known_words: np.ndarray
    usual: Drift

    @classmethod
    def of(cls, inputs: Inputs) -> DriftGauge:
        """From training posts. A word that only one of them has would be unknown to the others."""
        counts = inputs.counts(SPLIT_WORDS)
        frequencies = counts.frequencies()
        names = np.sum(inputs.by_batch(_names), axis=0).tolist()
        return cls(
            counts.keys, Drift(int(frequencies.sum()), int((frequencies == 1).sum()), *names)
        )

    def measure(self, inputs: Inputs) -> Drift:
        """Count in a batch of new posts."""
        counts = inputs.counts(SPLIT_WORDS)
        frequencies = counts.frequencies()
        unknown = frequencies[positions_in(self.known_words, counts.keys) < 0]
        return Drift(int(frequencies.sum()), int(unknown.sum()), *_names(inputs))

    def shares(self, drift: Drift) -> dict[str, float]:
        """The shares of unknown words and of unlinked names, each beside training's."""
        shares = {}
        for suffix, counted in (("", drift), ("_in_training", self.usual)):
            shares[f"unknown_words{suffix}"] = counted.unknown_words / max(counted.words, 1)
            shares[f"unlinked_names{suffix}"] = counted.unlinked_names / max(counted.names, 1)
        return shares

    def verdict(self, drift: Drift) -> str:
        """The shares in a sentence or two."""
        shares, sentences = self.shares(drift), []
        for name, total in (("unknown_words", drift.words), ("unlinked_names", drift.names)):
            if total:
                now, usual = shares[name], shares[f"{name}_in_training"]
                words = name.replace("_", " ").capitalize()
                sentences.append(f"{words}: {now:.0%}, against {usual:.0%} in training.")
        return " ".join(sentences)


def _names(inputs: Inputs) -> tuple[int, int]:
    return name_counts(inputs.words, inputs.links) if inputs.snapshot else (0, 0)

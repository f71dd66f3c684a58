"""What a learner is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Self

import numpy as np

from kgtopic import defaults
from kgtopic.errors import KgtopicError, listed, suggestion
from kgtopic.features.inputs import Inputs, View
from kgtopic.records import record
from kgtopic.targets import Targets
from kgtopic.topics import Topic


class Need(Enum):
    """How far a learner relies on a snapshot, or on a sentence encoder."""

    NONE = auto()
    OPTIONAL = auto()
    REQUIRED = auto()


@dataclass(frozen=True)
class TrainingSet:
    """Labelled posts in order of time and, for a learner that `uses_unlabelled`, the others.

    `topics` holds what the user has said of each label. `weak` are the posts that a topic's
    keywords label, with their (posts x topics) matrix, and `unlabelled` the rest.
    """

    inputs: Inputs
    targets: Targets
    topics: Mapping[str, Topic] = field(default_factory=dict)
    seed: int = defaults.SEED
    weak: tuple[Inputs, np.ndarray] | None = None
    unlabelled: Inputs | None = None


@record("Validation")
class Validation:
    """The scores of training posts from models that were fitted without them, and the truth."""

    scores: np.ndarray
    truth: np.ndarray
    # The scores without the transformer, where those differ.
    fast_scores: np.ndarray | None = None

    def scores_for(self, *, fast: bool) -> np.ndarray:
        """The scores that match predictions made with, or without, `fast`."""
        return self.fast_scores if fast and self.fast_scores is not None else self.scores


class Classifier(ABC):
    """What a learner fits. A subclass is a `@record`, whose fields are what a model file stores.

    It may have a `threshold`, the score from which a multi-label post gets a topic; a `validation`,
    from which shares and losses are estimated; and `word_vectors`, which an update then uses.
    """

    @abstractmethod
    def scores(self, inputs: Inputs) -> np.ndarray:
        """A (posts x topics) matrix of probabilities."""

    @property
    def views(self) -> list[View]:
        """The views whose features `explain` may take away."""
        return []

    @property
    def chosen_model(self) -> str | None:
        """The model that it turned out to be, if its learner chooses among several."""
        return None


class Learner(ABC):
    """A way to fit. A subclass says what it needs, and gets a line in `LEARNERS`."""

    graph = Need.NONE
    encoder = Need.NONE
    # The fields of a post that it reads, besides the text and the links.
    fields: tuple[str, ...] = ()
    # The attributes that a user may set, each to a value of the same type.
    options: tuple[str, ...] = ()
    uses_unlabelled = False
    # A file of more unlabelled posts, if its options name one.
    unlabelled_file: str | None = None
    # Whether it scores each topic apart, even where every post has one.
    is_always_multilabel = False

    def __init__(self, name: str) -> None:
        self.name = name
        self.chosen_options: dict[str, Any] = {}

    def configure(self, *, graph: bool, encoder: str | None, options: Mapping[str, Any]) -> Self:
        """Take the user's choices, and refuse those that it cannot be fitted with."""
        if self.encoder is Need.REQUIRED and not encoder:
            raise KgtopicError(f"The model {self.name} cannot do without an encoder.")
        if self.graph is Need.REQUIRED and not graph:
            raise KgtopicError(f"The model {self.name} cannot do without the graph.")
        for name, value in options.items():
            if name not in self.options:
                raise KgtopicError(
                    f"The model {self.name} has no option {name!r}."
                    f"{suggestion(name, self.options)} Its options: {listed(self.options)}."
                )
            kind = type(getattr(self, name))
            if type(value) is not kind and (type(value), kind) != (int, float):
                raise KgtopicError(
                    f"The option {name} is like {getattr(self, name)!r}, not {value!r}."
                )
            setattr(self, name, value)
        self.chosen_options = dict(options)
        return self

    @abstractmethod
    def fit(self, training: TrainingSet) -> Classifier:
        """Learn from the training set alone."""

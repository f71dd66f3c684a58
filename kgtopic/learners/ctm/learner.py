"""CTM as a learner. PyTorch is imported only to fit or to score."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from kgtopic import defaults
from kgtopic.errors import KgtopicError
from kgtopic.learners.ctm.classifier import Ctm
from kgtopic.learners.ctm.options import CtmOptions
from kgtopic.learners.learner import Learner, Need, TrainingSet


class CtmLearner(Learner):
    """Fine-tunes transformers of its own, so it needs no sentence encoder."""

    graph = Need.OPTIONAL
    fields = ("author", "link_title", "link_description", "media", "author_name", "author_bio")
    options = tuple(option.name for option in dataclasses.fields(CtmOptions))
    uses_unlabelled = is_always_multilabel = True

    def configure(self, *, graph: bool, encoder: str | None, options: Mapping[str, Any]) -> Self:
        if not encoder:
            raise KgtopicError("The model ctm cannot do without an encoder.")
        named = {} if encoder == defaults.AUTO else {"encoder": encoder}
        self._options = CtmOptions.of(named | dict(options))
        self.unlabelled_file = self._options.unlabelled
        self.chosen_options = {name: str(value) for name, value in options.items()}
        return self

    def fit(self, training: TrainingSet) -> Ctm:
        from kgtopic.learners.ctm.fitting import fit_ctm

        return fit_ctm(training, self._options)

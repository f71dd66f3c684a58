"""Ten-fold cross-validation of the paper's SVMs, with each fold's model tested on later posts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kgtopic import progress
from kgtopic.features.counts import Counts
from kgtopic.learners.kernel_svm import (
    Kernels,
    Svm,
    best_setting,
    stratified_folds,
    trial_predictions,
)
from kgtopic.learners.paper_grid import PAPER_MODELS
from kgtopic.parallel import in_threads

FOLDS = 10
# A trial costs the cube of its training posts.
MAX_TRIAL_POSTS = 600
_POSTS_AT_ONCE = 500


def rows_of(counts: Mapping[str, Counts], posts: np.ndarray | slice) -> dict[str, Counts]:
    """Some posts, in every view."""
    return {view: of_view[posts] for view, of_view in counts.items()}


@dataclass(frozen=True)
class CrossValidation:
    """The SVMs of one topic. The `train` posts are rows of `counts`.

    `weights_from` gives the SFG weights in each view. It may learn from the part of `train` that
    it is given a mask of.
    """

    models: Sequence[str]
    counts: Mapping[str, Counts]
    train: np.ndarray
    is_positive: np.ndarray
    weights_from: Callable[[np.ndarray], Mapping[str, np.ndarray]]

    def predictions(self, later: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predict each `train` post by the fold that left it out, and the `later` ones by all.

        The results are (train x models) and (later x models x folds).
        """
        folds = stratified_folds(self.is_positive, FOLDS)
        trials = self.trials()
        same = np.zeros((len(self.train), len(self.models)), bool)
        across = np.zeros((len(later), len(self.models), FOLDS), bool)

        def run(fold: int) -> None:
            inside = folds != fold
            unseen = np.concatenate([self.train[~inside], later])
            predicted = self._predicted(inside, trials[fold % 2], unseen)
            same[~inside], across[:, :, fold] = np.split(predicted, [(~inside).sum()])

        with progress.task("Folds", FOLDS) as advance:
            for _ in in_threads(run, range(FOLDS)):
                advance(1)
        return same, across

    def trials(self) -> list[np.ndarray]:
        """The two trials that tune the even and the odd folds. Each learns from the other half."""
        is_odd = stratified_folds(self.is_positive, FOLDS) % 2 == 1
        return list(in_threads(self._trial, [is_odd, ~is_odd]))

    def kernels(self, inside: np.ndarray) -> Kernels:
        """The blocks of all models, learned from some of the training posts."""
        parts = (part for model in self.models for part in PAPER_MODELS[model])
        return Kernels(parts, rows_of(self.counts, self.train[inside]), self.weights_from(inside))

    def _trial(self, inside: np.ndarray) -> np.ndarray:
        """(models x settings x train) held-out predictions, learned from the posts `inside`."""
        inside = inside & (inside.cumsum() <= MAX_TRIAL_POSTS)
        order = np.argsort(~inside, kind="stable")
        products = self.kernels(inside).products(rows_of(self.counts, self.train[order]))
        predicted = [
            trial_predictions(own, self.is_positive[inside]) for own in self._by_model(products)
        ]
        return np.array(predicted)[:, :, np.argsort(order)]

    def _predicted(self, inside: np.ndarray, trial: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        kernels, truth = self.kernels(inside), self.is_positive[inside]
        settings = [best_setting(of_model[:, inside], truth) for of_model in trial]
        svms = Svm.solved(self._by_model(kernels.products()), settings, truth)
        margins = []
        for start in range(0, len(unseen), _POSTS_AT_ONCE):
            products = kernels.products(
                rows_of(self.counts, unseen[start : start + _POSTS_AT_ONCE])
            )
            margins.append(list(map(Svm.margins, svms, self._by_model(products), strict=True)))
        return np.hstack(margins).T > 0

    def _by_model(
        self, products: Mapping[tuple[str, str], np.ndarray]
    ) -> Iterator[list[np.ndarray]]:
        return ([products[part] for part in PAPER_MODELS[model]] for model in self.models)

"""Ten-fold cross-validation of the paper's SVMs, with each fold's model tested on later posts."""

from collections.abc import Mapping, Sequence

import numpy as np

from kgtopic import progress
from kgtopic.features.counts import Counts
from kgtopic.learners.kernel_svm import Kernels, Svm, stratified_folds
from kgtopic.learners.paper_grid import PAPER_MODELS
from kgtopic.parallel import in_threads

FOLDS = 10
_POSTS_AT_ONCE = 500


def rows_of(counts: Mapping[str, Counts], posts: np.ndarray | slice) -> dict[str, Counts]:
    """Some posts, in every view."""
    return {view: of_view[posts] for view, of_view in counts.items()}


def fold_predictions(
    models: Sequence[str],
    counts: Mapping[str, Counts],
    weights: Mapping[str, np.ndarray],
    train: np.ndarray,
    is_positive: np.ndarray,
    later: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Predict the `train` posts, each by the fold that left it out, and the `later` ones by all.

    The results are (train x models) and (later x models x folds).
    """
    folds = stratified_folds(is_positive, FOLDS)

    def run(fold: int) -> np.ndarray:
        inside = folds != fold
        training = rows_of(counts, train[inside])
        kernels = Kernels(
            (part for model in models for part in PAPER_MODELS[model]), training, weights
        )
        products = kernels.products(training)
        svms = {
            model: Svm.tuned(
                [products[part] for part in PAPER_MODELS[model]], is_positive[inside], seed
            )
            for model in models
        }
        unseen = np.concatenate([train[~inside], later])
        margins = []
        for start in range(0, len(unseen), _POSTS_AT_ONCE):
            products = kernels.products(rows_of(counts, unseen[start : start + _POSTS_AT_ONCE]))
            margins.append(
                [svm.margins(products[part] for part in PAPER_MODELS[m]) for m, svm in svms.items()]
            )
        return np.hstack(margins).T > 0

    same = np.zeros((len(train), len(models)), bool)
    across = np.zeros((len(later), len(models), FOLDS), bool)
    with progress.task("Folds", FOLDS) as advance:
        for fold, predicted in enumerate(in_threads(run, range(FOLDS))):
            same[folds == fold], across[:, :, fold] = np.split(predicted, [(folds == fold).sum()])
            advance(1)
    return same, across

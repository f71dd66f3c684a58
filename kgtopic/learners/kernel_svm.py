"""The 19 polynomial-kernel SVMs of Cano, He and Alani, on kernels that their blocks share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.linalg import cholesky, lapack

from kgtopic.features.counts import Counts
from kgtopic.features.smoothing import DotProducts, Scaling, Smoothed
from kgtopic.features.space import SFG, TF_IDF, weighted
from kgtopic.features.vocabulary import inverse_frequencies
from kgtopic.learners.paper_grid import Part
from kgtopic.learners.svm_duals import solved_duals
from kgtopic.records import record

# A degree and a cost.
Setting = tuple[int, float]
# Of settings that validate equally well, the first is taken. The kernel's values grow with the
# degree, so the costs fall.
SETTINGS: tuple[Setting, ...] = ((1, 3.0), (1, 10.0), (2, 1.0), (2, 3.0), (3, 0.3), (3, 1.0))
CALIBRATION_FOLDS = 3
# Kernel ridge with this penalty, over the cost, ranked settings most as the SVMs do.
_RIDGE = 2.0
# Saying yes to nearly every post earns an F1 of 0.67 on a balanced sample.
MAX_FALSE_ALARMS = 0.6


class Kernels:
    """The centred and scaled blocks of some training posts, and dot products with them.

    `weights` holds, for each view that has SFG, a weight for each of `counts[view].keys`.
    """

    def __init__(
        self, parts: Iterable[Part], counts: Mapping[str, Counts], weights: Mapping[str, np.ndarray]
    ) -> None:
        self._blocks: dict[Part, tuple[np.ndarray, np.ndarray | None, Scaling, DotProducts]] = {}
        self._training: dict[Part, Smoothed] = {}
        for view, weighting in dict.fromkeys(parts):
            frequencies = counts[view].frequencies()
            seen = frequencies > 0
            factors = weights[view][seen] if weighting == SFG else None
            if weighting == TF_IDF:
                factors = inverse_frequencies(frequencies[seen], counts[view].matrix.shape[0])
            keys = counts[view].keys[seen]
            values = weighted(counts[view].over(keys), weighting, factors)
            scaling = Scaling.of(values)
            own = self._training[view, weighting] = scaling(values)
            self._blocks[view, weighting] = keys, factors, scaling, DotProducts(own)

    def scaled(self, part: Part, counts: Mapping[str, Counts]) -> Smoothed:
        """One block of some posts, as the SVM sees it."""
        (view, weighting), (keys, factors, scaling, _) = part, self._blocks[part]
        return scaling(weighted(counts[view].over(keys), weighting, factors))

    def products(self, counts: Mapping[str, Counts] | None = None) -> dict[Part, np.ndarray]:
        """For each block, the dot product of each training post with each post, or each other."""
        return {
            part: multiply(self.scaled(part, counts) if counts else self._training[part])
            for part, (*_, multiply) in self._blocks.items()
        }


def polynomial(products: Iterable[np.ndarray], degree: int) -> np.ndarray:
    """The kernel (x . y + 1) ** degree, from the dot products of each block."""
    first, *others = products
    base = first + 1
    for other in others:
        base += other
    kernel = base if degree == 1 else base * base
    for _ in range(degree - 2):
        kernel *= base
    return kernel


@record("Svm")
class Svm:
    """A binary SVM, with a coefficient for each training post."""

    degree: int
    cost: float
    coefficients: np.ndarray
    intercept: float

    @classmethod
    def solved(
        cls,
        products: Iterable[Iterable[np.ndarray]],
        settings: Sequence[Setting],
        is_positive: np.ndarray,
    ) -> list[Svm]:
        """An SVM for each setting, each from the products of its own blocks of the same posts."""
        kernels = (polynomial(own, d) for own, (d, _) in zip(products, settings, strict=True))
        duals = solved_duals(kernels, [cost for _, cost in settings], is_positive)
        return [cls(*setting, *dual) for setting, dual in zip(settings, duals, strict=True)]

    def margins(self, products: Iterable[np.ndarray]) -> np.ndarray:
        """Above 0 for the posts that it takes to be positive."""
        return polynomial(products, self.degree) @ self.coefficients + self.intercept


def trial_predictions(products: Sequence[np.ndarray], is_positive: np.ndarray) -> np.ndarray:
    """Cheap held-out predictions for each of `SETTINGS`, by kernel ridge in place of the SVM.

    The rows of `products` are the training posts, then any others. A training post is predicted
    without its own label, which has a closed form.
    """
    size, signs = len(is_positive), np.where(is_positive, 1.0, -1.0)
    base, margins = polynomial(products, 1), []
    kernel, reached = base, 1
    for degree, cost in SETTINGS:
        if degree > reached:
            kernel, reached = kernel * base, degree
        penalised = kernel[:size].copy()
        penalised.flat[:: size + 1] += _RIDGE / cost
        factor = cholesky(penalised.T, overwrite_a=True, check_finite=False)
        # The inverse of the penalised kernel is `root @ root.T`.
        root = lapack.dtrtri(factor, overwrite_c=True)[0]
        coefficients = root @ (signs @ root)
        left_out = signs - coefficients / np.einsum("ij,ij->i", root, root)
        margins.append(np.append(left_out, kernel[size:] @ coefficients))
    return np.array(margins) > 0


def best_setting(predicted: np.ndarray, truth: np.ndarray) -> Setting:
    """The setting with the best F1, unless it was earned by saying yes to nearly all."""
    f1 = 2 * (predicted & truth).sum(axis=1) / (predicted.sum(axis=1) + max(truth.sum(), 1))
    is_reckless = (predicted & ~truth).sum(axis=1) > MAX_FALSE_ALARMS * (~truth).sum()
    return SETTINGS[np.where(is_reckless, (predicted == truth).mean(axis=1) - 1, f1).argmax()]


def stratified_folds(classes: np.ndarray, count: int) -> np.ndarray:
    """A fold for each post: the posts of each class are dealt out in turn."""
    folds = np.empty(len(classes), np.int64)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % count
    return folds


def held_out_margins(products: np.ndarray, is_positive: np.ndarray, setting: Setting) -> np.ndarray:
    """Each post's margin from an SVM that was solved without its fold."""
    folds = stratified_folds(is_positive, CALIBRATION_FOLDS)
    margins = np.zeros(len(folds))
    for fold in range(CALIBRATION_FOLDS):
        train = folds != fold
        columns = products.compress(train, axis=1)
        (svm,) = Svm.solved([[columns[train]]], [setting], is_positive[train])
        margins[~train] = svm.margins([columns[~train]])
    return margins

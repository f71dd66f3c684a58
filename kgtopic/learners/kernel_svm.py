"""The 19 polynomial-kernel SVMs of Cano, He and Alani, on kernels that their blocks share."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import product

import numpy as np

from kgtopic.features.counts import Counts
from kgtopic.features.smoothing import Scaling, Smoothed
from kgtopic.features.space import SFG, TF_IDF, weighted
from kgtopic.features.vocabulary import inverse_frequencies
from kgtopic.learners.paper_grid import Part
from kgtopic.records import record

# Of settings that validate equally well, the first is taken.
DEGREES, COSTS = (1, 2, 3), (1.0, 0.1, 10.0)
GRID = tuple(product(DEGREES, COSTS))
TUNING_FOLDS = 3
# Saying yes to nearly every post earns an F1 of 0.67 on a balanced sample.
MAX_FALSE_ALARMS = 0.6


class Kernels:
    """The centred and scaled blocks of some training posts, and dot products with them.

    `weights` holds, for each view that has SFG, a weight for each of `counts[view].keys`.
    """

    def __init__(
        self, parts: Iterable[Part], counts: Mapping[str, Counts], weights: Mapping[str, np.ndarray]
    ) -> None:
        self._blocks: dict[Part, tuple[np.ndarray, np.ndarray | None, Scaling, Smoothed]] = {}
        for view, weighting in dict.fromkeys(parts):
            frequencies = counts[view].frequencies()
            seen = frequencies > 0
            factors = weights[view][seen] if weighting == SFG else None
            if weighting == TF_IDF:
                factors = inverse_frequencies(frequencies[seen], counts[view].matrix.shape[0])
            keys = counts[view].keys[seen]
            values = weighted(counts[view].over(keys), weighting, factors)
            scaling = Scaling.of(values)
            self._blocks[view, weighting] = keys, factors, scaling, scaling(values)

    def scaled(self, part: Part, counts: Mapping[str, Counts]) -> Smoothed:
        """One block of some posts, as the SVM sees it."""
        (view, weighting), (keys, factors, scaling, _) = part, self._blocks[part]
        return scaling(weighted(counts[view].over(keys), weighting, factors))

    def products(self, counts: Mapping[str, Counts]) -> dict[Part, np.ndarray]:
        """For each block, the dot product of each post with each training post."""
        return {
            part: self.scaled(part, counts).products(self._blocks[part][-1])
            for part in self._blocks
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
    def of_kernel(
        cls, kernel: np.ndarray, is_positive: np.ndarray, degree: int, cost: float
    ) -> "Svm":
        """Solve for one setting."""
        from sklearn import config_context
        from sklearn.svm import SVC

        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc = SVC(C=cost, kernel="precomputed").fit(kernel, is_positive)
        coefficients = np.zeros(len(is_positive))
        coefficients[svc.support_] = svc.dual_coef_[0]
        return cls(degree, cost, coefficients, float(svc.intercept_[0]))

    @classmethod
    def tuned(
        cls,
        products: list[np.ndarray],
        is_positive: np.ndarray,
        seed: int,
        most_posts: int | None = None,
    ) -> "Svm":
        """Choose degree and cost by cross-validation on (some of) the training posts, and solve."""
        degree, cost = GRID[0]
        sample = np.random.default_rng(seed).permutation(len(is_positive))[:most_posts]
        truth = is_positive[sample]
        if min(truth.sum(), (~truth).sum()) >= TUNING_FOLDS:
            within = reduce(np.add, products).take(sample, 0).take(sample, 1)
            margins = np.vstack([held_out_margins(within, truth, d, COSTS) for d in DEGREES])
            merits = [_merit(of_setting > 0, truth) for of_setting in margins]
            degree, cost = GRID[int(np.argmax(merits))]
        return cls.of_kernel(polynomial(products, degree), is_positive, degree, cost)

    def margins(self, products: Iterable[np.ndarray]) -> np.ndarray:
        """Above 0 for the posts that it takes to be positive."""
        return polynomial(products, self.degree) @ self.coefficients + self.intercept


def _merit(predicted: np.ndarray, truth: np.ndarray) -> float:
    """F1, the score that is reported, unless it was earned by saying yes to nearly all."""
    if predicted[~truth].mean() > MAX_FALSE_ALARMS:
        return float((predicted == truth).mean()) - 1
    return float(2 * (predicted & truth).sum() / (predicted.sum() + truth.sum()))


def stratified_folds(classes: np.ndarray, count: int) -> np.ndarray:
    """A fold for each post: the posts of each class are dealt out in turn."""
    folds = np.empty(len(classes), np.int64)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % count
    return folds


def held_out_margins(
    products: np.ndarray, is_positive: np.ndarray, degree: int, costs: Sequence[float]
) -> np.ndarray:
    """For each cost, each post's margin from an SVM that was solved without its fold."""
    kernel = polynomial([products], degree)
    folds = stratified_folds(is_positive, TUNING_FOLDS)
    margins = np.zeros((len(costs), len(folds)))
    for fold in range(TUNING_FOLDS):
        train = folds != fold
        columns = kernel.compress(train, axis=1)
        inside, outside = columns[train], columns[~train]
        for row, cost in enumerate(costs):
            svm = Svm.of_kernel(inside, is_positive[train], degree, cost)
            margins[row, ~train] = outside @ svm.coefficients + svm.intercept
    return margins

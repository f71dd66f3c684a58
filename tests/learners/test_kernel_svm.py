import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

from kgtopic.features.counts import Counts
from kgtopic.learners.kernel_svm import SETTINGS, Kernels, Svm, polynomial, trial_predictions
from kgtopic.learners.paper_grid import PAPER_MODELS


def counts_of(matrix):
    return {"Cls": Counts(csr_array(matrix), np.arange(matrix.shape[1]), list)}


def dense_blocks(train, test, weights):
    """The method, word for word."""
    seen, blocks = train.any(axis=0), []
    for factors in (1, np.sqrt(weights[seen])):
        own, other = (
            (m[:, seen] + 1) / (seen.sum() + m[:, seen].sum(axis=1, keepdims=True)) * factors
            for m in (train, test)
        )
        means = own.mean(axis=0)
        spread = np.sqrt(((own - means) ** 2).sum(axis=1).mean())
        blocks.append([(m - means) / spread if spread > 1e-12 else 0 * m for m in (own, other)])
    return (np.hstack(side) for side in zip(*blocks, strict=True))


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0.02, 0.5]), st.booleans())
def test_the_sparse_kernel_and_its_svm_equal_the_dense_ones(seed, degree, density, weightless):
    random = np.random.default_rng(seed)
    train, test = (random.poisson(density, (size, 50)) for size in (40, 15))
    weights, truth = random.random(50) * (not weightless), np.arange(40) % 2 == 0
    kernels = Kernels(PAPER_MODELS["Cls_Joint"], counts_of(train), {"Cls": weights})
    own, other = dense_blocks(train, test, weights)
    across = list(kernels.products(counts_of(test)).values())
    assert polynomial(across, degree) == pytest.approx((other @ own.T + 1) ** degree, abs=1e-9)
    (svm,) = Svm.solved([kernels.products().values()], [(degree, 1)], truth)
    dense = SVC(kernel="poly", degree=degree, gamma=1, coef0=1).fit(own, truth)
    assert svm.margins(across) == pytest.approx(dense.decision_function(other), abs=0.02)


def test_a_constant_block_gives_zeros():
    counts = counts_of(np.tile([3, 1, 0, 7], (9, 1)))
    assert not Kernels([("Cls", "SFF")], counts, {}).products(counts)["Cls", "SFF"].any()


@given(st.integers(0, 10**6), st.sampled_from([2, 9, 60, 128, 140]), st.sampled_from([1, 4, 200]))
def test_every_setting_gives_the_svm_that_svc_gives(seed, size, width):
    random = np.random.default_rng(seed)
    # Heavy tails and repeated rows, as in a block that few posts have a weight in.
    rows = np.round(random.standard_t(2, (size, width)))
    rows = (rows - rows.mean(axis=0)) / max(np.sqrt(rows.var(axis=0).sum()), 1e-9)
    truth = random.permutation(size) <= size // 3
    signs, products = np.where(truth, 1, -1), rows @ rows.T
    for svm in Svm.solved([[products]] * len(SETTINGS), SETTINGS, truth):
        kernel = polynomial([products], svm.degree)
        svc = SVC(kernel="precomputed", C=svm.cost, max_iter=10**6).fit(kernel, truth)
        theirs = np.zeros(size)
        theirs[svc.support_] = svc.dual_coef_[0]
        ours, best = (c @ signs - c @ kernel @ c / 2 for c in (svm.coefficients, theirs))
        assert ours >= best - 1e-3 * abs(best)
        assert svm.coefficients.sum() == pytest.approx(0, abs=1e-6)
        alphas, slack = svm.coefficients * signs, signs * svm.margins([products]) - 1
        assert alphas.min() >= 0 and alphas.max() <= svm.cost + 1e-9
        assert (slack[alphas < 0.9 * svm.cost] > -0.05).all()
        assert (slack[alphas > 0.1 * svm.cost] < 0.05).all()


def test_a_trial_predicts_each_post_as_a_ridge_model_without_it_does():
    rows = np.random.default_rng(0).normal(size=(40, 6)) / 2
    truth = rows[:30, 0] + rows[:30, 1] ** 2 > 0.2
    predicted = trial_predictions([rows @ rows[:30].T], truth)
    for own, (degree, cost) in zip(predicted, SETTINGS, strict=True):
        ridge = KernelRidge(2 / cost, kernel="poly", degree=degree, gamma=1)
        for post in range(40):
            others = np.arange(30) != post
            ridge.fit(rows[:30][others], truth[others] * 2.0 - 1)
            assert own[post] == (ridge.predict(rows[[post]])[0] > 0)

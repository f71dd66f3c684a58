import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.svm import SVC

from kgtopic.features.counts import Counts
from kgtopic.learners.kernel_svm import Kernels, Svm, polynomial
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
    svm = Svm.of_kernel(
        polynomial(kernels.products(counts_of(train)).values(), degree), truth, degree, 1
    )
    dense = SVC(kernel="poly", degree=degree, gamma=1, coef0=1).fit(own, truth)
    assert svm.margins(across) == pytest.approx(dense.decision_function(other), abs=0.02)


def test_a_constant_block_gives_zeros():
    counts = counts_of(np.tile([3, 1, 0, 7], (9, 1)))
    assert not Kernels([("Cls", "SFF")], counts, {}).products(counts)["Cls", "SFF"].any()

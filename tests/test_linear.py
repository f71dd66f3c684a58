import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from kgtopic import linear


@pytest.mark.parametrize("is_exclusive", [True, False])
def test_the_solver_agrees_with_scikit_learn(is_exclusive):
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 5))
    classes = (features[:, :3] + random.normal(size=(300, 3))).argmax(axis=1)
    truth = np.eye(3)[classes][:, : 3 if is_exclusive else 1]
    coefficients = linear.fit_linear(features, truth, np.ones((300, 1)), is_exclusive, 2)
    expected = (
        LogisticRegression(alpha=1 / 2)
        .fit(features, classes if is_exclusive else truth[:, 0])
        .predict_proba(features)
    )
    assert linear.probabilities(
        linear.linear_logits(features, coefficients), is_exclusive
    ) == pytest.approx(expected[:, -truth.shape[1] :], abs=0.02)

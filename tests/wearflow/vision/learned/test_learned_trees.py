import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from wearflow.vision.learned import trees


@pytest.mark.parametrize("leaves", [2, 31, 64])
def test_the_kernel_agrees_with_scikit_learn(leaves):
    random = np.random.default_rng(0)
    rows = random.normal(size=(3001, 5)).round(1).astype(np.float32)
    worn = rows[:, 0] * rows[:, 1] + rows[:, 2] > random.normal(0.5, 0.3, len(rows))
    booster = HistGradientBoostingClassifier(max_iter=8, max_depth=trees.DEPTH, max_leaf_nodes=leaves)
    with threadpool_limits(1):
        expected = booster.fit(rows, worn).decision_function(rows)
    exported = trees.export(
        [tree.nodes for (tree,) in booster._predictors], booster._baseline_prediction.item()
    )
    np.testing.assert_allclose(exported.log_odds(np.ascontiguousarray(rows.T)), expected, atol=1e-9)

import pytest

from wearflow.hmm.default import forest


@pytest.fixture(autouse=True)
def few_trees(request, monkeypatch):
    """The quick tests are about what is done with a fit, and most of a fit's time goes to its trees."""

    def fit_forest(rows, targets, weights, tuning):
        return forest.fit_forest(rows, targets, weights, tuning.model_copy(update={"trees": 4}))

    if not request.node.get_closest_marker("soak"):
        monkeypatch.setattr("wearflow.hmm.default.training.fit_forest", fit_forest)
